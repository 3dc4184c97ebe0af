"""What every memory offers a controller: a flat vector of named controls in, reads out."""

import math
from abc import abstractmethod
from typing import Any, NamedTuple

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float
from numpy.typing import ArrayLike

Controls = dict[str, Float[Array, "..."]]


class Field(NamedTuple):
    """A part of the interface vector, and the bias that it starts training with."""

    shape: tuple[int, ...]
    bias: ArrayLike = 0.0


class Memory(eqx.Module):
    """It has no weights. Its state has `matrix`, `reads`, `read_weights` and `write_weights`."""

    width: eqx.AbstractVar[int]
    read_heads: eqx.AbstractVar[int]

    @property
    @abstractmethod
    def fields(self) -> dict[str, Field]: ...

    @abstractmethod
    def initial_state(self, rows: int) -> Any: ...

    @abstractmethod
    def __call__(self, state: Any, controls: Controls) -> Any:
        """The next state. The controls are raw: the memory applies their activations."""

    @property
    def interface_size(self) -> int:
        return sum(math.prod(field.shape) for field in self.fields.values())

    def initial_bias(self) -> Float[Array, " interface"]:
        parts = [np.broadcast_to(field.bias, field.shape).ravel() for field in self.fields.values()]
        return jnp.asarray(np.concatenate(parts), float)

    def controls(self, interface: Float[Array, " interface"]) -> Controls:
        ends = np.cumsum([math.prod(field.shape) for field in self.fields.values()])
        parts = zip(self.fields.items(), jnp.split(interface, ends[:-1]), strict=True)
        return {name: part.reshape(field.shape) for (name, field), part in parts}
