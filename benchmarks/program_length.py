"""Times an induced program at growing lengths: the time per symbol should stay level.

python benchmarks/program_length.py [RUN]
"""

import random
import sys
import timeit
from functools import partial

import neurotape


def main(path: str = "results/induce-reverse") -> None:
    run = neurotape.load(path)
    rng, first = random.Random(0), None
    print("  length        ms  µs a symbol  ratio to the first")
    for length in (1000, 10_000, 100_000):
        work = partial(run, run.task.rule.random_input(length, rng))
        seconds = min(timeit.repeat(work, number=1, repeat=5))
        first = first or seconds / length
        print(
            f"{length:8} {1e3 * seconds:9.1f} {1e6 * seconds / length:12.2f} "
            f"{seconds / length / first:19.2f}"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
