"""Runs of `steer`. Each keeps its own copy of the frozen skills, so it can be moved alone."""

from dataclasses import dataclass

from neurotape.errors import UserError
from neurotape.imitation import waypoints
from neurotape.imitation.learner import ImitationTask
from neurotape.imitation.policy import Policy, policy_shape
from neurotape.imitation.settings import PolicySettings, Settings
from neurotape.imitation.waypoints import GOAL_INPUTS, Waypoints
from neurotape.rl.actions import Choices, Gaussian
from neurotape.runs import checkpoint
from neurotape.worlds.bodies.anatomy import Anatomy
from neurotape.worlds.bodies.body import Body


@dataclass(frozen=True)
class Skills:
    contexts: tuple[str, ...]
    units: int
    layers: int
    weights: bytes  # safetensors


@dataclass(frozen=True)
class SteeringRecord:
    anatomy: Anatomy
    skills: Skills | None = None

    def frozen(self, body: Body) -> Policy | None:
        if not (skills := self.skills):
            return None
        sizes = PolicySettings(units=skills.units, layers=skills.layers)
        like = policy_shape(body.senses + len(skills.contexts), Gaussian(body.model.nu), sizes)
        return checkpoint.load(skills.weights, like)


def task_of(record: SteeringRecord, settings: Settings) -> ImitationTask:
    body, hold = Body(record.anatomy), settings.hold
    if body.planar:
        raise UserError("a planar body cannot turn towards a waypoint; use one such as biped")
    skills = record.frozen(body)
    return ImitationTask(
        body.senses + GOAL_INPUTS,
        Choices((len(record.skills.contexts),)) if record.skills else Gaussian(body.model.nu),
        lambda: Waypoints(body, skills, settings.environments, hold),
        lambda policy, key, episodes: waypoints.score(policy, body, skills, hold, key, episodes),
        waypoints.EPISODES,
        hold=hold,
    )
