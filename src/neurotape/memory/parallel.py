"""An episodic memory whose reads feed no later write, so all steps can read at once.

Row t is written at step t, and is both key and value. A head scores a row by its content, by the
time in the episode when it was written, and by its age.
"""

import math
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

_FREQUENCIES = np.pi * np.geomspace(1, 1 / 512, 16, dtype=np.float32)
CLOCK = 2 * len(_FREQUENCIES)
SOFTNESS = 4  # divides the score of a row's content
_CHUNK = 64  # steps that read at once, so that time and memory are linear in the window
_HIDDEN = -1e9  # a score

Rows = Float[Array, "earlier width"]  # the latest, oldest first


def clock(times: Int[Array, " time"]) -> Float[Array, "time clock"]:
    angles = times[:, None] * _FREQUENCIES[None]
    return jnp.concatenate([jnp.cos(angles), jnp.sin(angles)], axis=1)


def _banded(by_age: Float[Array, "heads rows"], steps: int) -> Float[Array, "heads steps columns"]:
    """Step i sees columns i to i + rows − 1, the last at age 0. Its gradient needs no scatter."""
    heads, rows = by_age.shape
    padded = jnp.pad(by_age[:, ::-1], ((0, 0), (0, steps)), constant_values=_HIDDEN)
    return jnp.tile(padded, steps)[:, : steps * (rows + steps - 1)].reshape(heads, steps, -1)


def write_and_read(
    matrix: Rows,
    written: Float[Array, "time width"],
    queries: Float[Array, "time heads width+clock"],
    by_age: Float[Array, "heads rows"],
    times: Int[Array, " time"],
) -> tuple[Rows, Float[Array, "time heads*width"]]:
    """The rows after these steps, and each step's reads, from its own row and `rows` − 1 before.

    The score of row j at step t is q · m_j / 4 + q' · clock(times[j]) / 2 + by_age[t − j]. `times`
    count from an episode's start; rows from before that are hidden, so nothing is ever cleared.
    """
    (steps, width), rows = written.shape, by_age.shape[1]
    chunks = math.ceil(steps / _CHUNK)
    size = math.ceil(steps / chunks)
    columns = np.arange(1 - rows, size)  # in steps since the chunk began
    angles = _FREQUENCIES[:, None] * columns.astype(np.float32)
    clocks, ages = np.concatenate([np.cos(angles), np.sin(angles)]), _banded(by_age, size)

    def read(matrix: Rows, chunk: Any) -> tuple[Rows, Array]:
        written, queries, times = chunk
        matrix, began = jnp.concatenate([matrix, written]), jnp.arange(size) - times
        content, a, b = jnp.split(queries.swapaxes(0, 1), [width, width + CLOCK // 2], axis=2)
        # Turning the query to the episode's start spares storing a clock in each row.
        cos, sin = jnp.split(clock(-began)[None], 2, axis=2)
        when = jnp.concatenate([a * cos + b * sin, b * cos - a * sin], axis=2)
        scores = content / SOFTNESS @ matrix.T + when / 2 @ clocks + ages
        weights = jax.nn.softmax(
            jnp.where(columns[None, None] >= began[None, :, None], scores, _HIDDEN)
        )
        return matrix[size:], (weights @ matrix).swapaxes(0, 1).reshape(size, -1)

    def in_chunks(x: Array) -> Array:
        padding = [(0, chunks * size - steps)] + [(0, 0)] * (x.ndim - 1)
        return jnp.pad(x, padding).reshape(chunks, size, *x.shape[1:])

    _, reads = jax.lax.scan(read, matrix, jax.tree.map(in_chunks, (written, queries, times)))
    return jnp.concatenate([matrix, written])[steps:], jax.lax.collapse(reads, 0, 2)[:steps]
