"""The study `capacity`: how the programmable machine fails, with random codes, noise or Hebb."""

import itertools
import random
import time
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any

from neurotape.nvm.assembly import generating
from neurotape.nvm.assembly.generating import Case, agree
from neurotape.runs.compilation import prepare_jax
from neurotape.runs.folder import Row
from neurotape.studies.results import Results, RunResults, Sweep

NAME, TRIALS = "capacity", 20

_ABOUT = (
    "A trial runs one program on neurons, and succeeds if it agrees with the symbolic interpreter "
    "after every instruction. The first two figures use random programs of 25 lines that run for "
    "at least 20 instructions. In the last, a program writes two heap cells over and over with "
    "random symbols, and then reads them. The sequencer always has orthogonal codes."
)
_FEWEST_INSTRUCTIONS = 20
_NEURONS = (32, 64, 128, 256, 512, 1024)
_NOISE = (0.0, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
_WRITES = (1, 2, 3, 4)
_CODES = {"orthogonal": None, "random, 512 neurons": 512}

Trial = tuple[Callable[[int], Case], dict[str, Any]]


@cache
def _long_case(seed: int) -> Case:
    rng = random.Random(seed)
    while True:
        outcome = (case := generating.generate(rng)).interpreted()[0]
        if outcome.fault is None and outcome.instructions >= _FEWEST_INSTRUCTIONS:
            return case


def _overwriting(writes: int, seed: int) -> Case:
    lines, rng = [], random.Random(seed)
    for _ in range(writes):
        for name in generating.REGISTERS[:2]:
            lines += [f"mov {name} {rng.choice('abcdefgh')}", f"mem {name}"]
    return Case("\n".join([*lines, "mov r0 null", "rem r0", "rem r1", "exit"]), {}, {})


def _sweeps(quick: bool) -> dict[tuple[str, str], dict[str, dict[float, Trial]]]:
    """By title and axis, then line, then point."""
    neurons, noises, writes = (axis[:: 3 if quick else 1] for axis in (_NEURONS, _NOISE, _WRITES))
    return {
        ("Random codes, as layers shrink", "neurons in a layer"): {
            "random": {n: (_long_case, {"random_neurons": n}) for n in neurons}
        },
        ("Noise", "standard deviation added to each net input"): {
            name: {s: (_long_case, {"random_neurons": n, "noise": s}) for s in noises}
            for name, n in _CODES.items()
        },
        ("Overwriting", "writes to each cell"): {
            f"{rule}, {name}": {
                count: (partial(_overwriting, int(count)), {"random_neurons": n, "rule": rule})
                for count in writes
            }
            for rule, (name, n) in itertools.product(["store-erase", "hebbian"], _CODES.items())
        },
    }


def _trial(seed: int, make: Callable[[int], Case], settings: dict[str, Any]) -> Row:
    started, case = time.monotonic(), make(seed)
    execution, _ = case.executed(seed=seed, **settings)
    score = float(agree(case.interpreted()[0], execution.outcome))
    timing = {"steps": execution.ticks, "seconds": round(time.monotonic() - started, 2)}
    return {"seed": seed, "metric": "agreement with the interpreter", "score": score} | timing


def title(quick: bool) -> str:
    return "The programmable machine's capacity" + " (quick version)" * quick


def measure(seeds: Sequence[int], quick: bool, tell: Callable[[str], None]) -> Results:
    prepare_jax()
    results = Results(title(quick), [], _ABOUT)
    for (heading, axis), lines in _sweeps(quick).items():
        results.sweeps.append(sweep := Sweep(heading, axis, {}, logarithmic=axis.startswith("neu")))
        for line, points in lines.items():
            tell(f"{heading}: {line}")
            for x, (make, settings) in points.items():
                name, trials = f"{heading}: {line}; {x}", [_trial(s, make, settings) for s in seeds]
                results.runs.append(RunResults(name, NAME, settings, trials, [], {}))
                sweep.lines.setdefault(line, []).append((x, name))
    return results
