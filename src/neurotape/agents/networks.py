"""Small networks that every agent uses."""

from collections.abc import Sequence
from itertools import pairwise
from typing import final

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from neurotape.agents.settings import Settings
from neurotape.sequences.controllers import Lstm

Vector = Float[Array, " _"]

_DIRECT_GAIN = 3.0
_SLOWEST_FORGETTING = 5.0  # a bias, which keeps a cell for about 150 steps


def joined(*parts: Vector) -> Vector:
    return jnp.concatenate([part.ravel() for part in parts] or [jnp.zeros(0)])


def linear(inputs: int, outputs: int, gain: float = 1.0, *, key: PRNGKeyArray) -> eqx.nn.Linear:
    """Its outputs start with `gain` times the size of its inputs."""
    layer = eqx.nn.Linear(inputs, outputs, key=key)
    parts = (layer.weight * 3**0.5 * gain, jnp.zeros(outputs))
    return eqx.tree_at(lambda own: (own.weight, own.bias), layer, parts)


@final
class Mlp(eqx.Module):
    """Tanh layers, then a linear one."""

    layers: tuple[eqx.nn.Linear, ...]

    def __init__(self, sizes: Sequence[int], last_gain: float = 1.0, *, key: PRNGKeyArray) -> None:
        gains = [1.0] * (len(sizes) - 2) + [last_gain]
        shapes = zip(pairwise(sizes), gains, jax.random.split(key, len(gains)), strict=True)
        self.layers = tuple(linear(*shape, gain, key=own) for shape, gain, own in shapes)

    def __call__(self, x: Vector) -> Vector:
        for layer in self.layers[:-1]:
            x = jnp.tanh(layer(x))
        return self.layers[-1](x)


@final
class Products(eqx.Module):
    """Products of pairs of projections, which relate what is seen to what is recalled."""

    factors: eqx.nn.Linear | None
    size: int = eqx.field(static=True)  # of the inputs with their products

    def __init__(self, inputs: int, settings: Settings, key: PRNGKeyArray) -> None:
        count = settings.head_units * settings.products
        self.factors = linear(inputs, 2 * count, key=jax.random.fold_in(key, 9)) if count else None
        self.size = inputs + count

    def __call__(self, x: Vector) -> Vector:
        if not self.factors:
            return x
        left, right = jnp.split(jnp.tanh(self.factors(x)), 2)
        return joined(x, 2 * left * right)


@final
class Actor(eqx.Module):
    """The policy's parameters. With shortcuts, a linear path lies beside the hidden layer."""

    hidden: Mlp
    direct: eqx.nn.Linear | None

    def __init__(self, inputs: int, outputs: int, settings: Settings, key: PRNGKeyArray) -> None:
        self.hidden = Mlp([inputs, settings.head_units, outputs], 0.01, key=key)
        self.direct = linear(inputs, outputs, 0.0, key=key) if settings.shortcuts else None

    def __call__(self, x: Vector) -> Vector:
        return self.hidden(x) + (_DIRECT_GAIN * self.direct(x) if self.direct else 0)


def make_lstm(inputs: int, settings: Settings, key: PRNGKeyArray) -> Lstm:
    lstm = Lstm(inputs, settings.units, settings.layers, key=key)
    return slow_to_forget(lstm) if settings.long_memory else lstm


def slow_to_forget(lstm: Lstm) -> Lstm:
    forget = jnp.pad(jnp.linspace(0, _SLOWEST_FORGETTING, lstm.units), (lstm.units, 2 * lstm.units))
    biases = [jnp.asarray(layer.bias) + forget for layer in lstm.layers]
    return eqx.tree_at(lambda own: [layer.bias for layer in own.layers], lstm, biases)
