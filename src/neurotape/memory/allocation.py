"""Which rows of a DNC's memory are in use, and which to write next (Graves et al. 2016)."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from neurotape.memory.addressing import EPSILON
from neurotape.memory.products import Weights

Rows = Float[Array, " rows"]

_GIVE_WAY = 5.0


def retention(read_weights: Weights, free_gates: Float[Array, " heads"]) -> Rows:
    """ψ = Π (1 - f w): how much of each row the read heads leave in use."""
    retained = jnp.ones_like(read_weights[0])
    for weights, gate in zip(read_weights, free_gates, strict=True):
        retained = retained * (1 - gate * weights)
    return retained


def next_usage(usage: Rows, write_weights: Rows, retained: Rows) -> Rows:
    return (usage + write_weights - usage * write_weights) * retained


def sorted_allocation(usage: Rows) -> Rows:
    """a[j] = (1 - u[j]) Π u[i], over the rows i that are less used; ties go to the first row."""
    usage = EPSILON + (1 - EPSILON) * usage
    index = jnp.arange(len(usage))
    other, this = usage[:, None], usage[None, :]
    before = jnp.where(index[:, None] < index[None, :], other <= this, other < this)
    return (1 - usage) * jnp.exp(jnp.log(usage) @ before.astype(usage.dtype))


def softmax_allocation(usage: Rows, strength: Float[Array, ""]) -> Rows:
    """softmax(β (1 - u)), which is smooth in the usage (Ben-Ari and Bekker 2017).

    Each row also gives way to the rows before it that are about as free; otherwise empty rows,
    being alike, would all be written alike for ever.
    """
    scores = strength * (1 - usage)
    freedom = jnp.exp(scores - jnp.max(scores))
    return jax.nn.softmax(scores - _GIVE_WAY * (jnp.cumsum(freedom) - freedom))
