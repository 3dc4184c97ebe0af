"""A slice is a few seconds of training: checkpoints in, checkpoints and metrics out.

It touches no file, so it runs alike in this process, in a worker, or on another machine, and a
worker that dies loses only its slice.
"""

import json
import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import PRNGKeyArray

from neurotape.runs import checkpoint
from neurotape.runs.compilation import compiling
from neurotape.runs.folder import Row
from neurotape.runs.learner import Learner
from neurotape.runs.learners import borrowed
from neurotape.runs.spec import Build, Spec

SLICE_SECONDS = 2.0
_EVALUATION, _VALIDATION = 1, 2  # folded into a trial's key, so that each has its own episodes
_TRAINING_PER_VALIDATION = 10  # steps, at least, for each that periodic evaluation takes


class Trial(NamedTuple):
    seed: int
    checkpoint: bytes | None  # None before the first slice
    weights: bytes | None = None  # to start from


@dataclass
class SliceResult:
    seed: int
    total_steps: int
    checkpoint: bytes | None = None
    rows: list[Row] = field(default_factory=list)
    result: Row | None = None
    best: bytes | None = None  # a checkpoint that has beaten all before it


def restore(learner: Learner[Any], data: bytes) -> tuple[Any, Row]:
    """The state in a checkpoint, and the last row of metrics that led to it."""
    like = jax.eval_shape(learner.init, jax.random.key(0))
    return checkpoint.load(data, like), json.loads(checkpoint.metadata(data)["progress"])


def evaluation_key(seed: int) -> PRNGKeyArray:
    return jax.random.fold_in(jax.random.key(seed), _EVALUATION)


def train_slice(build: Build, spec: Spec, trials: Sequence[Trial]) -> list[SliceResult]:
    """Advance the trials together, until time is up or all of them have ended."""
    with borrowed(build, spec) as learner:
        groups = [trials] if learner.traceable else [[trial] for trial in trials]
        return [result for group in groups for result in _slice(learner, spec, group)]


def _slice(learner: Learner[Any], spec: Spec, trials: Sequence[Trial]) -> list[SliceResult]:
    results = [SliceResult(trial.seed, learner.total_steps) for trial in trials]
    states, progress = map(list, zip(*(_begin(learner, trial) for trial in trials), strict=True))
    with compiling(learner, len(trials), identity=repr(spec)) as first_time:
        if first_time and learner.traceable:
            _advance(learner, states)  # so that no trial's seconds include the compilation

    def dump(index: int) -> bytes:
        about = {
            "progress": json.dumps(progress[index]),
            "trial": spec.trial_id(trials[index].seed),
        }
        return checkpoint.dump(states[index], learner.metadata | about)

    clock = started = time.perf_counter()
    going = [index for index, row in enumerate(progress) if not row["done"]]
    while going and (clock == started or clock - started < SLICE_SECONDS):
        advanced = _advance(learner, states)
        seconds = time.perf_counter() - clock
        for index in going:
            (state, row), before = advanced[index], progress[index]
            if not _finite(state, row):
                failure = f"the loss stopped being finite by step {row['step']}"
                progress[index] = before | {"done": True, "failure": failure}
                continue
            row["seconds"] = round(before["seconds"] + seconds, 4)
            states[index], progress[index] = state, before | row | {"budget": learner.total_steps}
            if _validation_is_due(learner, spec, progress[index]):
                row["validation"] = _validate(
                    learner, spec, state, trials[index].seed, progress[index]
                )
                if progress[index]["best_step"] == row["step"]:
                    results[index].best = dump(index)
            results[index].rows.append({k: v for k, v in row.items() if k != "done"})
        going, clock = [i for i in going if not progress[i]["done"]], time.perf_counter()
    for index, (result, row) in enumerate(zip(results, progress, strict=True)):
        result.checkpoint = dump(index)
        if row["done"]:
            timing = {"seed": result.seed, "steps": row["step"], "seconds": row["seconds"]}
            timing |= {name: row[name] for name in ("failure", "best_step") if name in row}
            result.result = timing | learner.evaluate(states[index], evaluation_key(result.seed))
    return results


def _begin(learner: Learner[Any], trial: Trial) -> tuple[Any, Row]:
    if trial.checkpoint:
        state, row = restore(learner, trial.checkpoint)
        extended = (row.get("budget") or row["step"]) < learner.total_steps and "failure" not in row
        return state, row | {
            "done": (row["done"] and not extended) or row["step"] >= learner.total_steps
        }
    state = learner.init(jax.random.key(trial.seed))
    state = checkpoint.overlay(state, trial.weights) if trial.weights else state
    return state, {"step": 0, "seconds": 0.0, "done": False}


def _period(learner: Learner[Any], spec: Spec) -> int:
    return getattr(learner, "validation_period", 0) if spec.eval_every is None else spec.eval_every


def _validation_is_due(learner: Learner[Any], spec: Spec, progress: Row) -> bool:
    """The last checkpoint competes too, if any other has."""
    if not (period := _period(learner, spec)):
        return False
    if progress["done"]:
        return "best_step" in progress or spec.eval_every is not None
    return progress["step"] >= (progress.get("validate_at") or period)


def _validate(learner: Learner[Any], spec: Spec, state: Any, seed: int, progress: Row) -> float:
    """Always on the same episodes, which are not those of the final score. Updates `progress`."""
    key, step = jax.random.fold_in(jax.random.key(seed), _VALIDATION), progress["step"]
    validate = getattr(learner, "validate", None)
    score, cost = validate(state, key) if validate else (learner.evaluate(state, key)["score"], 0)
    period = _period(learner, spec)
    rest = _TRAINING_PER_VALIDATION * cost * (spec.eval_every is None)
    progress["validate_at"] = max((step // period + 1) * period, step + rest)
    if score >= progress.get("best_validation", -math.inf):
        progress |= {"best_validation": score, "best_step": step}
    return _plain(score)


def _advance(learner: Learner[Any], states: list[Any]) -> list[tuple[Any, Row]]:
    if len(states) == 1:
        advanced = [jax.device_get(learner.advance(states[0]))]
    else:
        stacked = jax.tree.map(lambda *leaves: np.stack(leaves), *states)
        leaves, structure = jax.tree.flatten(jax.device_get(jax.vmap(learner.advance)(stacked)))
        advanced = [jax.tree.unflatten(structure, trial) for trial in zip(*leaves, strict=True)]
    return [(state, {k: _plain(v) for k, v in metrics.items()}) for state, metrics in advanced]


def _plain(value: Any) -> float | int | bool:
    number = np.asarray(value).item()
    return float(f"{number:.6g}") if isinstance(number, float) else number


def _finite(state: Any, row: Row) -> bool:
    return math.isfinite(row["loss"]) and all(np.isfinite(x).all() for x in jax.tree.leaves(state))
