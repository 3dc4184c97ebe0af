"""The NVM as a learner: chunks of training, checks between them, and the final score."""

import json
import math
from functools import cached_property, partial
from statistics import fmean
from typing import Any, NamedTuple, final

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from neurotape.nvm.episodes import Episodes
from neurotape.nvm.problem import Problem
from neurotape.nvm.rollout import Rollout, roll_out
from neurotape.nvm.settings import Settings
from neurotape.nvm.split import MAX_TURN, Table
from neurotape.nvm.trainer import Trainer, Training
from neurotape.rl import noise

_CHUNKS = 100
_LARGEST_CHUNK = 256_000  # episodes
_BLOCK = 256
_LARGEST_CHECK = 4096  # inputs
_SAMPLED_EPISODES = 4096


class State(NamedTuple):
    training: Training
    turn: Int[Array, ""]  # where this trial's split starts
    flawless_checks: Int[Array, ""]


@final
class NvmLearner:
    def __init__(self, problem: Problem, settings: Settings) -> None:
        self.problem, self.settings = problem, settings
        self.table = Table.of(problem, settings.holdout)
        cores = jax.local_device_count() if jax.default_backend() == "cpu" else 1
        self.trainer = Trainer(settings, problem.layout, problem.ticks, cores)
        self.total_steps, self.traceable = settings.epochs, True
        self.metadata = {"symbols": json.dumps(problem.alphabet.symbols)}
        self.chunk = max(min(settings.epochs // _CHUNKS, _LARGEST_CHUNK // settings.episodes), 1)

    def init(self, key: PRNGKeyArray) -> State:
        return _init(self.trainer, key)

    def advance(self, state: State) -> tuple[State, dict[str, Array]]:
        return self._compiled_advance(state, self._table_on_device)

    @cached_property
    def _compiled_advance(self) -> Any:
        return self.trainer.blocks.compile(self._advance)

    @cached_property
    def _table_on_device(self) -> Table:
        return self.trainer.blocks.place(self.table)

    def _advance(self, state: State, table: Table) -> tuple[State, dict[str, Array]]:
        settings = self.settings
        epochs = jnp.minimum(self.chunk, settings.epochs - state.training.epoch)
        draw = partial(table.draw, state.turn)
        training, progress = self.trainer.train(state.training, draw, epochs)
        trained, held_out = self._check(training, state.turn, table)
        flawless = jnp.where(trained > 1 - 0.5 / _LARGEST_CHECK, state.flawless_checks + 1, 0)
        solved = (flawless >= settings.patience) & (settings.patience > 0)
        metrics = {
            "step": training.epoch,
            "done": solved | (training.epoch >= settings.epochs),
            "loss": progress.loss,
            "reward": progress.reward,
            "train_sampled": progress.success,
            "train_greedy": trained,
        }
        if settings.holdout:
            metrics["heldout_greedy"] = held_out
        return State(training, state.turn, flawless), metrics

    def _check(
        self, training: Training, turn: Int[Array, ""], table: Table
    ) -> tuple[Float[Array, ""], Float[Array, ""]]:
        """Greedy success on evenly spaced training and held-out inputs, shifted at each check."""
        affordable = min(self.chunk * self.settings.episodes // 4, _LARGEST_CHECK)
        wanted = int(self.table.trained.max()) * len(self.problem.parts)
        count = math.ceil(min(wanted, max(affordable, 1)) / _BLOCK)
        shift = noise.uniform(noise.derive(training.seed, ~training.epoch), ())
        evenly = [(jnp.arange(n * _BLOCK) + shift) / (n * _BLOCK) for n in (count, 1)]

        def block(drawn: tuple[Array, Array]) -> Float[Array, ""]:
            return _successes(self.trainer, training, table.draw(turn, *drawn), None).mean(
                dtype=float
            )

        blocks = (jnp.concatenate(evenly).reshape(-1, _BLOCK), jnp.arange(count + 1) == count)
        success = jax.lax.map(block, blocks)
        return success[:-1].sum() / count, success[-1]

    def evaluate(self, state: State, key: PRNGKeyArray) -> dict[str, Any]:
        """Greedy success on every input, and sampled success on at least 4,096 episodes."""
        seed, tasks = jax.random.key_data(key), {}
        for task, part in enumerate(self.problem.parts):
            figures = {}
            splits = zip(("train", "heldout"), self.table.rows(int(state.turn), task), strict=True)
            for name, rows in splits:
                if len(rows):
                    repeated = np.tile(rows, math.ceil(_SAMPLED_EPISODES / len(rows)))
                    figures[f"{name}_greedy"] = self._success(state.training, rows, None)
                    figures[f"{name}_sampled"] = self._success(state.training, repeated, seed)
            score = figures.get("heldout_greedy", figures["train_greedy"])
            tasks[part.name] = {"score": score, **figures}
        means = {
            name: fmean(scores[name] for scores in tasks.values()) for name in tasks[part.name]
        }
        return {"metric": "success", **means} | ({"tasks": tasks} if len(tasks) > 1 else {})

    def _success(self, training: Training, rows: np.ndarray, seed: noise.Seed | None) -> float:
        right = 0
        for start in range(0, len(rows), _BLOCK):
            block = rows[start : start + _BLOCK]
            episodes = self.table.episodes.take(np.resize(block, _BLOCK))
            own_seed = None if seed is None else _derive(seed, start)
            right += np.asarray(_successes(self.trainer, training, episodes, own_seed))[
                : len(block)
            ].sum()
        return int(right) / len(rows)


_derive = jax.jit(noise.derive)


@partial(jax.jit, static_argnums=0)
def _init(trainer: Trainer, key: PRNGKeyArray) -> State:
    training = trainer.init(key)
    turn = noise.derive(training.seed, -1)[0] % MAX_TURN
    return State(training, turn.astype(jnp.int32), jnp.int32(0))


@partial(jax.jit, static_argnums=0)
def play(
    trainer: Trainer, training: Training, episodes: Episodes, seed: noise.Seed | None
) -> Rollout:
    engine = trainer.engine(training.codes)
    cell = trainer.cell(training.controller, engine, training.variation)
    objections = training.variation.objections if training.variation else None
    return roll_out(engine, cell, episodes, trainer.ticks, seed, objections=objections)[0]


@partial(jax.jit, static_argnums=0)
def _successes(
    trainer: Trainer, training: Training, episodes: Episodes, seed: noise.Seed | None
) -> Bool[Array, " episodes"]:
    return trainer.mark(play(trainer, training, episodes, seed), episodes).success
