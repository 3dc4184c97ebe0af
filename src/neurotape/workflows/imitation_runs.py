"""From the spec of a `bc`, `gail` or `steer` run to its learner."""

import msgspec

from neurotape.imitation.cloning import Cloner
from neurotape.imitation.gymnasium import Lessons
from neurotape.imitation.learner import PolicyLearner
from neurotape.imitation.locomotion import Repertoire
from neurotape.imitation.settings import Settings
from neurotape.runs.spec import Spec
from neurotape.workflows import demonstration_runs, mocap_runs, steering_runs
from neurotape.workflows.steering_runs import Traveller
from neurotape.worlds import gym

Kept = Lessons | Repertoire | Traveller


def settings_of(spec: Spec) -> Settings:
    return spec.settings_as(Settings)


def kept_by(spec: Spec) -> Kept:
    on_body = Traveller if spec.model == "steer" else Repertoire
    return spec.task_as(Lessons if spec.task.startswith(gym.PREFIX) else on_body)


def build(spec: Spec) -> PolicyLearner | Cloner:
    """No demonstration or clip is read until training needs it."""
    settings, kept = settings_of(spec), kept_by(spec)
    if isinstance(kept, Traveller):
        return PolicyLearner(steering_runs.task_of(kept, settings), settings)
    if isinstance(kept, Repertoire):
        return PolicyLearner(mocap_runs.task_of(kept, settings), settings)
    task = demonstration_runs.task_of(spec.task, kept, settings)
    learner = (
        Cloner(task, demonstration_runs.pairs_of(spec.task, kept, settings), settings)
        if spec.model == "bc"
        else PolicyLearner(task, settings)
    )
    learner.metadata["layout"] = msgspec.json.encode(kept.layout).decode()
    return learner
