"""Times a paper-sized Reverse epoch beside its bare recurrent matrix products, in one run.

    python benchmarks/epoch.py [--peer-seconds SECONDS_PER_EPOCH]

Run it on a quiet machine. The contenders take turns, so that they meet the same noise.
"""

import argparse
import os
import resource
import statistics
import sys
import time
from collections.abc import Callable

import jax
import jax.numpy as jnp

from neurotape.nvm.learner import NvmLearner
from neurotape.nvm.problem import from_tasks
from neurotape.nvm.settings import resolve
from neurotape.runs.workers import open_workers

EPISODES, HIDDEN, PRODUCTS, ROUNDS = 5000, 64, 24, 30
Timed = Callable[[], float]


def timed(work: Callable[[], object], repeats: int) -> float:
    started = time.perf_counter()
    jax.block_until_ready(work())
    return (time.perf_counter() - started) / repeats


_contenders: dict[tuple[str, int], Timed] = {}


def epoch_seconds(engine: str, episodes: int) -> float:
    """Runs in a worker, as a lone trial does. A chunk's greedy check counts against its epochs."""
    if (engine, episodes) not in _contenders:
        settings = resolve("reverse", "paper", {"engine": engine, "episodes": episodes})
        learner = NvmLearner(from_tasks("reverse", settings), settings)
        state = learner.init(jax.random.key(0))
        _contenders[engine, episodes] = lambda: timed(lambda: learner.advance(state), learner.chunk)
        _contenders[engine, episodes]()
    return _contenders[engine, episodes]()


def peak_megabytes() -> float:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / (2**20 if sys.platform == "darwin" else 2**10)


@jax.jit
def products(hidden: jax.Array, weights: jax.Array) -> jax.Array:
    return jax.lax.scan(lambda h, _: (h @ weights, None), hidden, length=PRODUCTS)[0]


def measure(engine: str, episodes: int, rounds: int) -> tuple[list[float], list[float], float]:
    hidden = jax.random.normal(jax.random.key(0), (episodes, HIDDEN))
    weights = jax.random.orthogonal(jax.random.key(1), HIDDEN).astype(jnp.float32)

    def bare() -> list[jax.Array]:
        return [products(hidden, weights).block_until_ready() for _ in range(5)]

    bare()
    ours, theirs = [], []
    with open_workers(jobs=1) as workers:
        for _ in range(rounds):
            ours.append(workers.executor.submit(epoch_seconds, engine, episodes).result())
            theirs.append(timed(bare, 5))
        return ours, theirs, workers.executor.submit(peak_megabytes).result()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer-seconds", type=float, help="an epoch of garrettkatz/ghu, here")
    peer = parser.parse_args().peer_seconds
    print(f"{os.cpu_count()} cores, {jax.default_backend()}, JAX {jax.__version__}")
    print("engine    episodes  epoch ms (best)  products ms (best)  ratio (best)  peak MB")
    for engine, episodes, rounds in [
        ("symbolic", EPISODES, ROUNDS),
        ("symbolic", 10 * EPISODES, 5),
        ("neural", EPISODES, 3),
    ]:
        ours, theirs, megabytes = measure(engine, episodes, rounds)
        epoch, bare = statistics.median(ours), statistics.median(theirs)
        print(
            f"{engine:9} {episodes:8} {1e3 * epoch:8.1f} ({1e3 * min(ours):5.1f}) "
            f"{1e3 * bare:11.1f} ({1e3 * min(theirs):5.1f}) "
            f"{epoch / bare:6.2f} ({min(ours) / min(theirs):4.2f}) {megabytes:8.0f}"
            + (f"   {peer / epoch:.0f}x the peer" if peer and episodes == EPISODES else "")
        )


if __name__ == "__main__":
    # Imported by name, so that the worker keeps this module's compiled learners between calls.
    import epoch

    epoch.main()
