"""Small networks that every agent uses."""

from typing import final

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import PRNGKeyArray

from neurotape.agents.settings import Settings
from neurotape.nn.controllers import Gru, Lstm
from neurotape.nn.mlp import Mlp, Vector, joined, linear

_DIRECT_GAIN = 3.0
_SLOWEST_FORGETTING = 5.0  # a bias, which keeps a cell for about 150 steps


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
    return eqx.tree_at(lambda tree: [layer.bias for layer in tree.layers], lstm, biases)


def make_gru(settings: Settings, inputs: int, units: int, *, key: PRNGKeyArray) -> Gru:
    gru = Gru(inputs, units, settings.layers, key=key)
    keep = jnp.pad(jnp.linspace(0, _SLOWEST_FORGETTING * settings.long_memory, units), units)
    biases = [jnp.asarray(layer.bias) + keep for layer in gru.layers]
    return eqx.tree_at(lambda tree: [layer.bias for layer in tree.layers], gru, biases)
