"""Supervised training through a curriculum, as the learner that `runs/` drives."""

import math
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Int, PRNGKeyArray, UInt32

from neurotape.nn import soap
from neurotape.nn.cell import Cell
from neurotape.nn.user_cell import MakeCell
from neurotape.sequences.curriculum import lessons_for, whole_task
from neurotape.sequences.models import make_cell
from neurotape.sequences.playing import pad, padded_length, player, rows_for
from neurotape.sequences.settings import Settings
from neurotape.sequences.tasks.codings import Moves
from neurotape.sequences.tasks.task import Lesson, Task
from neurotape.sequences.trainer import Trainer, Training, score_episodes, state_bytes

METRIC = "share of sequences entirely right"
EPISODES = 1024  # in an evaluation
_EVALUATION_BYTES = 2.5e11  # of state, over all its steps; a larger one gets fewer episodes
_CURVE_EPISODES = 128
_CHUNK_UPDATES, _CHUNK_EPISODES = 25, 400  # at least; a lesson is passed on one chunk's episodes

_score_episodes = jax.jit(score_episodes, static_argnums=0)


class State(NamedTuple):
    training: Training
    entropy: UInt32[Array, " 2"]  # with the step, it seeds each batch
    step: Int[Array, ""]
    lesson: Int[Array, ""]  # counted from 0


class SequenceLearner:
    traceable = False

    def __init__(
        self, model: str, task: Task, settings: Settings, user_cell: MakeCell | None = None
    ) -> None:
        self.task, self.settings = task, settings
        self.whole, self.lessons = whole_task(task, settings), lessons_for(task, settings)
        self.total_steps, self.metadata = settings.steps, dict[str, str]()
        self._make_cell = partial(make_cell, model, task, settings, user_cell)
        self.cell_shape: Cell = jax.eval_shape(self._make_cell, jax.random.key(0))
        coding = task.coding
        if isinstance(coding, Moves):
            coding = replace(coding, renormalise=settings.renormalise)
        self.trainer = Trainer(coding, settings, self.cell_shape)
        self.init = jax.jit(self._init)

    def _init(self, key: PRNGKeyArray) -> State:
        for_cell, for_data = jax.random.split(key)
        training, zero = self.trainer.init(self._make_cell(for_cell)), jnp.zeros((), int)
        return State(training, jax.random.key_data(for_data), zero, zero)

    def advance(self, state: State) -> tuple[State, Mapping[str, Any]]:
        training, first, number = state.training, int(state.step), int(state.lesson)
        chunk = max(_CHUNK_UPDATES, _CHUNK_EPISODES // self.settings.batch)
        last, bits, right = min(first + chunk, self.total_steps), [], []
        for step in range(first, last):
            if step and (step % _CHUNK_UPDATES == 0 or step in (2, 5, 10)):
                training = training._replace(optimizer=soap.refresh(training.optimizer))
            rng = np.random.default_rng([*np.asarray(state.entropy), step])
            reviewing = number and step > first and rng.random() < self.task.review
            lesson = self.lessons[int(rng.integers(number)) if reviewing else number]
            model = player(training.cell, self.settings.rows)
            batch = self.task.batch(rng, lesson, self.settings.batch, model)
            training, tally = self.trainer.update(training, batch)
            if not reviewing:
                bits.append(tally.bits / self.settings.batch)
                right.append(tally.right / self.settings.batch)
        finite = list(filter(math.isfinite, bits))
        metrics = {
            "step": last,
            "loss": np.mean(finite) if finite else math.nan,
            "success": np.mean(right),
            "lesson": number + 1,
            "skipped": training.skipped,
            "done": last == self.total_steps,
        }
        mark = self.task.pass_mark if self.settings.pass_mark is None else self.settings.pass_mark
        more = number + 1 < len(self.lessons) and last < self.total_steps
        number += bool(more and np.mean(right) >= mark)
        counts: Any = np.int32(last), np.int32(number)
        state = State(training, state.entropy, *counts)
        return state, {name: np.asarray(value) for name, value in metrics.items()}

    def evaluate(self, state: State, key: PRNGKeyArray) -> dict[str, Any]:
        """The score is on the whole task, however far through the lessons training got."""
        cell, number, rows = state.training.cell, int(state.lesson), self.settings.rows
        scores = score(cell, rows, self.task, self.whole, key)
        if len(self.lessons) > 1:
            finished = self.lessons[number] == self.whole
            latest = scores if finished else score(cell, rows, self.task, self.lessons[number], key)
            scores |= {"lesson": number + 1, "lesson_score": latest["score"]}
            scores["lesson_sizes"] = self.lessons[number].describe(self.task.unit)
        curves = {
            name: [
                {"size": size} | score(cell, rows, self.task, lesson, key, _CURVE_EPISODES)
                for size, lesson in points.items()
            ]
            for name, points in self.task.probes(self.whole).items()
        }
        last = self.lessons[number]
        trained_to = {
            name: (last.copies if name == "copies" else last.length)[1] for name in curves
        }
        more = {"skipped": int(state.training.skipped), "by_size": curves, "trained_to": trained_to}
        return {"metric": METRIC, "on": self.task.describe(self.whole)} | scores | more


def score(
    cell: Cell,
    rows: int,
    task: Task,
    lesson: Lesson,
    key: PRNGKeyArray,
    episodes: int | None = None,
) -> dict[str, Any]:
    rng, model = np.random.default_rng(np.asarray(jax.random.key_data(key))), player(cell, rows)
    results, steps = [], task.longest(lesson)
    affordable = int(
        _EVALUATION_BYTES // (steps * state_bytes(cell, rows_for(cell, rows, steps)) + 1)
    )
    episodes = episodes or min(max(affordable, 1), EPISODES)
    for inputs, targets, scored, _ in task.tests(rng, lesson, episodes, model):
        first = np.argmax(scored.any(axis=1))
        parts = (model(len(inputs))(inputs)[first:], targets[first:], scored[first:])
        padded = (pad(part, padded_length(len(part))) for part in parts)
        results.append(
            np.array(_score_episodes(task.coding, *padded), float)[:, scored.any(axis=0)]
        )
    bits, right = np.concatenate(results, axis=1)
    return {"score": float(right.mean()), "bits": float(bits.mean()), "episodes": len(right)}
