"""Categorical distributions, given as one array per choice.

With few choices and many episodes, a list of vectors compiles to a single vectorised loop,
where a reduction over a short axis does not.
"""

from collections.abc import Sequence
from functools import reduce
from itertools import accumulate
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

PerChoice = Sequence[Float[Array, "*batch"]]


class Distribution(NamedTuple):
    probabilities: list[Float[Array, "*batch"]]
    log_probabilities: list[Float[Array, "*batch"]]

    @property
    def entropy(self) -> Float[Array, "*batch"]:
        return -reduce(jnp.add, map(jnp.multiply, *self))


def softmax(logits: PerChoice) -> Distribution:
    peak = jax.lax.stop_gradient(reduce(jnp.maximum, logits))
    weights = [jnp.exp(logit - peak) for logit in logits]
    total = reduce(jnp.add, weights)
    scale, log_total = 1 / total, jnp.log(total)
    return Distribution(
        [weight * scale for weight in weights], [logit - peak - log_total for logit in logits]
    )


def sample(logits: PerChoice, uniform: Float[Array, "*batch"]) -> Int[Array, "*batch"]:
    """The choice at which the cumulative probability first exceeds `uniform`, in [0, 1)."""
    peak = reduce(jnp.maximum, logits)
    *partial_sums, total = accumulate(jnp.exp(logit - peak) for logit in logits)
    return reduce(jnp.add, [(uniform * total >= part).astype(int) for part in partial_sums])


def mode(logits: PerChoice) -> Int[Array, "*batch"]:
    """The likeliest choice; the first of them in a tie."""
    best, peak = jnp.zeros(logits[0].shape, int), logits[0]
    for index, logit in enumerate(logits[1:], start=1):
        best, peak = jnp.where(logit > peak, index, best), jnp.maximum(logit, peak)
    return best


def select(options: Sequence[Array], choice: Int[Array, "*batch"]) -> Array:
    """options[choice], element by element."""
    chosen = options[0]
    for index, candidate in enumerate(options[1:], start=1):
        chosen = jnp.where(choice == index, candidate, chosen)
    return chosen
