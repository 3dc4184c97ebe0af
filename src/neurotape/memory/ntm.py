"""The memory of the Neural Turing Machine (Graves, Wayne and Danihelka 2014).

The paper leaves the activations and the first state open; these are Collier and Beel's (2018),
but for the first weightings, which sit on row 0 so that the memory can be enlarged.
"""

from typing import NamedTuple, final

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from neurotape.memory import addressing
from neurotape.memory.addressing import EPSILON, oneplus
from neurotape.memory.interface import Controls, Field, Memory
from neurotape.memory.products import Matrix, Vectors, Weights, read


class NtmState(NamedTuple):
    matrix: Matrix
    write_weights: Float[Array, "write_heads rows"]
    read_weights: Weights
    reads: Vectors


@final
class NtmMemory(Memory):
    width: int = eqx.field(static=True)
    read_heads: int = eqx.field(static=True, default=1)
    write_heads: int = eqx.field(static=True, default=1)
    strength_scale: float = eqx.field(static=True, default=1.0)
    norm_floor: float = eqx.field(static=True, default=EPSILON)

    @property
    def fields(self) -> dict[str, Field]:
        """Read heads come first. The biases make write heads start by stepping along the rows."""
        heads = self.read_heads + self.write_heads
        shifts = ((0.0, 0.0, 0.0),) * self.read_heads + ((0.0, 0.0, 2.0),) * self.write_heads
        gates = (-1.0,) * self.read_heads + (-3.0,) * self.write_heads
        return {
            "keys": Field((heads, self.width)),
            "strengths": Field((heads,)),
            "gates": Field((heads,), gates),
            "shifts": Field((heads, 3), shifts),
            "powers": Field((heads,)),
            "erase": Field((self.write_heads, self.width)),
            "add": Field((self.write_heads, self.width)),
        }

    def initial_state(self, rows: int) -> NtmState:
        first_row = jax.nn.one_hot(0, rows)[None]
        return NtmState(
            matrix=jnp.full((rows, self.width), EPSILON, float),
            write_weights=jnp.repeat(first_row, self.write_heads, axis=0),
            read_weights=jnp.repeat(first_row, self.read_heads, axis=0),
            reads=jnp.zeros((self.read_heads, self.width)),
        )

    def __call__(self, state: NtmState, controls: Controls) -> NtmState:
        strengths = self.strength_scale * jax.nn.softplus(controls["strengths"])
        scores = addressing.content_scores(
            state.matrix, jnp.tanh(controls["keys"]), strengths, norm_floor=self.norm_floor
        )
        gates = jax.nn.sigmoid(controls["gates"])[:, None]
        previous = jnp.concatenate([state.read_weights, state.write_weights])
        shifted = addressing.shift(
            gates * jax.nn.softmax(scores) + (1 - gates) * previous,
            jax.nn.softmax(controls["shifts"], axis=1),
        )
        weights = addressing.sharpen(shifted, oneplus(controls["powers"]))
        read_weights, write_weights = jnp.split(weights, [self.read_heads])
        erase, add = jax.nn.sigmoid(controls["erase"]), jnp.tanh(controls["add"])
        return NtmState(
            matrix=addressing.write(state.matrix, write_weights, erase, add),
            write_weights=write_weights,
            read_weights=read_weights,
            reads=read(state.matrix, read_weights),
        )
