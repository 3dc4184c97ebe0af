"""Using the policies of a `train bc`, `gail` or `steer` run."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from statistics import fmean
from typing import Any, final

import jax

from neurotape import options
from neurotape.errors import UserError
from neurotape.imitation import building
from neurotape.imitation.gymnasium import GymRecord, Imitator
from neurotape.imitation.learner import Task, policy_shape
from neurotape.imitation.policy import Policy
from neurotape.imitation.settings import Settings
from neurotape.options import Count
from neurotape.runs import checkpoint
from neurotape.runs.folder import Row, refuse_code_in
from neurotape.runs.run import Input
from neurotape.runs.trained_run import ModelRun


@final
class TrainedImitation(ModelRun):
    @cached_property
    def settings(self) -> Settings:
        return building.settings_of(self.spec)

    @cached_property
    def kept(self) -> building.Kept:
        return building.kept_by(self.spec)

    @cached_property
    def task(self) -> Task:
        return building.build(self.spec).task

    @cached_property
    def policy(self) -> Policy:
        """The best trial's, a plain Equinox module."""
        return self.model_of(self.best_seed)["training"]["agent"]

    def model_of(self, seed: int) -> Any:
        shape = policy_shape(self.task.inputs, self.task.actions, self.settings)
        return checkpoint.load(self.weights(seed), {"training": {"agent": shape}})

    def player(self, *, context: str | None = None, greedy: bool = True, seed: int = 0) -> Imitator:
        """The best trial's policy, to act step by step. It needs no environment."""
        if not isinstance(self.kept, GymRecord):
            raise UserError("a player is for a Gymnasium environment; for a body, use run.policy")
        return Imitator(self.policy, self.kept, context, greedy, seed)

    def summary(self, trials: Sequence[Row] | None = None) -> Row:
        """Also the mean of each table of figures, such as those by context."""
        # An expert that is about as good as random actions has a gap in only some trials.
        trials = trials or self._finished()
        partial = {"expert", "gap_closed"} if any("expert" not in own for own in trials) else ()
        trials = [{k: v for k, v in trial.items() if k not in partial} for trial in trials]
        summary = super().summary(trials)
        trials = summary.pop("trials")
        tables = [name for name, value in trials[0].items() if isinstance(value, dict)]
        means = {
            name: jax.tree.map(lambda *own: fmean(own), *(trial[name] for trial in trials))
            for name in tables
        }
        return summary | means | {"trials": trials}

    def _merit(self, trial: Row) -> tuple[float, ...]:
        """Standing still stays upright too, so a body's gait counts as much."""
        return (trial["score"] - trial.get("gait_error", 0),)

    def _answers(self, inputs: Iterable[Input]) -> Iterator[list[str]]:
        raise UserError("a policy acts in its world; use eval or report, or run.player() in Python")

    def evaluate(self, examples: Any = None, *, seed: int | None = None, **settings: Any) -> Row:
        chosen = {k: v for k, v in (settings | {"examples": examples}).items() if v is not None}
        for name in chosen.keys() - {"episodes"}:
            raise UserError(f"{name} does not apply to a run of {self.spec.model}; leave it out")
        refuse_code_in(self.path, self.spec)
        episodes = options.checked("episodes", chosen.get("episodes", self.task.episodes), Count)
        return self._rescored(
            seed,
            lambda own, key: self.task.score(
                self.model_of(own)["training"]["agent"], key, episodes
            ),
        )


RUN = TrainedImitation
