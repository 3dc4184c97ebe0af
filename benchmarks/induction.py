"""How often, and how fast, `induce` finds a program that is right at length 1,000.

    python benchmarks/induction.py [--trials N] [--beside OTHER/src] [RULE ...]

Prints a JSON line for each rule. The rules below are not built in: the search gets 200 examples
of each, and nothing else. Each trial is a new process, timed from its first import of neurotape
until `induce` returns. With `--beside`, the source of another version takes turns with this one.
"""

import argparse
import itertools
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from statistics import median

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


def trial(name: str, seed: int, *, neural: bool) -> dict[str, object]:
    started = time.monotonic()
    import neurotape
    from neurotape.nvm.programs.tasks import RULES, Copy

    task = OTHER_RULES.get(name, name)
    with tempfile.TemporaryDirectory() as out:
        own = {} if name in RULES else {"symbols": SYMBOLS}
        run = neurotape.induce(task, out=out, seed=seed, quiet=True, **own)
        seconds, (result,) = time.monotonic() - started, run.summary()["trials"]
        lists = RULES[name](RULES[name].usual_symbols) if name in RULES else Copy(SYMBOLS)
        rng, rule = random.Random(0), OTHER_RULES.get(name, lists.answer)
        inputs = [lists.random_input(n, rng) for n in [LENGTH] * 10 + list(range(3, 16)) * 20]
        inputs += filter(lists.accepts, lists.regular_inputs(LENGTH))
        words = lists.alphabet.decode if name in RULES else lambda items: list(map(str, items))

        def right(some: list[list[int]], engine: str) -> bool:
            wanted = [words(rule(items)) for items in some]
            return run.solved and list(run.answers(map(words, some), engine=engine)) == wanted

        return {
            "right": right(inputs, "symbolic") and (not neural or right(inputs[:1], "neural")),
            "seconds": round(seconds, 2),
            "method": result.get("method"),
            "rules": result["rules"],
        }


def in_new_process(name: str, seed: int, source: str | None = None) -> dict[str, object]:
    neural = seed == FIRST_SEED and source is None
    code = (
        f"import induction, json; print(json.dumps(induction.trial({name!r}, {seed}, {neural=})))"
    )
    paths = os.pathsep.join(filter(None, [source, sys.path[0]]))
    environment = os.environ | {"PYTHONPATH": paths}
    return json.loads(subprocess.check_output([sys.executable, "-c", code], env=environment))


if __name__ == "__main__":
    from neurotape.nvm.programs.tasks import RULES

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rules", nargs="*", default=[*RULES, *OTHER_RULES])
    parser.add_argument("--trials", type=int, default=10)
    parser.add_argument("--beside")
    chosen, ratios = parser.parse_args(), []
    for rule_name in chosen.rules:
        ours, theirs = [], []
        for each in range(FIRST_SEED, FIRST_SEED + chosen.trials):
            ours.append(in_new_process(rule_name, each))
            theirs += [in_new_process(rule_name, each, chosen.beside)] if chosen.beside else []
        row = {"rule": rule_name} | {key: [own[key] for own in ours] for key in ours[0]}
        if theirs:
            row["beside"] = [own["seconds"] for own in theirs]
            ratios.append(median(row["seconds"]) / median(row["beside"]))
        print(json.dumps(row), flush=True)
    if ratios:
        print(json.dumps({"median_ratio": round(median(ratios), 3)}))
