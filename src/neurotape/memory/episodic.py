"""MERLIN's memory (Wayne et al. 2018): a new row each step; when full, the least read one."""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from neurotape.memory.allocation import Rows
from neurotape.memory.products import Matrix, Weights


class Episodes(NamedTuple):
    """The newest row comes first."""

    matrix: Matrix
    usage: Rows  # 0 if empty; else the mean when it was written, plus its read weights since
    trace: Rows  # v_ret: how much of the next state each row's second half takes

    @staticmethod
    def empty(rows: int, width: int) -> "Episodes":
        return Episodes(jnp.zeros((rows, width)), jnp.zeros(rows), jnp.zeros(rows))


def note_reads(memory: Episodes, weights: Weights) -> Episodes:
    return memory._replace(usage=memory.usage + jnp.where(memory.usage > 0, weights.sum(axis=0), 0))


def least_used(memory: Episodes) -> Int[Array, ""]:
    """The oldest, of equals."""
    return len(memory.usage) - 1 - jnp.argmin(memory.usage[::-1])


def _pushed(new: Array, rows: Array, evicted: Int[Array, ""]) -> Array:
    newer = jnp.expand_dims(jnp.arange(len(rows)) <= evicted, range(1, rows.ndim))
    return jnp.where(newer, jnp.concatenate([new[None], rows[:-1]]), rows)


def moved(weights: Weights, evicted: Int[Array, ""]) -> Weights:
    """On the same rows, after a write."""
    return jax.vmap(lambda head: _pushed(jnp.zeros(()), head, evicted))(weights)


def write(
    memory: Episodes, state: Float[Array, " size"], discount: float | None, evicted: Int[Array, ""]
) -> Episodes:
    """M += v_wr [z, 0]ᵀ + v_ret [0, z]ᵀ, and then v_ret ← γ v_ret + (1 − γ) v_wr.

    A row's second half so sums the states after it, discounted. With no discount, it has none.
    A new row starts at the mean usage; at 1, it would always be the next to go.
    """
    pushed = partial(_pushed, evicted=evicted)
    usage = pushed(jnp.maximum(memory.usage.mean(), 1), memory.usage)
    if discount is None:
        return Episodes(pushed(state, memory.matrix), usage, memory.trace)
    first, second = jnp.pad(state, (0, len(state))), jnp.pad(state, (len(state), 0))
    matrix = pushed(first, memory.matrix + jnp.outer(memory.trace, second))
    return Episodes(matrix, usage, pushed(jnp.array(1 - discount), discount * memory.trace))
