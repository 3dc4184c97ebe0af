"""The models that can be trained. To add one, give it a line in `MODELS`."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from neurotape.agents.settings import MODELS as AGENTS
from neurotape.errors import unknown
from neurotape.imitation.settings import MODELS as IMITATORS
from neurotape.learner import Learner
from neurotape.runs.folder import RunFolder
from neurotape.runs.spec import Build, Spec
from neurotape.sequences.settings import MODELS as SEQUENCE_MODELS
from neurotape.workflows import agent_runs, imitation_plans, imitation_runs, nvm_runs, sequence_runs
from neurotape.workflows.own_task import TaskLike
from neurotape.workflows.run import Run
from neurotape.workflows.trained_agent import TrainedAgent
from neurotape.workflows.trained_imitation import TrainedImitation
from neurotape.workflows.trained_nvm import TrainedNvm
from neurotape.workflows.trained_sequences import TrainedSequences


class Model(NamedTuple):
    plan: Callable[[TaskLike, str, Sequence[int], Mapping[str, Any]], tuple[Spec, str]]
    build: Build
    open: Callable[[RunFolder], Run]
    about: str


MODELS = {
    "nvm": Model(
        nvm_runs.plan,
        nvm_runs.build,
        TrainedNvm,
        "The Neural Virtual Machine, trained from reward.",
    ),
    **{
        name: Model(partial(sequence_runs.plan, name), sequence_runs.build, TrainedSequences, about)
        for name, about in SEQUENCE_MODELS.items()
    },
    **{
        name: Model(partial(agent_runs.plan, name), agent_runs.build, TrainedAgent, about)
        for name, about in AGENTS.items()
    },
    **{
        name: Model(
            partial(imitation_plans.plan, name), imitation_runs.build, TrainedImitation, about
        )
        for name, about in IMITATORS.items()
    },
}


def model_named(name: str) -> Model:
    if name not in MODELS:
        raise unknown("model", name, MODELS)
    return MODELS[name]


def build_learner(spec: Spec) -> Learner[Any]:
    return model_named(spec.model).build(spec)
