"""From a user's request to the spec of a `bc`, `gail` or `steer` run."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import jax
import msgspec

from neurotape.errors import UserError, unknown
from neurotape.imitation import gym_task, mocap
from neurotape.imitation.building import Kept, build
from neurotape.imitation.learner import policy_shape
from neurotape.imitation.locomotion import MocapRecord
from neurotape.imitation.run import TrainedImitation
from neurotape.imitation.settings import WAYPOINTS, Settings, resolve
from neurotape.imitation.steering import Skills, SteeringRecord
from neurotape.runs import checkpoint
from neurotape.runs.folder import RunFolder
from neurotape.runs.spec import Spec
from neurotape.worlds import gym
from neurotape.worlds.bodies.anatomy import BODIES, read_anatomy
from neurotape.worlds.survey import share_state

_MOST_SEEN = 2**28  # numbers, of which several copies are kept: about 16 GB


def plan(
    model: str, task: Any, preset: str, seeds: Sequence[int], chosen: Mapping[str, Any]
) -> tuple[Spec, str]:
    """The spec, and lines that say what was read and what will learn it."""
    task = str(task)
    on_body = not task.startswith(gym.PREFIX)
    if model == "steer" and task != WAYPOINTS:
        raise unknown("task", task, [WAYPOINTS])
    if model == "bc" and on_body:
        raise UserError("cloning needs actions, which clips lack; give a task such as gym:ID")
    if model == "gail" and on_body and task not in BODIES and not Path(task).suffix:
        raise unknown("task", task, [*BODIES, "MAPPING.toml", f"{gym.PREFIX}{task}"])
    values = resolve(model, on_body, preset, chosen)
    settings = Settings(**values)
    kept: Kept
    if model == "steer":
        kept, read = _traveller(settings)
    elif on_body:
        (kept, read), task = mocap.survey(task, settings), Path(task).name
    else:
        kept, read = gym_task.survey(model, task, settings)
        if settings.environments > 1 and share_state(task, kept.layout):
            if "environments" in chosen:
                raise UserError(f"instances of {task} disturb each other; give --environments 1")
            values = resolve(model, on_body, preset, {**chosen, "environments": 1})
            kept, settings = replace(kept, side_by_side=1), Settings(**values)
            read += "; one environment at a time, because its instances disturb each other"
    spec = Spec(model, task, preset, tuple(seeds), values, msgspec.json.encode(kept).decode())
    learner = build(spec)
    if model != "bc" and settings.environments * settings.window * learner.task.inputs > _MOST_SEEN:
        raise UserError(
            f"a window would hold over {_MOST_SEEN:,} inputs; lower --window or --environments"
        )
    shape = policy_shape(learner.task.inputs, learner.task.actions, settings)
    weights = sum(leaf.size for leaf in jax.tree.leaves(shape))
    return spec, f"{task}: {read}.\n{model}: {weights:,} weights; {learner.total_steps:,} steps."


def _traveller(settings: Settings) -> tuple[SteeringRecord, str]:
    if bool(settings.skills) == bool(settings.body):
        raise UserError("give either --skills, a run of gail on a body, or --body, to go without")
    if settings.body:
        return SteeringRecord(read_anatomy(settings.body)), f"{settings.body}, from scratch"
    run = TrainedImitation(RunFolder(settings.skills or ""))
    if run.spec.model != "gail" or not isinstance(kept := run.kept, MocapRecord):
        raise UserError(f"{settings.skills} has no skills; give a run of gail on a body")
    if len(kept.contexts) < 2:
        raise UserError(f"{settings.skills} has one skill, and steering needs a choice of them")
    weights = checkpoint.dump(run.policy, {})
    skills = Skills(kept.contexts, run.settings.units, run.settings.layers, weights)
    return SteeringRecord(kept.anatomy, skills), f"choosing among {'; '.join(kept.contexts)}"
