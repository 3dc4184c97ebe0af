"""Using the agents of a trained run."""

from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from typing import Any, final

from neurotape import options
from neurotape.agents import family
from neurotape.agents.agent import Agent
from neurotape.agents.collectors import Compiled
from neurotape.agents.learner import AgentLearner
from neurotape.agents.player import Player
from neurotape.agents.scoring import AgentTask, score
from neurotape.agents.tasks.kind import TaskRecord
from neurotape.errors import UserError
from neurotape.options import Count
from neurotape.runs import checkpoint
from neurotape.runs.folder import Row
from neurotape.runs.run import Input
from neurotape.runs.trained_run import ModelRun
from neurotape.worlds.layout import Layout
from neurotape.worlds.settings import is_environment
from neurotape.worlds.source import Source
from neurotape.worlds.world import World


@final
class TrainedAgent(ModelRun):
    @cached_property
    def learner(self) -> AgentLearner:
        return family.build(self.spec)

    @cached_property
    def agent(self) -> Agent:
        """The best trial's agent, a plain Equinox module."""
        return self.model_of(self.best_seed)["training"]["agent"]

    def model_of(self, seed: int) -> Any:
        return checkpoint.load(
            self.weights(seed), {"training": {"agent": self.learner.agent_shape}}
        )

    def player(self, *, greedy: bool = False, seed: int = 0) -> Player:
        """The best trial's agent, to act step by step. It needs no environment."""
        return Player(self.agent, self.spec.task_as(TaskRecord).layout, greedy=greedy, seed=seed)

    def _answers(self, inputs: Iterable[Input]) -> Iterator[list[str]]:
        raise UserError("an agent acts in its world; use eval or report, or run.player() in Python")

    def players(self, greedy: bool, seed: int) -> tuple[Source, Layout, dict[str, Any]] | None:
        if not is_environment(self.spec.task):
            return None
        player = self.player(greedy=greedy, seed=seed)
        return Source.of(self.spec), self.spec.task_as(TaskRecord).layout, {"": player}

    def task_on(self, other: Any = None, **changes: Any) -> AgentTask:
        kind = family.kind_of(self.spec.task)
        family.refuse_others(kind, changes)
        for name in changes.keys() - set(options.names_of(kind.settings)):
            raise UserError(f"{name} does not apply to an agent; leave it out")
        return kind.for_scoring(self.spec, other, changes)

    def world(self) -> World | None:
        """Where the run is scored, if that is built in."""
        collector = None if is_environment(self.spec.task) else self.task_on().tested(1)
        return collector.world if isinstance(collector, Compiled) else None

    def evaluate(self, examples: Any = None, *, seed: int | None = None, **settings: Any) -> Row:
        """Score afresh, in the run's environment or in another, given as `train` takes one.

        The settings are `episodes`, and those of the task, such as `env_kwargs`.
        """
        chosen = {name: value for name, value in settings.items() if value is not None}
        episodes = chosen.pop("episodes", None)
        task = self.task_on(examples, **chosen)
        task = task._replace(tested=cache(task.tested))  # one compilation for all trials
        count = options.checked("episodes", task.episodes if episodes is None else episodes, Count)
        return self._rescored(
            seed,
            lambda trial, key: score(self.model_of(trial)["training"]["agent"], task, key, count),
        )


RUN = TrainedAgent
