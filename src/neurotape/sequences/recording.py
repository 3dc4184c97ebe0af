"""What a cell did at each step of an episode, for pictures."""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float

from neurotape.nn.cell import Cell, CellState
from neurotape.sequences.playing import rows_for
from neurotape.sequences.tasks.codings import Moves
from neurotape.sequences.tasks.task import Batch, Task


class Recording(NamedTuple):
    """Of one episode. What the model has not is None."""

    inputs: Float[np.ndarray, "time inputs"]
    targets: Float[np.ndarray, "time outputs"]
    outputs: Float[np.ndarray, "time outputs"]  # probabilities
    answers: Float[np.ndarray, "time outputs"]  # the same, or the legal move that they chose
    scored: Bool[np.ndarray, " time"]
    right: Bool[np.ndarray, " time"]
    write_weights: Float[np.ndarray, "time heads rows"] | None = None
    read_weights: Float[np.ndarray, "time heads rows"] | None = None
    read_modes: Float[np.ndarray, "time heads 3"] | None = None
    read_keys: Float[np.ndarray, "time heads width"] | None = None
    write_vectors: Float[np.ndarray, "time width"] | None = None
    matrix: Float[np.ndarray, "rows width"] | None = None  # at the end


@partial(jax.jit, static_argnums=1)
def _watch(cell: Cell, rows: int, inputs: Float[Array, "time inputs"]) -> dict[str, Array]:
    def step(state: CellState, x: Float[Array, " inputs"]) -> tuple[CellState, dict[str, Array]]:
        state, y, controls = cell.step(state, x)
        seen = {"outputs": y}
        if memory := state.memory:
            seen |= {"write_weights": memory.write_weights, "read_weights": memory.read_weights}
        if "read_modes" in controls:
            seen["read_modes"] = jax.nn.softmax(controls["read_modes"])
        if "read_keys" in controls:
            seen["read_keys"] = controls["read_keys"]
            seen["write_vectors"] = controls["write_vector"][0]
        return state, seen

    state, seen = jax.lax.scan(step, cell.initial_state(rows), inputs)
    return seen | ({"matrix": state.memory.matrix} if state.memory else {})


def record(cell: Cell, rows: int, task: Task, batch: Batch, episode: int = 0) -> Recording:
    end = np.flatnonzero(batch.scored[:, episode])[-1] + 1
    inputs, targets, scored = (part[:end, episode] for part in batch.arrays)
    seen: Any = _watch(cell, rows_for(cell, rows, len(batch.inputs)), inputs)
    logits = seen["outputs"]
    seen["right"] = task.coding.assess(logits, jnp.asarray(targets))[1]
    seen["answers"] = seen["outputs"] = task.coding.probabilities(logits)
    if isinstance(task.coding, Moves):
        chosen = np.asarray(task.coding.choose(logits, jnp.asarray(targets)))
        seen["answers"] = targets[np.arange(end), chosen, :-2]
        targets = np.max(targets[..., :-2] * targets[..., -1:], axis=1)  # every best move
    return Recording(inputs=inputs, targets=targets, scored=scored, **jax.device_get(seen))
