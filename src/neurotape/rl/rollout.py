"""Trajectories from environments that are stepped outside JAX, and the episodes in any."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import ArrayLike, Bool, Float

from neurotape.rl.spaces import Observation, Outcome
from neurotape.rl.trajectory import Decision, Step, TimeStep, Trajectory

METRIC = "mean episode return"
LONGEST_EPISODE = 10_000  # steps; an evaluation cuts episodes off there
ENOUGH_CUT_OFF = 16  # episodes, after which an evaluation plays no further round

PerEnvironment = Float[ArrayLike, " environments"]


def collect(
    decide: Callable[[Any, TimeStep, int], tuple[Any, tuple[Decision, Any]]],
    value: Callable[[Any, TimeStep], PerEnvironment],
    step: Callable[[np.ndarray], tuple[Outcome, Observation]],
    start: Any,
    timestep: TimeStep,
    length: int,
) -> tuple[Any, TimeStep, Trajectory]:
    """The agent's state and timestep after `length` steps, and each environment's trajectory.

    `decide(state, timestep, time)` gives the next state, the decisions and their encoded actions.
    `step(actions)` gives the outcomes, and what is seen next: the same, or a new episode's start.
    """
    state, steps = jax.device_put(start), []
    for time in range(length):
        state, decided = decide(state, timestep, time)
        decision, encoded = jax.tree.map(np.asarray, decided)
        outcome, seen = step(decision.action)
        ended = outcome.terminated | outcome.truncated
        cut_short = outcome.truncated & ~outcome.terminated
        final_value: Any = np.zeros_like(decision.value)
        if cut_short.any():
            last = TimeStep(outcome.observation, encoded, outcome.reward, ended & False)
            final_value = np.where(cut_short, value(state, last), final_value)
        steps.append(Step(timestep, decision, outcome.reward, ended, final_value))
        timestep = TimeStep(seen, encoded * ~ended[:, None], outcome.reward * ~ended, ended)
    stacked = jax.tree.map(lambda *leaves: np.stack(leaves, axis=1), *steps)
    next_value: Any = value(state, timestep)
    return state, timestep, Trajectory(start, stacked, next_value)


class Episode(NamedTuple):
    environment: int
    total: float  # its return
    length: int


@dataclass
class Tally:
    """Adds up each environment's episode, across trajectories."""

    earned: np.ndarray
    lengths: np.ndarray
    finished: list[Episode] = field(default_factory=list)

    @staticmethod
    def of(earned: PerEnvironment, lengths: PerEnvironment) -> "Tally":
        return Tally(np.array(earned), np.array(lengths))

    def add(
        self, steps: Step, rewards: Float[ArrayLike, "environments time"] | None = None
    ) -> None:
        """Count these `rewards` in place of the steps', if there are any."""
        columns = (steps.timestep.first, steps.reward if rewards is None else rewards, steps.ended)
        for first, reward, ended in zip(*(np.asarray(column).T for column in columns), strict=True):
            self._clear(first)
            self.earned += reward
            self.lengths += 1
            self.finished += (
                Episode(index, float(self.earned[index]), int(self.lengths[index]))
                for index in np.flatnonzero(ended).tolist()
            )
            self._clear(ended)

    def _clear(self, which: Bool[np.ndarray, " environments"]) -> None:
        self.earned[which], self.lengths[which] = 0, 0

    @property
    def metrics(self) -> dict[str, Any]:
        if not self.finished:
            return {}
        _, total, length = np.mean(self.finished, axis=0)
        return {"return": total, "episode_length": length}


def standard_error(returns: Sequence[float] | Float[np.ndarray, " episodes"]) -> dict[str, float]:
    """Of their mean, as one of a trial's figures. One episode has none."""
    count = np.size(returns)
    return {"standard_error": float(np.std(returns, ddof=1) / count**0.5)} if count > 1 else {}
