"""Running a cell on episodes of any length, with few compilations."""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from neurotape.errors import UserError
from neurotape.nn.cell import Cell, CellState
from neurotape.sequences.settings import MAX_ROWS, MAX_STEPS
from neurotape.sequences.tasks.task import Feed, Player, Steps

_SHORTEST = 32
_STRIDE = 64  # steps in one call


def padded_length(steps: int) -> int:
    """32, 48, 64, 96, 128, 192 and so on: each is one compilation."""
    power = max(1 << (steps - 1).bit_length(), _SHORTEST)
    return power * 3 // 4 if power > _SHORTEST and steps <= power * 3 // 4 else power


def rows_for(cell: Cell, rows: int, steps: int) -> int:
    """`rows`, or if that is 0, at least one for every step."""
    if steps > MAX_STEPS:
        raise UserError(f"an episode of {steps:,} steps is past the limit of {MAX_STEPS:,}")
    return rows or min(padded_length(steps), MAX_ROWS) if cell.memory else 0


def pad(steps: np.ndarray, length: int) -> Any:
    return np.pad(steps, [(0, length - len(steps))] + [(0, 0)] * (steps.ndim - 1))


@partial(jax.jit, static_argnums=(1, 2))
def _begin(cell: Cell, rows: int, batch: int) -> CellState:
    return jax.vmap(lambda: cell.initial_state(rows), axis_size=batch)()


@partial(jax.jit, donate_argnums=1)
def _go_on(
    cell: Cell, state: CellState, inputs: Float[Array, "time batch inputs"], length: Int[Array, ""]
) -> tuple[CellState, Float[Array, "time batch outputs"]]:
    def step(time: Int[Array, ""], carry: Any) -> Any:
        state, output = jax.vmap(cell)(carry[0], inputs[time])
        return state, carry[1].at[time].set(output)

    outputs = jnp.zeros((*inputs.shape[:2], cell.output.weight.shape[0]))
    return jax.lax.fori_loop(0, length, step, (state, outputs))


def player(cell: Cell, rows: int) -> Player:
    def start(steps: int) -> Feed:
        size, state = rows_for(cell, rows, steps), None
        placed = jax.device_put(jax.device_get(cell))  # on one device, wherever it was

        def feed(inputs: Steps) -> Steps:
            nonlocal state
            state, outputs = state or _begin(placed, size, inputs.shape[1]), []
            for part in np.split(inputs, range(_STRIDE, len(inputs), _STRIDE)):
                state, made = _go_on(placed, state, pad(part, _STRIDE), len(part))
                outputs.append(np.asarray(made)[: len(part)])
            return np.concatenate(outputs)

        return feed

    return start
