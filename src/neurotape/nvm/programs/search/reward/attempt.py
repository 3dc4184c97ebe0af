"""One attempt of a search: train a fresh controller on one candidate machine, from reward alone."""

import math
import random
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from neurotape.nvm.codec import hadamard_codes
from neurotape.nvm.episodes import Episode, Episodes, pack
from neurotape.nvm.learner import play
from neurotape.nvm.machine import OUTPUT, PADDING, Layout
from neurotape.nvm.programs.gate_table import STATE
from neurotape.nvm.programs.search.reward.ladder import CONTROLLER_STATES, CandidateMachine, Pair
from neurotape.nvm.settings import Settings
from neurotape.nvm.trainer import Trainer, Training, Variation

SETTINGS = Settings(
    neurons=16,
    hidden=32,
    recurrent=False,
    input_scale=1.0,
    reward="prefix",
    episodes=128,
    baseline="group",
    group=16,
    optimism=3.0,
    consistent=True,
    learning_rate=0.01,
)
LESSON_SIZE = 128
_EPOCHS_BETWEEN_CHECKS = 25
_MOST_TICKS = 160
# Large first weights make each state behave differently, so that using one pays from the start.
_INPUT_GAIN, _READOUT_GAIN = 8.0, 2.0


@dataclass(frozen=True)
class Plan:
    candidate: CandidateMachine
    seed: int
    epochs: int
    entropy: float
    sees_output: bool
    first_lengths: float  # the share of the lesson's lengths that the curriculum starts with


class Trained(NamedTuple):
    training: Training
    right: Bool[Array, " examples"]
    running: Bool[Array, "ticks examples"]
    features: Float[Array, "ticks features examples"]
    choices: tuple[Int[Array, "ticks examples"], ...]


def lesson(pairs: Sequence[Pair], required: Sequence[Pair] = ()) -> list[Pair]:
    """The short examples that controllers train on: every length evenly, and every symbol."""
    shuffled = random.Random(0).sample(list(pairs), len(pairs))
    by_length: dict[int, list[Pair]] = {}
    for pair in shuffled:
        by_length.setdefault(len(pair[0]), []).append(pair)
    lengths, count = list[int](), 0
    for length in sorted(by_length):
        if (len(lengths) >= 6 + (0 in by_length) and count >= 40) or (count >= 80 and length > 6):
            break
        lengths.append(length)
        count += len(by_length[length])
    chosen, seen = list(required), set[int]()
    for items, answer in sorted(shuffled, key=lambda pair: len(pair[0])):
        if not seen.issuperset([*items, *answer]):
            chosen.append((items, answer))
            seen.update(items, answer)
    in_turn = (
        by_length[n][i] for i in range(LESSON_SIZE) for n in lengths if i < len(by_length[n])
    )
    chosen += [pair for pair in in_turn if pair not in chosen]
    return sorted(chosen[:LESSON_SIZE], key=lambda pair: len(pair[0]))


def trainer_for(candidate: CandidateMachine, pairs: Sequence[Pair], symbols: int) -> Trainer:
    cells = max(len(items) for items, _ in pairs) + 1
    longest_answer = max(len(answer) for _, answer in pairs)
    ticks = max(1.5 * cells + longest_answer + 2, min(candidate.passes * cells + 5, _MOST_TICKS))
    return Trainer(SETTINGS, Layout(candidate.machine, symbols, 1), 4 * math.ceil(ticks / 4))


def train(plan: Plan, trainer: Trainer, pairs: Sequence[Pair]) -> Trained:
    episodes = [Episode([*items, PADDING], answer, 0, trainer.ticks) for items, answer in pairs]
    table = pack(episodes, cells=8, answer=8).take(np.arange(LESSON_SIZE) % len(pairs))
    lengths = np.unique(table.length)
    first = lengths[math.ceil(plan.first_lengths * len(lengths)) - 1]
    return jax.device_get(_train(trainer, _fresh(plan, trainer), table, first))


@lru_cache(maxsize=16)
def _blank(trainer: Trainer) -> Training:
    shapes = jax.eval_shape(trainer.init, jax.random.key(0))
    blank = jax.tree.map(lambda leaf: np.zeros(leaf.shape, leaf.dtype), shapes)
    codes = {name: hadamard_codes(*code.shape[::-1]) for name, code in blank.codes.items()}
    return blank._replace(codes=codes)


def _fresh(plan: Plan, trainer: Trainer) -> Training:
    """Drawn with NumPy, since compiling JAX's generator takes longer than several attempts."""
    candidate, blank, rng = plan.candidate, _blank(trainer), np.random.default_rng(plan.seed)
    pathways = [pathway for gate in candidate.machine.gates for pathway in gate.pathways]
    silence = np.array([p.target == OUTPUT and p.load == PADDING and not p.halts for p in pathways])
    bound = SETTINGS.hidden**-0.5
    drawn = jax.tree.map(
        lambda leaf: np.float32(rng.uniform(-bound, bound, leaf.shape)), blank.controller
    )
    controller = eqx.tree_at(
        lambda c: (c.input_weight, c.readout_weight, c.readout_bias),
        drawn,
        (
            drawn.input_weight * _INPUT_GAIN,
            drawn.readout_weight * _READOUT_GAIN,
            drawn.readout_bias + silence,
        ),
    )
    # Scaled to unit length, a pattern weighs as much as a blank or a comparison.
    pattern_gain = len(blank.codes[STATE]) ** -0.5
    gains = [
        candidate.sees(sense, output=plan.sees_output)
        * (pattern_gain if sense.kind == "pattern" else 1)
        for sense in candidate.machine.senses
    ]
    schedule = (np.int32(plan.epochs), np.float32(plan.entropy))
    variation: Any = (
        np.array(gains, np.float32),
        _action_mask(candidate, trainer.layout),
        *schedule,
    )
    seed: Any = rng.integers(2**32, size=2, dtype=np.uint32)
    return blank._replace(controller=controller, seed=seed, variation=Variation(*variation))


def _action_mask(
    candidate: CandidateMachine, layout: Layout
) -> Float[np.ndarray, "readouts features"]:
    """The features start with the state and whether the input is blank, and end with a 1."""
    pathways = [pathway for gate in candidate.machine.gates for pathway in gate.pathways]
    features = sum(map(layout.readings, candidate.machine.senses)) + 1
    action_mask = np.zeros((len(pathways), features), np.float32)
    for row, pathway in zip(action_mask, pathways, strict=True):
        row[:CONTROLLER_STATES] = [
            candidate.waits(pathway, state) for state in range(CONTROLLER_STATES)
        ]
        row[CONTROLLER_STATES + 1] = 1  # the input is not blank
        row[-1] = 0 if candidate.allows(pathway) else 2
    return action_mask


def _curriculum(
    table: Episodes, longest: Int[Array, ""], right: Bool[Array, " examples"]
) -> Float[Array, " examples"]:
    """Cumulative weights: half spread evenly over the lengths so far, half on what is wrong."""
    same_length = (table.length[:, None] == table.length[None]).sum(axis=1)
    even = (table.length <= longest) / same_length
    wrong = even * ~right
    weights = even / even.sum() + wrong / jnp.maximum(wrong.sum(), 1e-9)
    return jnp.cumsum(weights) / weights.sum()


@partial(jax.jit, static_argnums=0)
def _train(trainer: Trainer, training: Training, table: Episodes, first: Array) -> Trained:
    assert training.variation is not None
    epochs = training.variation.epochs

    def check(training: Training) -> Trained:
        rollout = play(trainer, training, table, None)
        marks = trainer.mark(rollout, table)
        return Trained(training, marks.success, marks.running, rollout.features, rollout.choices)

    def go_on(carry: tuple[Trained, Array]) -> Array:
        return ~carry[0].right.all() & (carry[0].training.epoch < epochs)

    def stretch(carry: tuple[Trained, Array]) -> tuple[Trained, Array]:
        trained, longest = carry
        cumulative = _curriculum(table, longest, trained.right)

        def draw(uniform: Array) -> Episodes:
            return table.take((uniform[:, None] >= cumulative[None, :-1]).sum(axis=1))

        trained = check(trainer.train(trained.training, draw, jnp.int32(_EPOCHS_BETWEEN_CHECKS))[0])
        shortest_wrong = jnp.where(trained.right, table.length.max(), table.length).min()
        return trained, jnp.maximum(longest, shortest_wrong)

    blank = jax.tree.map(jnp.zeros_like, jax.eval_shape(check, training))
    return jax.lax.while_loop(go_on, stretch, (blank._replace(training=training), first))[0]
