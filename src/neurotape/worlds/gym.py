"""Gymnasium environments side by side, each reset in the same step that ends its episode."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Int, Shaped

from neurotape.errors import TrainingError, UserError, import_extra
from neurotape.worlds.layout import Layout
from neurotape.worlds.world import Observation, Outcome

PREFIX = "gym:"
_REPLAYED = 2000  # the most steps of an episode that a checkpoint can bring back


def make(task: str) -> Any:
    """`gym:ID`, or `gym:module:ID`, where the module is installed or in the working folder."""
    gymnasium, name = import_extra("gymnasium", "gym"), task.removeprefix(PREFIX)
    if name.startswith("popgym-"):
        import_extra("popgym", "gym")
    if ":" in name and str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        return gymnasium.make(name, disable_env_checker=True)
    except Exception as error:
        raise UserError(
            f"cannot make {name}: {type(error).__name__}: {error} If a module of yours registers "
            "it, name the task gym:module:ID; if your script does, train with workers=0"
        ) from None


def check_spaces(task: str, environment: Any, trained: Layout) -> None:
    if Layout.of(environment) != trained:
        raise UserError(f"the spaces of {task} have changed since training; restore them")


class Progress(NamedTuple):
    """All that brings the environments back to where they were: seeds, and actions since."""

    seeds: Int[np.ndarray, " environments"]
    lengths: Int[np.ndarray, " environments"]
    actions: Shaped[np.ndarray, "replayed environments parts"]

    @staticmethod
    def unstarted(seeds: Any, action: Any) -> "Progress":
        actions = np.zeros((_REPLAYED, len(seeds), *action.shape), action.dtype)
        return Progress(seeds, np.zeros(len(seeds), np.int32), actions)


class Environments:
    def __init__(self, task: str, layout: Layout, count: int) -> None:
        self.task, self.layout, self._each = task, layout, [make(task) for _ in range(count)]
        check_spaces(task, self._each[0], layout)
        self._progress: Progress | None = None
        self._latest: list[Any] = [None] * count

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            raise TrainingError(
                f"the environment {self.task} failed with {type(error).__name__}: {error}. "
                "Any checkpoint is kept; once that is fixed, use neurotape resume"
            ) from error

    @property
    def progress(self) -> Progress:
        assert self._progress
        return Progress(*map(np.copy, self._progress))

    @property
    def seeds(self) -> Int[np.ndarray, " environments"]:
        """Of the episodes under way."""
        assert self._progress
        return self._progress.seeds.copy()

    def restore(self, progress: Progress) -> Observation:
        """Replay each episode so far, unless the environments are there already.

        One that is too long, or that ends early this time, starts again, with a length of 0.
        """
        with self._guarded():
            if not (self._progress and all(map(np.array_equal, progress, self._progress))):
                self._progress = None
                own = Progress(*map(np.array, progress))
                for index, length in enumerate(progress.lengths):
                    if not self._replay(index, own, length):
                        self.restart(index, own)
                self._progress = own
            return self.layout.observe(self._latest)

    def _replay(self, index: int, progress: Progress, length: int) -> bool:
        self._latest[index] = self._each[index].reset(seed=int(progress.seeds[index]))[0]
        if not 0 < length <= _REPLAYED:
            return not length
        for action in self.layout.act(progress.actions[:length, index]):
            self._latest[index], _, terminated, truncated, _ = self._each[index].step(action)
            if terminated or truncated:
                return False
        return True

    def restart(self, index: int, progress: Progress | None = None) -> None:
        """A new episode, with the next seed of a sequence that repeats after 2³¹."""
        progress = progress or self._progress
        assert progress
        seed = (int(progress.seeds[index]) * 1103515245 + 12345) % 2**31
        progress.seeds[index], progress.lengths[index] = seed, 0
        self._latest[index] = self._each[index].reset(seed=seed)[0]

    def step(self, actions: np.ndarray) -> tuple[Outcome, Observation]:
        """The outcomes, and what is seen next: the same, or the start of a new episode."""
        assert self._progress
        _, lengths, history = self._progress
        history[np.minimum(lengths, _REPLAYED - 1), np.arange(len(actions))] = actions
        lengths += 1
        with self._guarded():
            pairs = zip(self._each, self.layout.act(actions), strict=True)
            seen, rewards, *ends, _ = zip(*[own.step(action) for own, action in pairs], strict=True)
            self._latest, count = list(seen), len(actions)
            flags: Any = np.array(ends, bool).reshape(2, count)
            earned: Any = np.array(rewards, np.float32).reshape(count)
            if not np.isfinite(earned).all():
                raise ValueError("a reward is not finite")
            outcome = Outcome(self.layout.observe(seen), earned, *flags)
            for index in np.flatnonzero(flags.any(axis=0)):
                self.restart(int(index))
            return outcome, self.layout.observe(
                self._latest
            ) if flags.any() else outcome.observation
