"""From the spec of a `bc`, `gail` or `steer` run to its learner."""

import msgspec

from neurotape.imitation import gym_task, mocap, steering
from neurotape.imitation.cloning import Cloner
from neurotape.imitation.gymnasium import GymRecord
from neurotape.imitation.learner import PolicyLearner
from neurotape.imitation.locomotion import MocapRecord
from neurotape.imitation.settings import Settings
from neurotape.imitation.steering import SteeringRecord
from neurotape.runs.spec import Spec
from neurotape.worlds import gym

Kept = GymRecord | MocapRecord | SteeringRecord


def settings_of(spec: Spec) -> Settings:
    return spec.settings_as(Settings)


def kept_by(spec: Spec) -> Kept:
    on_body = SteeringRecord if spec.model == "steer" else MocapRecord
    return spec.task_as(GymRecord if spec.task.startswith(gym.PREFIX) else on_body)


def build(spec: Spec) -> PolicyLearner | Cloner:
    """No demonstration or clip is read until training needs it."""
    settings, kept = settings_of(spec), kept_by(spec)
    if isinstance(kept, SteeringRecord):
        return PolicyLearner(steering.task_of(kept, settings), settings)
    if isinstance(kept, MocapRecord):
        return PolicyLearner(mocap.task_of(kept, settings), settings)
    task = gym_task.task_of(spec.task, kept, settings)
    learner = (
        Cloner(task, gym_task.pairs_of(spec.task, kept, settings), settings)
        if spec.model == "bc"
        else PolicyLearner(task, settings)
    )
    learner.metadata["layout"] = msgspec.json.encode(kept.layout).decode()
    return learner
