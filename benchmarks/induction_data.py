"""`induce`, with its defaults, on three public data sets. Each is read from a clone of its own.

    python benchmarks/induction_data.py words PATH/conll2017 [LANGUAGE:TAG:EXAMPLES ...]
    python benchmarks/induction_data.py strings PATH/benchmarks [NAME ...]
    python benchmarks/induction_data.py lists PATH/list_function_250 [odd | even | NUMBER ...]

Prints a JSON line for each task, and then the totals. Every score is on inputs that the search
never saw.
"""

import argparse
import csv
import json
import random
import re
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from list_functions import fresh_examples

import neurotape

Pairs = list[tuple[str, str]]
WORDS = ["english:V;3;SG;PRS:300", "english:V;PST:300", "turkish:N;NOM;PL:100"]
STRING_EXAMPLES = 20


class Task(NamedTuple):
    name: str
    examples: Pairs
    tests: Pairs


def words(root: Path, names: list[str], seed: int) -> Iterator[Task]:
    """Lemmas with one tag, from the large training set, the development set and the test set."""
    for name in names or WORDS:
        language, tag, count = name.split(":")
        files = [f"all/task1/{language}-train-high", f"all/task1/{language}-dev"]
        files.append(f"answers/task1/{language}-uncovered-test")
        lines = (line for file in files for line in (root / file).read_text("utf-8").splitlines())
        rows = (line.split("\t") for line in lines)
        pairs = list({lemma: form for lemma, form, own in rows if own == tag}.items())
        random.Random(seed).shuffle(pairs)
        yield Task(name, pairs[: int(count)], pairs[int(count) :])


def strings(root: Path, names: list[str], seed: int) -> Iterator[Task]:
    """A task with few different examples keeps a third of them for testing."""
    for path in sorted(root.glob("comp/2018/PBE_Strings_Track/*-long.sl")):
        found = re.findall(r'\(constraint \(= \(f "([^"]*)"\) "([^"]*)"\)\)', path.read_text())
        pairs, name = list(dict.fromkeys(found)), path.stem.removesuffix("-long")
        random.Random(seed).shuffle(pairs)
        count = min(STRING_EXAMPLES, 2 * len(pairs) // 3)
        if pairs and name in (names or [name]):
            yield Task(name, pairs[:count], pairs[count:])


def lists(root: Path, names: list[str], seed: int) -> Iterator[Task]:
    halves = {"odd": range(1, 101, 2), "even": range(2, 101, 2)}
    for number in (n for name in names or ["even"] for n in halves.get(name) or [int(name)]):
        record = json.loads((root / "json" / f"c{number:03}_1.json").read_text())
        examples = [(own["i"], own["o"]) for own in record["data"]]
        tests = fresh_examples(record["program"], examples, 10 if number <= 80 else 100, seed)
        yield Task(
            record["id"],
            *([tuple(" ".join(map(str, x)) for x in p) for p in own] for own in (examples, tests)),
        )


def suffix_rule(task: Task) -> float:
    """A baseline: the commonest change of ending among the examples that end most like a word."""
    changes: dict[str, Counter[tuple[int, str]]] = defaultdict(Counter)
    for lemma, form in task.examples:
        stem = max(n for n in range(len(lemma) + 1) if lemma[:n] == form[:n])
        for start in range(stem + 1):
            changes[lemma[start:]][len(lemma) - stem, form[stem:]] += 1

    def inflected(lemma: str) -> str:
        endings = (lemma[start:] for start in range(len(lemma) + 1))
        votes = next((changes[own] for own in endings if own in changes), Counter({(0, ""): 1}))
        dropped, added = votes.most_common(1)[0][0]
        return lemma[: len(lemma) - dropped] + added

    return round(sum(inflected(lemma) == form for lemma, form in task.tests) / len(task.tests), 3)


def measure(task: Task, seed: int) -> dict[str, object]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "examples.csv")
        with path.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([("input", "output"), *task.examples])
        started = time.monotonic()
        run = neurotape.induce(path, out=Path(folder, "run"), seed=seed, quiet=True)
        seconds, (trial,) = time.monotonic() - started, run.summary()["trials"]
        counts = {"right": 0, "wrong": 0, "unanswered": len(task.tests)}
        if run.solved:
            scores = run.evaluate(task.tests)
            counts = {name: scores[name] for name in counts}
    found = {name: trial[name] for name in ("verdict", "method", "rules")}
    score = round(counts["right"] / len(task.tests), 3)
    return {"task": task.name, "score": score, **counts, **found, "seconds": round(seconds, 1)}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", choices=["words", "strings", "lists"])
    parser.add_argument("root", type=Path)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--seed", type=int, default=1)
    chosen, rows = parser.parse_args(), []
    read = {"words": words, "strings": strings, "lists": lists}[chosen.data]
    for each in read(chosen.root, chosen.names, chosen.seed):
        rows.append(measure(each, chosen.seed))
        rows[-1] |= {"suffix_rule": suffix_rule(each)} if read is words else {}
        print(json.dumps(rows[-1]), flush=True)
    totals = {name: sum(row[name] for row in rows) for name in ("right", "wrong", "unanswered")}
    entirely = sum(not row["wrong"] and not row["unanswered"] for row in rows)
    share = round(totals["wrong"] / max(totals["right"] + totals["wrong"], 1), 4)
    summary = {"tasks": len(rows), "entirely_right": entirely, "wrong_share_of_answers": share}
    print(json.dumps(summary | totals))
