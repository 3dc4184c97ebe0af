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
_EVALUATION = 1  # folded into a trial's key, so that evaluation episodes are fresh


class Trial(NamedTuple):
    seed: int
    checkpoint: bytes | None  # None before the first slice


@dataclass
class Outcome:
    seed: int
    total_steps: int
    checkpoint: bytes | None = None
    rows: list[Row] = field(default_factory=list)
    result: Row | None = None


def restore(learner: Learner[Any], data: bytes) -> tuple[Any, Row]:
    """The state in a checkpoint, and the last row of metrics that led to it."""
    like = jax.eval_shape(learner.init, jax.random.key(0))
    return checkpoint.load(data, like), json.loads(checkpoint.metadata(data)["progress"])


def evaluation_key(seed: int) -> PRNGKeyArray:
    return jax.random.fold_in(jax.random.key(seed), _EVALUATION)


def evaluate(learner: Learner[Any], state: Any, seed: int) -> Row:
    return learner.evaluate(state, evaluation_key(seed))


def train_slice(build: Build, spec: Spec, trials: Sequence[Trial]) -> list[Outcome]:
    """Advance the trials together, until time is up or all of them have ended."""
    with borrowed(build, spec) as learner:
        groups = [trials] if learner.traceable else [[trial] for trial in trials]
        return [outcome for group in groups for outcome in _slice(learner, spec, group)]


def _slice(learner: Learner[Any], spec: Spec, trials: Sequence[Trial]) -> list[Outcome]:
    outcomes = [Outcome(trial.seed, learner.total_steps) for trial in trials]
    states, latest = map(list, zip(*(_begin(learner, trial) for trial in trials), strict=True))
    with compiling(learner, len(trials), identity=repr(spec)) as first_time:
        if first_time and learner.traceable:
            _advance(learner, states)  # so that no trial's seconds include the compilation
    clock = started = time.perf_counter()
    going = [index for index, row in enumerate(latest) if not row["done"]]
    while going and (clock == started or clock - started < SLICE_SECONDS):
        advanced = _advance(learner, states)
        seconds, clock = time.perf_counter() - clock, time.perf_counter()
        for index in going:
            state, row = advanced[index]
            if not _finite(state, row):
                failure = f"the loss stopped being finite by step {row['step']}"
                latest[index] = latest[index] | {"done": True, "failure": failure}
                continue
            row["seconds"] = round(latest[index]["seconds"] + seconds, 4)
            states[index], latest[index] = state, row
            outcomes[index].rows.append({k: v for k, v in row.items() if k != "done"})
        going = [i for i in going if not latest[i]["done"]]
    for outcome, state, row in zip(outcomes, states, latest, strict=True):
        outcome.checkpoint = checkpoint.dump(
            state, learner.metadata | {"progress": json.dumps(row)}
        )
        if row["done"]:
            timing = {"seed": outcome.seed, "steps": row["step"], "seconds": row["seconds"]}
            timing |= {"failure": row["failure"]} if "failure" in row else {}
            outcome.result = timing | evaluate(learner, state, outcome.seed)
    return outcomes


def _begin(learner: Learner[Any], trial: Trial) -> tuple[Any, Row]:
    if trial.checkpoint:
        return restore(learner, trial.checkpoint)
    return learner.init(jax.random.key(trial.seed)), {"step": 0, "seconds": 0.0, "done": False}


def _advance(learner: Learner[Any], states: list[Any]) -> list[tuple[Any, Row]]:
    if len(states) == 1:
        advanced = [jax.device_get(learner.advance(states[0]))]
    else:
        stacked = jax.tree.map(lambda *leaves: np.stack(leaves), *states)
        leaves, structure = jax.tree.flatten(jax.device_get(jax.vmap(learner.advance)(stacked)))
        advanced = [jax.tree.unflatten(structure, own) for own in zip(*leaves, strict=True)]
    return [(state, {k: _plain(v) for k, v in metrics.items()}) for state, metrics in advanced]


def _plain(value: np.ndarray) -> float | int | bool:
    number = value.item()
    return float(f"{number:.6g}") if isinstance(number, float) else number


def _finite(state: Any, row: Row) -> bool:
    return math.isfinite(row["loss"]) and all(np.isfinite(x).all() for x in jax.tree.leaves(state))
