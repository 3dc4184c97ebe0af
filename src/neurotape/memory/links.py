"""A DNC's record of the order in which rows were written (Graves et al. 2016)."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from neurotape.memory.allocation import Rows
from neurotape.memory.products import Weights, match

Links = Float[Array, "rows rows"]
Followed = tuple[Links, Weights, Weights]


def next_precedence(precedence: Rows, write_weights: Rows) -> Rows:
    return (1 - jnp.sum(write_weights)) * precedence + write_weights


def next_links(links: Links, precedence: Rows, write_weights: Rows) -> Links:
    """L[i, j] says how far row i was written just after row j."""
    later = write_weights[:, None] * precedence[None, :]
    return _off_diagonal(_fading(write_weights) * links + later)


@jax.custom_vjp
def update_and_follow(links: Links, precedence: Rows, written: Rows, read: Weights) -> Followed:
    """The next links L, and the backward and forward weightings Lᵀw and Lw.

    The gradient is written out, to pass over the rows × rows arrays as few times as possible.
    """
    links = next_links(links, precedence, written)
    return links, read @ links, match(links, read)


def _fading(write_weights: Rows) -> Links:
    return 1 - write_weights[:, None] - write_weights[None, :]


def _off_diagonal(square: Links) -> Links:
    return jnp.where(jnp.eye(len(square), dtype=bool), 0, square)


def _forward(*arguments: Array) -> tuple[Followed, tuple[Array, ...]]:
    followed = update_and_follow(*arguments)
    return followed, (*arguments, followed[0])


def _backward(saved: tuple[Array, ...], cotangents: Followed) -> tuple[Links, Rows, Rows, Weights]:
    links, precedence, written, read, updated = saved
    d_updated, d_backward, d_forward = cotangents
    followed = jnp.concatenate([read, d_forward]).T @ jnp.concatenate([d_backward, read])
    d_updated = _off_diagonal(d_updated + followed)
    # Sums as products with ones, hidden from the compiler: its own sum down columns is slow.
    faded, ones = d_updated * links, jax.lax.optimization_barrier(jnp.ones_like(written))
    return (
        _fading(written) * d_updated,
        written @ d_updated,
        d_updated @ precedence - faded @ ones - ones @ faded,
        match(updated, d_backward) + d_forward @ updated,
    )


update_and_follow.defvjp(_forward, _backward)
