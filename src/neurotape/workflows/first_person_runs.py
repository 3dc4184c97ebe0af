"""A first-person task as the learner needs it."""

from dataclasses import replace
from typing import Any

from jaxtyping import PRNGKeyArray

from neurotape.agents.agent import Agent
from neurotape.agents.collectors import Compiled
from neurotape.agents.learner import Task
from neurotape.agents.settings import Settings
from neurotape.worlds.first_person.catalogue import TASKS, scripted_returns
from neurotape.worlds.first_person.motion import ACTIONS
from neurotape.worlds.first_person.task import FirstPerson
from neurotape.worlds.layout import Layout, Part

_EPISODES = 512


def layout(view: int) -> Layout:
    """That of the task's Gymnasium environment, so that a player can act in it."""
    image = Part(("image",), "image", (view, view, 3), "uint8", (0,), (255,))
    velocity = Part(("velocity",), "real", (3,), "float32", (-1,) * 3, (1,) * 3)
    return Layout((image, velocity), Part((), "category", (), "int64", (0,), (len(ACTIONS) - 1,)))


def world(name: str, settings: Settings) -> FirstPerson:
    return TASKS[name](settings.size == "paper", settings.view, settings.timeouts == "bootstrap")


def task(name: str, settings: Settings) -> Task:
    tested = world(name, settings)

    def more_figures(agent: Agent, key: PRNGKeyArray, episodes: int) -> dict[str, Any]:
        return scripted_returns(tested, key, episodes)

    return Task(
        tested.spaces,
        lambda count: Compiled(replace(tested, staggered=True), count, settings.window),
        lambda count: Compiled(tested, count, settings.window),
        f"new episodes of {name}, in the {settings.size} size",
        _EPISODES,
        more_figures=more_figures,
    )
