"""A problem's examples as one table, and each trial's own split of it."""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from neurotape.nvm.episodes import Episodes, pack
from neurotape.nvm.problem import Problem

MAX_TURN = 2**30


class Table(NamedTuple):
    """Each task's rows form a shuffled ring. From a trial's `turn`, the first rows are trained
    on, and the rest are held out."""

    episodes: Episodes
    start: Int[Array, " tasks"]
    size: Int[Array, " tasks"]
    trained: Int[Array, " tasks"]

    @staticmethod
    def of(problem: Problem, holdout: float) -> "Table":
        episodes = [
            problem.episode(task, *example)
            for task, part in enumerate(problem.parts)
            for example in part.examples
        ]
        count = np.array([len(part.examples) for part in problem.parts], np.int32)
        held = np.clip(np.round(holdout * count), 1, count - 1) if holdout else 0
        numbers: Any = (np.cumsum(count) - count, count, count - held)
        return Table(pack(episodes), *(column.astype(np.int32) for column in numbers))

    def draw(
        self, turn: Int[Array, ""], uniform: Float[Array, " inputs"], held_out: bool | Array = False
    ) -> Episodes:
        """Spread numbers in [0, 1) evenly over the tasks, and over each task's rows."""
        scaled = uniform * len(self.start)
        task = jnp.minimum(scaled.astype(int), len(self.start) - 1)
        count, trained = self.size[task], self.trained[task]
        rows = jnp.where(held_out, count - trained, trained)
        place = jnp.minimum(((scaled - task) * rows).astype(int), rows - 1)
        return self.episodes.take(self.start[task] + (turn + held_out * trained + place) % count)

    def rows(self, turn: int, task: int) -> tuple[Int[np.ndarray, " _"], Int[np.ndarray, " _"]]:
        """All of one task's training rows, and all its held-out rows."""
        count, trained = int(self.size[task]), int(self.trained[task])
        ring = int(self.start[task]) + (turn + np.arange(count)) % count
        return ring[:trained], ring[trained:]
