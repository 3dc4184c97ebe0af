"""Using the policies of a `train bc`, `gail` or `steer` run."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from statistics import fmean
from typing import Any, final

import jax

from neurotape import options
from neurotape.errors import UserError
from neurotape.imitation import building, gym_task
from neurotape.imitation.gymnasium import GymRecord, Imitator
from neurotape.imitation.learner import ImitationTask, merit
from neurotape.imitation.policy import Policy, policy_shape
from neurotape.imitation.settings import Settings
from neurotape.options import Count
from neurotape.runs import checkpoint
from neurotape.runs.folder import Row
from neurotape.runs.run import Input
from neurotape.runs.trained_run import ModelRun
from neurotape.worlds.layout import Layout
from neurotape.worlds.source import Source
from neurotape.worlds.survey import transferred


@final
class TrainedImitation(ModelRun):
    @cached_property
    def settings(self) -> Settings:
        return self.spec.settings_as(Settings)

    @cached_property
    def record(self) -> building.Record:
        return building.record_of(self.spec)

    @cached_property
    def task(self) -> ImitationTask:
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
        if not isinstance(self.record, GymRecord):
            raise UserError("a player is for a Gymnasium environment; for a body, use run.policy")
        return Imitator(self.policy, self.record, context, greedy, seed)

    def summary(self, trials: Sequence[Row] | None = None) -> Row:
        """Also the mean of each table of figures, such as those by context."""
        summary = super().summary(trials)
        trials = summary.pop("trials")
        tables = [name for name, value in trials[0].items() if isinstance(value, dict)]
        means = {
            name: jax.tree.map(lambda *scores: fmean(scores), *(trial[name] for trial in trials))
            for name in tables
        }
        return summary | means | {"trials": trials}

    def _merit(self, trial: Row) -> tuple[float, ...]:
        return (merit(trial),)

    def _answers(self, inputs: Iterable[Input]) -> Iterator[list[str]]:
        raise UserError("a policy acts in its world; use eval or report, or run.player() in Python")

    def players(self, greedy: bool, seed: int) -> tuple[Source, Layout, dict[str, Any]] | None:
        if not isinstance(record := self.record, GymRecord):
            return None
        players = {
            name: self.player(context=name, greedy=greedy, seed=seed) for name in record.contexts
        }
        return Source.of(self.spec), record.layout, players

    def evaluate(self, examples: Any = None, *, seed: int | None = None, **settings: Any) -> Row:
        """Score afresh. A policy for an environment can be scored in another, as an agent can."""
        chosen = {k: v for k, v in (settings | {"task": examples}).items() if v is not None}
        episodes = options.checked("episodes", chosen.pop("episodes", self.task.episodes), Count)
        task, record = self.task, self.record
        for name in chosen.keys() - (
            {"task", "env_kwargs", "wrapper"} if isinstance(record, GymRecord) else set()
        ):
            raise UserError(f"{name} does not apply to a run of {self.spec.model}; leave it out")
        if chosen and isinstance(record, GymRecord):
            source = Source.of(self.spec).varied(**chosen)
            # The expert's return was earned elsewhere.
            record = replace(record, layout=transferred(record.layout, source), expert=None)
            task = gym_task.task_of(source, record, self.settings)
        return self._rescored(
            seed,
            lambda trial, key: task.score(self.model_of(trial)["training"]["agent"], key, episodes),
        )


RUN = TrainedImitation
