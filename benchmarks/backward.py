"""Times each hand-written backward pass beside plain `jax.lax.scan` and autodiff.

    taskset -c 0 python benchmarks/backward.py [PASS ...]

Each row is one whole training update at a preset's sizes, compiled twice: as it is, and with that
one pass replaced. The two take turns, and are timed by the process's CPU time, so a busy machine
matters little. The ratio is the median of the rounds' ratios.
"""

import statistics
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any
from unittest.mock import patch

import jax
import numpy as np

from neurotape import api
from neurotape.memory import links
from neurotape.nn import unroll
from neurotape.nvm import controller
from neurotape.sequences.playing import player

ROUNDS = 15
Update = Callable[[], object]


@contextmanager
def replaced(*pairs: tuple[Any, Any]) -> Iterator[None]:
    """Put plain functions in the place of ours, under every name that they were imported by."""
    modules = [module for name, module in sys.modules.items() if name.startswith("neurotape")]
    with ExitStack() as stack:
        for owner in (*modules, controller.Cell, controller.HiddenLog):
            for name, value in list(vars(owner).items()):
                for ours, plain in pairs:
                    if value is ours:
                        stack.enter_context(patch.object(owner, name, plain))
        yield


def scan(step: Any, model: Any, start: Any, constants: Any, inputs: Any, **_: Any) -> Any:
    return jax.lax.scan(lambda state, x: step(model, state, x), start, (constants, inputs))[1]


def tapped(*arguments: Any, unroll: Any = unroll.unroll) -> Any:
    return unroll(*arguments, length=len(jax.tree.leaves(arguments[3])[0]))


def replay_by_autodiff(cell: Any, features: Any, _: Any, d_readouts: Any) -> Any:
    return jax.vjp(lambda cell: cell.replay(features)[1], cell)[1](d_readouts.swapaxes(0, 1))[0]


def learner_of(model: str, task: str, preset: str) -> Any:
    return api.build_learner(api.plan(model, task, preset, [0], {})[0])


def sequence_update(model: str, task: str, preset: str) -> Update:
    """On the last lesson's longest episodes."""
    learner = learner_of(model, task, preset)
    training, lesson = learner.init(jax.random.key(0)).training, learner.lessons[-1]
    batch = learner.task.batch(
        np.random.default_rng(0),
        lesson.at(length=lesson.length[1]),
        learner.settings.batch,
        player(training.cell, learner.settings.rows),
    )
    return lambda: learner.trainer.update(training, batch)


def nvm_epochs(model: str, task: str, preset: str) -> Update:
    learner = learner_of(model, task, preset)
    state = learner.init(jax.random.key(0))
    return lambda: learner.advance(state)


def agent_update(model: str, task: str, preset: str) -> Update:
    learner, seed = learner_of(model, task, preset), np.array([1, 2], np.uint32)
    state = learner.init(jax.random.key(0))
    _, window = learner.collector.collect(state.training.agent, state.rollout, seed, 1.0)
    return lambda: learner.trainer.learn(state.training, window, seed)


AGENTS = [
    (agent_update, model, "gym:CartPole-v1", "default") for model in ("rl-lstm", "rl-dnc", "merlin")
]
SEQUENCES = [
    (sequence_update, "lstm", "copy", "default"),
    (sequence_update, "ntm", "copy", "default"),
    (sequence_update, "dnc", "copy", "default"),
    (sequence_update, "dnc", "traversal", "default"),
    (sequence_update, "dnc", "copy", "paper"),
]
NVM = [(nvm_epochs, "nvm", "reverse", preset) for preset in ("default", "paper")]
PASSES: dict[str, tuple[list[tuple[Any, Any]], list[tuple[Any, ...]]]] = {
    "unroll": ([(unroll.unroll, scan)], SEQUENCES),
    # Agents use the plain scan, so here the columns are the other way round.
    "agents": ([(unroll.unroll, tapped)], AGENTS),
    "links": ([(links.update_and_follow, links.update_and_follow.fun)], SEQUENCES[2:]),
    "nvm": (
        [
            (controller.Cell.backpropagate, replay_by_autodiff),
            (controller.HiddenLog.write, lambda log, *_: log),
        ],
        NVM,
    ),
}


def seconds(update: Update) -> float:
    started = time.process_time()
    jax.block_until_ready(update())
    return time.process_time() - started


def compiled(make: Callable[..., Update], *case: str) -> Update:
    update = make(*case)
    seconds(update)
    return update


def main() -> None:
    print(f"{jax.default_backend()}, JAX {jax.__version__}")
    print(f"{'pass':9} {'update':32} ours, ms  other, ms ratio")
    unchanged = cache(compiled)
    for name in sys.argv[1:] or PASSES:
        pairs, cases = PASSES[name]
        for case in cases:
            contenders = [unchanged(*case)]
            with replaced(*pairs):
                contenders.append(compiled(*case))
            rounds = [list(map(seconds, contenders)) for _ in range(ROUNDS)]
            ours, plain = 1e3 * np.median(rounds, axis=0)
            gain = statistics.median(plain / ours for ours, plain in rounds)
            print(
                f"{name:9} {' '.join(case[1:]):32} {ours:8.1f} {plain:10.1f} {gain:5.2f}",
                flush=True,
            )


if __name__ == "__main__":
    main()
