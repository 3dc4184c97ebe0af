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
        eqx.nn.Linear(inputs + units * (depth > 0), outputs, key=layer_key)
        for depth, layer_key in enumerate(jax.random.split(key, count))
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
class Gru(eqx.Module):
    """Cho et al. (2014), with the reset gate applied after the product, as in PyTorch."""

    layers: tuple[eqx.nn.Linear, ...]
    recurrent: tuple[eqx.nn.Linear, ...]
    units: int = eqx.field(static=True)

    def __init__(self, inputs: int, units: int, layers: int = 1, *, key: PRNGKeyArray) -> None:
        keys = jax.random.split(key, layers + 1)
        self.layers, self.units = _layers(inputs, 3 * units, units, layers, keys[0]), units
        self.recurrent = tuple(eqx.nn.Linear(units, 3 * units, key=key) for key in keys[1:])

    def initial_state(self) -> tuple[Hidden, ...]:
        return tuple(jnp.zeros(self.units) for _ in self.layers)

    def __call__(
        self, state: tuple[Hidden, ...], x: Float[Array, " inputs"]
    ) -> tuple[tuple[Hidden, ...], Float[Array, " layers*units"]]:
        """The next state, and every layer's output."""
        updated: list[Hidden] = []
        for layer, recurrent, hidden in zip(self.layers, self.recurrent, state, strict=True):
            x_reset, x_update, x_new = jnp.split(layer(jnp.concatenate([x, *updated[-1:]])), 3)
            h_reset, h_update, h_new = jnp.split(recurrent(hidden), 3)
            new = jnp.tanh(x_new + jax.nn.sigmoid(x_reset + h_reset) * h_new)
            updated.append(new + jax.nn.sigmoid(x_update + h_update) * (hidden - new))
        return tuple(updated), jnp.concatenate(updated)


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
