"""Going on from a run: with another budget, or in a new run that starts from its weights."""

from dataclasses import replace
from typing import Any

import jax

from neurotape.errors import UserError
from neurotape.jax_settings import with_jax_settings
from neurotape.models import Model, Values
from neurotape.options import check
from neurotape.runs import checkpoint, slices
from neurotape.runs.files import exclusive
from neurotape.runs.folder import RunFolder
from neurotape.runs.learner import Learner
from neurotape.runs.run import Run
from neurotape.runs.spec import Build, Spec
from neurotape.runs.trained_run import TrainedRun
from neurotape.user_code import StoredName


@with_jax_settings
def extended(folder: RunFolder, model: Model, steps: int, build: Build) -> RunFolder:
    """Nothing is changed unless every trial can go on."""
    spec, budget = folder.spec, check(model.settings, {model.budget: steps})
    if (steps := budget[model.budget]) == spec.settings[model.budget]:
        return folder
    spec = replace(spec, settings=spec.settings | budget)
    with exclusive(folder.path):
        done = max((row["steps"] for row in folder.progress()), default=0)
        if steps < done:
            raise UserError(
                f"steps is the new total, and this run has taken {done:,}; give no fewer"
            )
        learner = build(spec)
        jax.eval_shape(learner.init, jax.random.key(0))  # missing code has its own message
        for trial in map(folder.trial, spec.seeds):
            data = trial.checkpoint()
            try:
                if data or trial.result():
                    slices.restore(learner, data or b"")
            except UserError:
                raise UserError(
                    f"{folder.path} keeps no optimiser's state, so it cannot be extended; "
                    "start a new run from it, with train --init"
                ) from None
        return folder.extend(spec)


def inherited(model: Model, earlier: Run) -> Values:
    """The settings that the earlier run's weights depend on."""
    if not isinstance(earlier, TrainedRun):
        raise UserError(f"{earlier.path} has no weights to start from; give a run of train")
    code, stored = earlier.spec.code, earlier.spec.settings
    settings = {name: stored[name] for name in model.architecture if name in stored}
    if named := {role: settings[role] for role in ("cell", "wrapper") if settings.get(role)}:
        code.check_folder()
        settings |= jax.tree.map(StoredName, named) | {
            k: code.objects[k] for k in named.keys() & code.objects
        }
    return settings | model.warm_start


def initial_weights(
    learner: Learner[Any], spec: Spec, earlier: Any, model: Model
) -> dict[int, bytes]:
    weights = {seed: earlier.initial_weights(seed) for seed in spec.seeds}
    try:
        checkpoint.overlay(jax.eval_shape(learner.init, jax.random.key(0)), weights[spec.seeds[0]])
    except UserError as error:
        before = {k: v for k, v in earlier.spec.settings.items() if k in model.architecture} | {
            "model": earlier.spec.model
        }
        now = spec.settings | {"model": spec.model}
        changed = [f"{name} {value}" for name, value in before.items() if now.get(name) != value]
        raise UserError(
            f"{error}; it had {', '.join(changed) or 'other inputs or outputs'}"
        ) from None
    symbols = checkpoint.metadata(earlier.weights(earlier.best_seed)).get("symbols")
    if symbols != learner.metadata.get("symbols"):
        raise UserError(f"{earlier.path} was trained on other symbols; start afresh")
    return weights
