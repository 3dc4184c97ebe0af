"""One update: the gradient of a batch, shared between cores, and the optimiser's step."""

import math
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Bool, Float, Int

from neurotape.blocks import Blocks, jit
from neurotape.nn.cell import Cell, CellState
from neurotape.nn.unroll import unroll
from neurotape.sequences.models import make_optimizer
from neurotape.sequences.playing import pad, padded_length, rows_for
from neurotape.sequences.settings import Settings
from neurotape.sequences.tasks.codings import Coding
from neurotape.sequences.tasks.task import Batch

_BLOCK_BYTES = 400_000  # of state: with the arrays made from it, about a core's cache
_SMALLEST_BLOCK, _LARGEST_BLOCK = 8, 16  # episodes, where the cache allows

Outputs = Float[Array, "time batch outputs"]


class Training(NamedTuple):
    cell: Cell
    optimizer: optax.OptState
    skipped: Int[Array, ""]  # updates whose gradient was not finite


class Tally(NamedTuple):
    """Sums over episodes."""

    bits: Float[Array, ""]
    right: Float[Array, ""]


def score_episodes(
    coding: Coding, outputs: Outputs, targets: Array, scored: Bool[Array, "time batch"]
) -> tuple[Float[Array, " batch"], Bool[Array, " batch"]]:
    """Each episode's cross-entropy in bits, and whether it is entirely right."""
    nats, right = coding.assess(outputs, targets)
    return jnp.sum(nats, axis=0, where=scored) / math.log(2), jnp.all(right, axis=0, where=scored)


def state_bytes(cell: Cell, rows: int) -> int:
    state = jax.eval_shape(lambda cell: cell.initial_state(rows), cell)
    return sum(leaf.size * leaf.dtype.itemsize for leaf in jax.tree.leaves(state))


def plan_blocks(episodes: int, episode_bytes: int) -> Blocks:
    """Blocks that fit the cache, and at least two of them if the batch is large enough."""
    fitting = _BLOCK_BYTES // max(episode_bytes, 1)
    most = min(max(episodes // 2, _SMALLEST_BLOCK), _LARGEST_BLOCK, fitting)
    return Blocks.at_most(episodes, most, jax.local_device_count())


def _batch_step(
    cell: Cell, state: CellState, now: tuple[tuple[()], Float[Array, "batch inputs"]]
) -> tuple[CellState, Float[Array, "batch outputs"]]:
    return jax.vmap(cell)(state, now[1])


class Trainer:
    def __init__(self, coding: Coding, settings: Settings, like: Cell) -> None:
        self.coding, self.settings, self._like = coding, settings, like
        self.optimizer = make_optimizer(settings)
        self._plan = cache(self._plan_for)
        self._apply = jit(self._step)

    def init(self, cell: Cell) -> Training:
        return Training(cell, self.optimizer.init(cell), jnp.zeros((), int))

    def bytes_needed(self, steps: int) -> int:
        """Roughly, on one core: the states stored for the way back, and the weights many times."""
        state = state_bytes(self._like, rows_for(self._like, self.settings.rows, steps))
        blocks = plan_blocks(self.settings.batch, state)
        weights = sum(4 * leaf.size for leaf in jax.tree.leaves(self._like))
        return state * blocks.size * padded_length(steps) + weights * (2 * blocks.count + 10)

    def update(self, training: Training, batch: Batch) -> tuple[Training, Tally]:
        steps = len(batch.inputs)
        padded = [pad(part, padded_length(steps)) for part in batch.arrays]
        blocks, gradient = self._plan(rows_for(self._like, self.settings.rows, steps))
        tally, gradients = blocks.sum_apart(gradient, (training.cell, np.int32(steps)), padded)
        return self._apply(training, gradients), tally

    def _plan_for(self, rows: int) -> tuple[Blocks, Callable[..., tuple[Tally, Cell]]]:
        episodes = self.settings.batch

        def gradient(shared: tuple[Cell, Int[Array, ""]], block: list[Array]) -> tuple[Tally, Cell]:
            (cell, steps), (inputs, targets, scored) = shared, block

            def loss(cell: Cell) -> tuple[Float[Array, ""], Tally]:
                start = jax.vmap(lambda: cell.initial_state(rows), axis_size=inputs.shape[1])()
                outputs = unroll(_batch_step, cell, start, (), inputs, length=steps)
                bits, right = score_episodes(self.coding, outputs, targets, scored)
                return bits.sum() / episodes, Tally(bits.sum(), right.sum(dtype=float))

            gradients, tally = jax.grad(loss, has_aux=True)(cell)
            return tally, gradients

        return plan_blocks(episodes, state_bytes(self._like, rows)), jit(gradient)

    def _step(self, training: Training, gradients: Cell) -> Training:
        def apply() -> Training:
            updates, state = self.optimizer.update(gradients, training.optimizer, training.cell)
            return Training(eqx.apply_updates(training.cell, updates), state, training.skipped)

        def skip() -> Training:
            return training._replace(skipped=training.skipped + 1)

        return jax.lax.cond(jnp.isfinite(optax.tree.norm(gradients)), apply, skip)
