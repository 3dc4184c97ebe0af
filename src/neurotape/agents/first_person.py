"""A first-person task as the learner needs it."""

from dataclasses import replace
from typing import Any

from jaxtyping import PRNGKeyArray

from neurotape.agents import probes
from neurotape.agents.agent import Agent
from neurotape.agents.collectors import Compiled
from neurotape.agents.learner import Task
from neurotape.agents.merlin import Merlin
from neurotape.agents.settings import Settings
from neurotape.worlds.first_person.catalogue import TASKS, scripted_returns
from neurotape.worlds.first_person.goal_maze import GoalMaze
from neurotape.worlds.first_person.motion import ACTIONS
from neurotape.worlds.first_person.task import FirstPerson
from neurotape.worlds.layout import Layout, Part

_FEWEST_SCRIPTED = 64


def layout(view: int) -> Layout:
    """That of the task's Gymnasium environment, so that a player can act in it."""
    image = Part(("image",), "image", (view, view, 3), "uint8", (0,), (255,), axes=(0, 1))
    velocity = Part(("velocity",), "real", (3,), "float32", (-1,) * 3, (1,) * 3)
    return Layout((image, velocity), Part((), "category", (), "int64", (0,), (len(ACTIONS) - 1,)))


def world(name: str, settings: Settings) -> FirstPerson:
    return TASKS[name](settings.size == "paper", settings.view, settings.timeouts == "bootstrap")


def task(name: str, settings: Settings) -> Task:
    tested = world(name, settings)

    def more_figures(
        agent: Agent, score: float, key: PRNGKeyArray, episodes: int
    ) -> dict[str, Any]:
        figures = scripted_returns(tested, key, max(episodes, _FEWEST_SCRIPTED))
        gap = figures["oracle"] - figures["memoryless"]
        figures["gap_closed"] = (score - figures["memoryless"]) / gap
        if isinstance(agent, Merlin) and isinstance(tested, GoalMaze):
            figures["goal_kept"] = probes.goal_kept(agent, tested, key)
        return figures

    return Task(
        tested.spaces,
        lambda count: Compiled(replace(tested, staggered=True), count, settings.window),
        lambda count: Compiled(tested, count, settings.window),
        f"new episodes of {name}, in the {settings.size} size",
        more_figures=more_figures,
    )
