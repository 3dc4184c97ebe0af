"""Times an induced program at growing lengths: the time per tick should stay level.

python benchmarks/program_length.py [RUN]
"""

import random
import sys
import timeit
from functools import partial

import neurotape
from neurotape.nvm.programs.execution import execute, load_inputs


def main(path: str = "results/induce-reverse") -> None:
    run = neurotape.load(path)
    rng, first = random.Random(0), None
    print("  length      ticks        ms  µs per tick  ratio to the first")
    for length in (1000, 10_000, 100_000):
        episodes = load_inputs([run.task.rule.random_input(length, rng)], batch=1)
        work = partial(execute, run.program, episodes)
        ticks = int(work().steps.running.sum())
        seconds = min(timeit.repeat(work, number=1, repeat=5))
        first = first or seconds / ticks
        print(
            f"{length:8} {ticks:10} {1e3 * seconds:9.1f} {1e6 * seconds / ticks:12.2f} "
            f"{seconds / ticks / first:19.2f}"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
