"""How often, and how fast, `induce` finds a program that is right at length 1,000.

    python benchmarks/induction.py [--trials N] [--workers N] [RULE ...]

Prints a JSON line for each rule. The rules below are not built in: the search gets 200 examples
of each, and nothing else.
"""

import argparse
import itertools
import json
import random
import tempfile
from collections.abc import Callable

import neurotape
from neurotape.nvm.programs.execution import answers
from neurotape.nvm.programs.tasks import RULES, Copy

FIRST_SEED, LENGTH, SYMBOLS = 1, 1000, 6

OTHER_RULES: dict[str, Callable[[list[int]], list[int]]] = {
    "second-last": lambda x: x[-2:-1],
    "drop-two": lambda x: x[2:],
    "reverse-doubled": lambda x: [s for s in x[::-1] for _ in range(2)],
    "keep-repeats": lambda x: [b for a, b in itertools.pairwise(x) if a == b],
    "back-to-3": lambda x: list(itertools.takewhile(lambda s: s != 3, x[::-1])),
    "rises": lambda x: [b for a, b in itertools.pairwise(x) if b > a],
    "append-max": lambda x: x + sorted(x)[-1:],
    "replace-2": lambda x: [7 if s == 2 else s for s in x],
}


def measure(name: str, trials: int, workers: int | None) -> dict[str, object]:
    own = {} if name in RULES else {"symbols": SYMBOLS}
    with tempfile.TemporaryDirectory() as out:
        run = neurotape.induce(
            OTHER_RULES.get(name, name),
            out=out,
            seed=FIRST_SEED,
            trials=trials,
            workers=workers,
            quiet=True,
            **own,
        )
        lists, rng = run.task.rule or Copy(SYMBOLS), random.Random(0)
        rule = OTHER_RULES.get(name, lists.answer)
        inputs = [lists.random_input(n, rng) for n in [LENGTH] * 10 + list(range(3, 16)) * 20]
        inputs += lists.regular_inputs(LENGTH)

        def encode(items: list[int]) -> list[int]:
            return items if run.task.rule else run.encode(items)

        def right(seed: int, some: list[list[int]], engine: str) -> bool:
            got = answers(run.program_of(seed), [encode(x) for x in some], engine)
            return got == [list(encode(rule(x))) for x in some]

        results = run.summary()["trials"]
        # A built-in rule's own checks reach length 1,000 already.
        solved = [
            trial["seed"]
            for trial in results
            if trial["solved"] and (name in RULES or right(trial["seed"], inputs, "symbolic"))
        ]
        return {
            "rule": name,
            "trials": trials,
            "claimed": sum(trial["solved"] for trial in results),
            "right": len(solved),
            "neural": bool(solved) and right(solved[0], inputs[:1], "neural"),
            **{key: [trial[key] for trial in results] for key in ("seconds", "attempts", "rules")},
        }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rules", nargs="*", default=[*RULES, *OTHER_RULES])
    parser.add_argument("--trials", type=int, default=10)
    parser.add_argument("--workers", type=int)
    chosen = parser.parse_args()
    for rule_name in chosen.rules:
        print(json.dumps(measure(rule_name, chosen.trials, chosen.workers)), flush=True)
