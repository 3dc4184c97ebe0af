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
from neurotape.worlds.settings import is_environment
from neurotape.worlds.source import Source

Record = GymRecord | MocapRecord | SteeringRecord


def record_of(spec: Spec) -> Record:
    on_body = SteeringRecord if spec.model == "steer" else MocapRecord
    return spec.task_as(GymRecord if is_environment(spec.task) else on_body)


def build(spec: Spec) -> PolicyLearner | Cloner:
    """No demonstration or clip is read until training needs it."""
    settings, record = spec.settings_as(Settings), record_of(spec)
    if isinstance(record, SteeringRecord):
        return PolicyLearner(steering.task_of(record, settings), settings)
    if isinstance(record, MocapRecord):
        return PolicyLearner(mocap.task_of(record, settings), settings)
    source = Source.of(spec)
    task = gym_task.task_of(source, record, settings)
    learner = (
        Cloner(task, gym_task.pairs_of(source, record, settings), settings)
        if spec.model == "bc"
        else PolicyLearner(task, settings)
    )
    learner.metadata["layout"] = msgspec.json.encode(record.layout).decode()
    return learner
