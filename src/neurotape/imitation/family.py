"""From a user's request to the spec of a `bc`, `gail` or `steer` run."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import jax
import msgspec
import numpy as np

from neurotape.errors import UserError, unknown
from neurotape.imitation import gym_task, mocap
from neurotape.imitation.building import Record, build, record_of
from neurotape.imitation.gymnasium import GymRecord
from neurotape.imitation.locomotion import MocapRecord
from neurotape.imitation.policy import policy_shape
from neurotape.imitation.run import TrainedImitation
from neurotape.imitation.settings import WAYPOINTS, Settings, resolve
from neurotape.imitation.steering import Skills, SteeringRecord
from neurotape.runs import checkpoint
from neurotape.runs.folder import RunFolder
from neurotape.runs.spec import Spec
from neurotape.worlds import survey
from neurotape.worlds.bodies.anatomy import BODIES, read_anatomy
from neurotape.worlds.settings import is_environment
from neurotape.worlds.source import Source

_MOST_SEEN = 2**28  # numbers, of which several copies are kept: about 16 GB


def plan(
    model: str, task: Any, preset: str, seeds: Sequence[int], chosen: Mapping[str, Any]
) -> tuple[Spec, str]:
    """The spec, and lines that say what was read and what will learn it."""
    source = None
    if is_environment(task):
        source = Source.requested(task, chosen.get("env_kwargs"), chosen.get("wrapper"))
        chosen = {**chosen, **source.settings}
    task, on_body = source.name if source else str(task), not source
    if model == "steer" and task != WAYPOINTS:
        raise unknown("task", task, [WAYPOINTS])
    if model == "bc" and on_body:
        raise UserError("cloning needs actions, which clips lack; give a task such as gym:ID")
    if model == "gail" and on_body and task not in BODIES and not Path(task).suffix:
        raise unknown("task", task, [*BODIES, "MAPPING.toml", f"gym:{task}"])
    values = resolve(model, on_body, preset, chosen)
    settings = Settings(**values)
    record: Record
    if model == "steer":
        record, read = _steering(settings)
    elif not source:
        (record, read), task = mocap.survey(task, settings), Path(task).name
    else:
        record, read = gym_task.survey(model, source, settings)
        if why := survey.alone(source, record.layout, settings.environments, chosen):
            values = resolve(model, on_body, preset, {**chosen, "environments": 1})
            record, settings = replace(record, side_by_side=1), Settings(**values)
            read += why
    spec = Spec(model, task, preset, tuple(seeds), values, msgspec.json.encode(record).decode())
    learner = build(spec := replace(spec, code=source.code) if source else spec)
    if model != "bc" and settings.environments * settings.window * learner.task.inputs > _MOST_SEEN:
        raise UserError(
            f"a window would hold over {_MOST_SEEN:,} inputs; lower --window or --environments"
        )
    shape = policy_shape(learner.task.inputs, learner.task.actions, settings)
    weights = sum(leaf.size for leaf in jax.tree.leaves(shape))
    return spec, f"{task}: {read}.\n{model}: {weights:,} weights; {learner.total_steps:,} steps."


def continued(spec: Spec, earlier: Spec) -> Spec:
    """Weights make sense only with the scales and contexts that they were trained on."""
    record, before = record_of(spec), record_of(earlier)
    same_contexts = getattr(record, "contexts", ()) == getattr(before, "contexts", ())
    if type(record) is not type(before) or not same_contexts:
        raise UserError("the run to start from has another kind of task, or other contexts")
    if not (isinstance(record, GymRecord) and isinstance(before, GymRecord)):
        return spec
    layout = survey.transferred(before.layout, Source.of(spec))
    actions = (record.layout.action.from_policy(np.array([action])) for action in record.constants)
    constants = tuple(tuple(layout.action.to_policy(action)[0].tolist()) for action in actions)
    record = replace(record, layout=layout, constants=constants)
    return replace(spec, task_data=msgspec.json.encode(record).decode())


def _steering(settings: Settings) -> tuple[SteeringRecord, str]:
    if bool(settings.skills) == bool(settings.body):
        raise UserError("give either --skills, a run of gail on a body, or --body, to go without")
    if settings.body:
        return SteeringRecord(read_anatomy(settings.body)), f"{settings.body}, from scratch"
    run = TrainedImitation(RunFolder(settings.skills or ""))
    if run.spec.model != "gail" or not isinstance(record := run.record, MocapRecord):
        raise UserError(f"{settings.skills} has no skills; give a run of gail on a body")
    if len(record.contexts) < 2:
        raise UserError(f"{settings.skills} has one skill, and steering needs a choice of them")
    weights = checkpoint.dump(run.policy, {})
    skills = Skills(record.contexts, run.settings.units, run.settings.layers, weights)
    return SteeringRecord(record.anatomy, skills), f"choosing among {'; '.join(record.contexts)}"
