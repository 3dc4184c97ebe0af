"""A user's environment: stepped on the host if it is Gymnasium's, and compiled if it is JAX."""

from collections.abc import Collection
from functools import cache
from typing import Any

from neurotape.agents import sizing
from neurotape.agents.collectors import Collector, Compiled, Gym
from neurotape.agents.scoring import AgentTask
from neurotape.agents.tasks.kind import TaskKind, TaskRecord
from neurotape.errors import UserError
from neurotape.models import Values
from neurotape.rl import rollout
from neurotape.runs.spec import Spec
from neurotape.worlds import gym, survey
from neurotape.worlds.layout import Layout
from neurotape.worlds.settings import EnvironmentSettings
from neurotape.worlds.source import Source

_EPISODES, _MOST_SCORED = 256, 64


def _task(source: Source, layout: Layout, settings: Values) -> AgentTask:
    def collector(count: int, longest: int | None = None) -> Collector:
        if not source.traced:
            return Gym(source, layout, count, settings["window"], longest)
        from neurotape.worlds.jax_adapter import JaxWorld  # it needs Gymnasium

        gym.check_spaces(source, source.traced, layout)
        gym.check_source(source, layout)
        return Compiled(JaxWorld(source.traced, layout, longest), count, settings["window"])

    return AgentTask(
        layout.spaces,
        collector,
        lambda count: collector(count, rollout.LONGEST_EPISODE),
        source.description,
        _EPISODES,
        min(settings["environments"], _MOST_SCORED),
    )


class EnvironmentKind(TaskKind):
    world, about, settings = "own", "your own environment", EnvironmentSettings

    def survey(self, spec: Spec, chosen: Collection[str]) -> tuple[TaskRecord, str, Values]:
        source = Source.of(spec)
        layout = survey.survey(source, spec.settings["read_as"])
        alone = survey.alone(source, layout, spec.settings["environments"], chosen)
        read = layout.description + alone + "; compiled with the agent" * bool(source.traced)
        sizes: Values = {"environments": 1} if alone else {}
        if spec.preset == "default":
            played = cache(lambda: survey.random_episodes(source, layout, sizing.MOST_ROWS))
            if spec.settings.get("gated"):
                sizes = sizing.sizes(played(), layout, sizing.fixed_sizes(spec, chosen) | sizes)
                sizes = {name: size for name, size in sizes.items() if name in spec.settings}
            if "timeouts" not in chosen:
                sizes["timeouts"] = sizing.timeouts(played())
                read += f"; time-outs as {sizes['timeouts']}" * any(played().timed_out)
        if spec.settings["joint_actions"] and layout.mask:
            raise UserError(
                "an action mask is for each part of an action; leave out --joint-actions"
            )
        return TaskRecord(layout), read, sizes

    def build(self, spec: Spec) -> AgentTask:
        return _task(Source.of(spec), spec.task_as(TaskRecord).layout, spec.settings)

    def for_scoring(self, spec: Spec, other: Any, changes: Values) -> AgentTask:
        if other is None and not changes:
            return self.build(spec)
        if "read_as" in changes:
            raise UserError("an agent reads observations as it was trained to; leave out read_as")
        source = Source.of(spec).varied(other, **changes)
        layout = survey.transferred(spec.task_as(TaskRecord).layout, source)
        alone = survey.alone(source, layout, spec.settings["environments"], ())
        return _task(source, layout, spec.settings | ({"environments": 1} if alone else {}))
