"""Terms in a logit for where a choice lies among the others, and for what is seen there.

Both start with no effect, so choices that have no order and point at nothing lose little by them.
"""

import math
from typing import final

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from neurotape.nn.mlp import Steps, linear, through
from neurotape.rl.actions import Choices
from neurotape.rl.spaces import Items, Observation, Spaces

Logits = Float[Array, "time choices"]
_PLACE_GAIN = 0.25


@final
class Ordinal(eqx.Module):
    """Adds −a log(1 + (i − c)²) to choice i. A near miss thus teaches which way to move c.

    A Gaussian's tails would be so deep that the barrier kept its peak wide.
    """

    layer: eqx.nn.Linear
    actions: Choices = eqx.field(static=True)

    def __init__(self, actions: Choices, features: int, key: PRNGKeyArray) -> None:
        self.layer, self.actions = linear(features, 2 * len(actions.sizes), 0.01, key=key), actions

    def __call__(self, features: Steps) -> Logits:
        shifts, sharpness = jnp.split(through(self.layer, features), 2, axis=1)
        middles = (jnp.array([self.actions.sizes]) - 1) / 2
        offsets = jax.vmap(self.actions.offsets)(middles * (1 + _PLACE_GAIN * shifts))
        return -jnp.sum(sharpness[:, self.actions.grid.parts] * jnp.log1p(offsets**2), axis=1)


@final
class Pointer(eqx.Module):
    """Scores every choice by the item of the observation that it points at, with one query."""

    asker: eqx.nn.Linear
    spaces: Spaces = eqx.field(static=True)

    def __init__(self, spaces: Spaces, features: int, key: PRNGKeyArray) -> None:
        self.spaces = spaces
        self.asker = linear(features, self.size, 0.01, key=key)

    @property
    def size(self) -> int:
        return sum(items.features for items in self.spaces.items)

    def items(self, observation: Observation) -> Float[Array, "choices size"]:
        def of(items: Items) -> Array:
            values = observation.categories if items.categories else observation.reals
            shape = (items.before, self.spaces.actions.width, items.after)
            values = values[items.start : items.start + math.prod(shape)].reshape(shape)
            values = jax.nn.one_hot(values, items.categories) if items.categories else values
            return jax.lax.collapse(values.swapaxes(0, 1), 1)

        return jnp.hstack([of(items) for items in self.spaces.items])

    def __call__(self, features: Steps, items: Float[Array, "time choices size"]) -> Logits:
        return jnp.sum(through(self.asker, features)[:, None] * items, axis=2)
