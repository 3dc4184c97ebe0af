"""The models that can be trained. To add one, give it a line in `MODELS`."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from neurotape.errors import unknown
from neurotape.learner import Learner
from neurotape.runs.spec import Build, Spec
from neurotape.workflows import nvm_runs
from neurotape.workflows.own_task import TaskLike


class Model(NamedTuple):
    plan: Callable[[TaskLike, str, Sequence[int], Mapping[str, Any]], tuple[Spec, str]]
    build: Build
    about: str


MODELS = {
    "nvm": Model(nvm_runs.plan, nvm_runs.build, "The Neural Virtual Machine, trained from reward.")
}


def model_named(name: str) -> Model:
    if name not in MODELS:
        raise unknown("model", name, MODELS)
    return MODELS[name]


def build_learner(spec: Spec) -> Learner[Any]:
    return model_named(spec.model).build(spec)
