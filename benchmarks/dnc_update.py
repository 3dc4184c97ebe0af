"""Times one update of a DNC beside PyPI's `dnc` 1.1.0, and at ten times the length and the rows.

    pip install torch && pip install --no-deps dnc==1.1.0
    python benchmarks/dnc_update.py

Run it on a quiet machine. The contenders take turns, so that they meet the same noise. An update is
the forward pass, the backward pass and a step of Adam, with the paper's equations and dense links.
"""

import os
import statistics
import time
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import jax
import numpy as np
from epoch import peak_megabytes

from neurotape.runs.workers import open_workers
from neurotape.sequences.learner import SequenceLearner
from neurotape.sequences.settings import Settings
from neurotape.sequences.tasks.bits import Copy
from neurotape.sequences.tasks.task import Batch

EPISODES, ROUNDS = 16, 15


class Size(NamedTuple):
    rows: int
    width: int
    read_heads: int
    units: int
    steps: int = 42


def batch_of(size: Size) -> Batch:
    bits = np.random.default_rng(0).integers(2, size=(size.steps // 2, EPISODES, Copy.inputs))
    return Batch.asking(bits, bits[..., : Copy.outputs])


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


@cache
def our_update(size: Size) -> Callable[[], object]:
    sizes = {name: value for name, value in size._asdict().items() if name != "steps"}
    settings = Settings(**sizes, batch=EPISODES, optimizer="adam")
    learner, batch = SequenceLearner("dnc", Copy(), settings), batch_of(size)
    training = learner.init(jax.random.key(0)).training
    return lambda: jax.block_until_ready(learner.trainer.update(training, batch))


def our_seconds(size: Size) -> float:
    """Runs in a worker, as a lone trial does."""
    return seconds(our_update(size))


def peer_update(size: Size) -> Callable[[], None]:
    import torch
    from dnc import DNC

    model = DNC(
        input_size=Copy.inputs,
        hidden_size=size.units,
        num_hidden_layers=1,
        nr_cells=size.rows,
        cell_size=size.width,
        read_heads=size.read_heads,
    )
    optimizer = torch.optim.Adam(model.parameters(), 1e-4)
    inputs, targets = (torch.tensor(part).swapaxes(0, 1) for part in batch_of(size)[:2])

    def update() -> None:
        optimizer.zero_grad()
        outputs = model(inputs, (None, None, None), reset_experience=True)[0][..., : Copy.outputs]
        torch.nn.functional.binary_cross_entropy_with_logits(outputs, targets).backward()
        optimizer.step()

    return update


def alone(size: Size) -> str:
    with open_workers(jobs=1) as workers:
        times = [workers.executor.submit(our_seconds, size).result() for _ in range(2)]
        megabytes = workers.executor.submit(peak_megabytes).result()
    return f"{size}: {1e3 * times[-1]:.0f} ms, {megabytes:.0f} MB"


def beside_peer(size: Size) -> str:
    """The peer is given whichever number of threads suits it best."""
    import torch

    peer, ours = peer_update(size), []
    theirs: dict[int, list[float]] = {1: [], os.cpu_count() or 1: []}
    with open_workers(jobs=1) as workers:
        for _ in range(ROUNDS + 1):
            ours.append(workers.executor.submit(our_seconds, size).result())
            for threads, times in theirs.items():
                torch.set_num_threads(threads)
                times.append(seconds(peer))
            time.sleep(0.2)  # until the peer's threads stop spinning
    own = statistics.median(ours[1:])
    other = min(statistics.median(times[1:]) for times in theirs.values())
    return f"{size}: {1e3 * own:.1f} ms; the peer {1e3 * other:.0f} ms; ratio {other / own:.1f}"


def main() -> None:
    print(f"{os.cpu_count()} cores, {jax.default_backend()}, JAX {jax.__version__}")
    sizes = Size(32, 16, 1, 64), Size(128, 32, 4, 128)
    # These come first, since a worker's peak memory would count PyTorch in this process.
    for size in sizes:
        for own in (size, size._replace(steps=10 * size.steps), size._replace(rows=10 * size.rows)):
            print(alone(own), flush=True)
    for size in sizes:
        print(beside_peer(size), flush=True)


if __name__ == "__main__":
    # Imported by name, so that the worker keeps this module's compiled learners between calls.
    import dnc_update

    dnc_update.main()
