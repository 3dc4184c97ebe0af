"""The networks that drive a memory. Each layer sees the input and the layer below it."""

from typing import final

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

Hidden = Float[Array, " units"]
ControllerState = tuple[tuple[Hidden, Hidden], ...]


def _layers(
    inputs: int, outputs: int, units: int, count: int, key: PRNGKeyArray
) -> tuple[eqx.nn.Linear, ...]:
    return tuple(
        eqx.nn.Linear(inputs + units * (depth > 0), outputs, key=own)
        for depth, own in enumerate(jax.random.split(key, count))
    )


@final
class Lstm(eqx.Module):
    layers: tuple[eqx.nn.Linear, ...]
    units: int = eqx.field(static=True)

    def __init__(self, inputs: int, units: int, layers: int = 1, *, key: PRNGKeyArray) -> None:
        self.layers, self.units = _layers(inputs + units, 4 * units, units, layers, key), units

    def initial_state(self) -> ControllerState:
        return tuple((jnp.zeros(self.units), jnp.zeros(self.units)) for _ in self.layers)

    def __call__(
        self, state: ControllerState, x: Float[Array, " inputs"]
    ) -> tuple[ControllerState, Float[Array, " layers*units"]]:
        """The next state, and every layer's output."""
        updated: list[tuple[Hidden, Hidden]] = []
        for layer, (hidden, cell) in zip(self.layers, state, strict=True):
            below = [updated[-1][0]] if updated else []
            admit, forget, emit, new = jnp.split(layer(jnp.concatenate([x, hidden, *below])), 4)
            cell = jax.nn.sigmoid(forget) * cell + jax.nn.sigmoid(admit) * jnp.tanh(new)
            updated.append((jax.nn.sigmoid(emit) * jnp.tanh(cell), cell))
        return tuple(updated), jnp.concatenate([hidden for hidden, _ in updated])


@final
class Feedforward(eqx.Module):
    layers: tuple[eqx.nn.Linear, ...]
    units: int = eqx.field(static=True)

    def __init__(self, inputs: int, units: int, layers: int = 1, *, key: PRNGKeyArray) -> None:
        self.layers, self.units = _layers(inputs, units, units, layers, key), units

    def initial_state(self) -> ControllerState:
        return ()

    def __call__(
        self, state: ControllerState, x: Float[Array, " inputs"]
    ) -> tuple[ControllerState, Float[Array, " layers*units"]]:
        outputs: list[Hidden] = []
        for layer in self.layers:
            outputs.append(jnp.tanh(layer(jnp.concatenate([x, *outputs[-1:]]))))
        return state, jnp.concatenate(outputs)
