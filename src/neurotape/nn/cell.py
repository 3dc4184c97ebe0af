"""A controller joined to a memory. Cells handle one example; `jax.vmap` gives any batch size."""

from typing import Any, Literal, NamedTuple, final

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from neurotape.memory.interface import Controls, Memory
from neurotape.nn.controllers import Feedforward, Gru, Lstm
from neurotape.nn.user_cell import MakeCell, UserCell

_CONTROLLERS: dict[str, Any] = {"lstm": Lstm, "gru": Gru, "feedforward": Feedforward}


class CellState(NamedTuple):
    controller: Any
    memory: Any  # None if there is no memory


@final
class Cell(eqx.Module):
    """An NTM or a DNC, by its `memory`; with none, the controller and a linear readout.

    The controller sees the input and the last reads. The interface is linear in the controller's
    output, and the cell's output is linear in that and the new reads. With `shortcuts`, both are
    linear in the input and the last reads too.

    `controller` names one of ours, with `layers` layers of `units` each. Or it is a user's cell:
    a class or function of `(inputs, units, *, key)`, which `UserCell` describes.
    """

    controller: Lstm | Gru | Feedforward | UserCell
    memory: Memory | None
    interface: eqx.nn.Linear | None
    output: eqx.nn.Linear
    shortcuts: bool = eqx.field(static=True)

    def __init__(
        self,
        inputs: int,
        outputs: int,
        memory: Memory | None = None,
        *,
        controller: Literal["lstm", "gru", "feedforward"] | MakeCell = "lstm",
        units: int = 100,
        layers: int = 1,
        shortcuts: bool = False,
        gate_biases: bool = True,
        key: PRNGKeyArray,
    ) -> None:
        keys = jax.random.split(key, 3)
        reads = memory.read_heads * memory.width if memory else 0
        if isinstance(controller, str):
            self.controller = _CONTROLLERS[controller](inputs + reads, units, layers, key=keys[0])
            features = units * layers
        else:
            self.controller = UserCell(controller, inputs + reads, units, key=keys[0])
            features = self.controller.size
        features += (inputs + reads) * shortcuts
        self.output = eqx.nn.Linear(features + reads, outputs, key=keys[1])
        self.memory, self.shortcuts = memory, shortcuts
        interface = eqx.nn.Linear(features, memory.interface_size, key=keys[2]) if memory else None
        if memory and gate_biases:
            interface = eqx.tree_at(lambda layer: layer.bias, interface, memory.initial_bias())
        self.interface = interface

    def initial_state(self, rows: int = 128) -> CellState:
        """No weight depends on `rows`, so it may differ from the number trained with."""
        memory = self.memory.initial_state(rows) if self.memory else None
        return CellState(self.controller.initial_state(), memory)

    def __call__(
        self, state: CellState, x: Float[Array, " inputs"]
    ) -> tuple[CellState, Float[Array, " outputs"]]:
        return self.step(state, x)[:2]

    def step(
        self, state: CellState, x: Float[Array, " inputs"]
    ) -> tuple[CellState, Float[Array, " outputs"], Controls]:
        """The same, and what the controller told the memory."""
        seen = jnp.concatenate([x, state.memory.reads.ravel()]) if self.memory else x
        controller, features = self.controller(state.controller, seen)
        if self.shortcuts:
            features = jnp.concatenate([features, seen])
        if self.memory is None or self.interface is None:
            return CellState(controller, None), self.output(features), {}
        controls = self.memory.controls(self.interface(features))
        memory = self.memory(state.memory, controls)
        y = self.output(jnp.concatenate([features, memory.reads.ravel()]))
        return CellState(controller, memory), y, controls

    def unroll(
        self, state: CellState, xs: Float[Array, "time inputs"]
    ) -> tuple[CellState, Float[Array, "time outputs"]]:
        return jax.lax.scan(lambda state, x: self(state, x), state, xs)
