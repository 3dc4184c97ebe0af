"""A first-person task as the learner needs it."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

from jaxtyping import PRNGKeyArray

from neurotape import options
from neurotape.agents import probes, sizing
from neurotape.agents.agent import Agent
from neurotape.agents.collectors import Compiled
from neurotape.agents.merlin import Merlin
from neurotape.agents.scoring import AgentTask
from neurotape.agents.settings import FirstPersonSettings, Settings
from neurotape.agents.tasks.kind import TaskKind, TaskRecord
from neurotape.errors import unknown
from neurotape.models import Values
from neurotape.runs.spec import Spec
from neurotape.worlds.first_person.catalogue import TASKS, scripted_returns
from neurotape.worlds.first_person.goal_maze import GoalMaze
from neurotape.worlds.first_person.motion import ACTIONS
from neurotape.worlds.first_person.task import FirstPerson
from neurotape.worlds.layout import Layout, Part

_FEWEST_SCRIPTED = 64
_SHORTEST_WINDOW = 128  # of a gated agent, which otherwise has whole episodes


def layout(view: int) -> Layout:
    """That of the task's Gymnasium environment, so that a player can act in it."""
    image = Part(("image",), "image", (view, view, 3), "uint8", (0,), (255,), axes=(0, 1))
    velocity = Part(("velocity",), "real", (3,), "float32", (-1,) * 3, (1,) * 3)
    return Layout((image, velocity), Part((), "category", (), "int64", (0,), (len(ACTIONS) - 1,)))


def world(name: str, settings: Settings) -> FirstPerson:
    bootstrapped = settings.timeouts == "bootstrap"
    return TASKS[name](settings.size == "paper", settings.view, bootstrapped, settings.patterned)


def task(name: str, settings: Settings) -> AgentTask:
    tested = world(name, settings)
    staggered = not settings.gated or settings.window < tested.longest

    def more_figures(
        agent: Agent, score: float, key: PRNGKeyArray, episodes: int
    ) -> dict[str, Any]:
        figures = scripted_returns(tested, key, max(episodes, _FEWEST_SCRIPTED))
        gap = figures["oracle"] - figures["memoryless"]
        figures["gap_closed"] = (score - figures["memoryless"]) / gap
        if isinstance(agent, Merlin) and isinstance(tested, GoalMaze):
            figures["goal_kept"] = probes.goal_kept(agent, tested, key)
        return figures

    return AgentTask(
        tested.spaces,
        lambda count: Compiled(replace(tested, staggered=staggered), count, settings.window),
        lambda count: Compiled(tested, count, settings.window),
        f"new episodes of {name}, in the {settings.size} size",
        more_figures=more_figures,
    )


class FirstPersonKind(TaskKind):
    world, about, settings = "first-person", "the first-person tasks", FirstPersonSettings

    def sizes(self, values: Values, preset: str) -> Values:
        return {} if preset == "paper" else {"image_size": 8 * -(-values["view"] // 16)}  # half

    def survey(self, spec: Spec, chosen: Collection[str]) -> tuple[TaskRecord, str, Values]:
        read = (
            "the {size} size, seen in {view}×{view} pixels, which the agent resizes to {image_size}"
        )
        sizes = Values()
        if spec.preset == "default" and spec.settings.get("gated"):
            longest = world(spec.task, spec.settings_as(Settings)).longest
            whole = longest * -(-_SHORTEST_WINDOW // longest)
            window = whole if longest <= sizing.MOST_ROWS else _SHORTEST_WINDOW
            sizes = sizing.batch(window, sizing.fixed_sizes(spec, chosen))
            sizes |= {"rows": min(longest, sizing.MOST_ROWS)} if "rows" in spec.settings else {}
        return TaskRecord(layout(spec.settings["view"])), read.format(**spec.settings), sizes

    def build(self, spec: Spec) -> AgentTask:
        return task(spec.task, spec.settings_as(Settings))

    def for_scoring(self, spec: Spec, other: Any, changes: Values) -> AgentTask:
        if other is not None and str(other) not in TASKS:
            raise unknown("first-person task", str(other), TASKS)
        settings = replace(spec.settings_as(Settings), **options.check(self.settings, changes))
        return task(str(other or spec.task), settings)
