"""Checks a program, and says exactly what was checked."""

import itertools
import random
from collections.abc import Sequence
from typing import NamedTuple

from neurotape.nvm.programs.execution import answers
from neurotape.nvm.programs.ladder import Pair
from neurotape.nvm.programs.program import Program
from neurotape.nvm.programs.tasks import Items, Rule

LONGEST_CHECK = 1000
_MOST_EXHAUSTIVE = 20_000
_RANDOM_INPUTS = 60
_SELECTING = 200


class Suite(NamedTuple):
    description: str
    pairs: Sequence[Pair]
    engine: str = "symbolic"


class Mistake(NamedTuple):
    input: Items
    wanted: Items
    got: Items | None  # None if the program did not halt


def mistakes(program: Program, suite: Suite) -> list[Mistake]:
    got = answers(program, [items for items, _ in suite.pairs], suite.engine)
    found = (Mistake(*pair, answer) for pair, answer in zip(suite.pairs, got, strict=True))
    return [mistake for mistake in found if mistake.got != list(mistake.wanted)]


def _answered(rule: Rule, inputs: Sequence[Items]) -> list[Pair]:
    return [(list(items), list(rule.answer(items))) for items in inputs if rule.accepts(items)]


def _every_input(rule: Rule, most: int, longest: int) -> list[Items]:
    """All lists up to the greatest length that keeps them within `most`."""
    values = range(1, rule.alphabet.size)
    every: list[Items] = [[]]
    for length in range(1, longest + 1):
        if len(values) ** length + len(every) > most:
            break
        every += map(list, itertools.product(values, repeat=length))
    return every


def examples(rule: Rule, count: int, length: int, seed: int) -> tuple[list[Pair], list[Pair]]:
    """Short examples to train on, and others, most of them longer, by which to select a program."""
    rng = random.Random(f"examples {seed}")
    short = [[], *(rule.random_input(rng.randint(1, length), rng) for _ in range(count - 1))]
    longer = [
        rule.random_input(rng.randint(length + 1, 3 * length), rng) for _ in range(_SELECTING)
    ]
    longer += [*rule.regular_inputs(3 * length), *_every_input(rule, _SELECTING, length)]
    distinct = dict.fromkeys(map(tuple, short))
    return _answered(rule, [list(items) for items in distinct]), _answered(rule, longer)


def suites(rule: Rule, seed: int, longest: int = LONGEST_CHECK) -> list[Suite]:
    """Fresh inputs, which play no part in the search."""
    rng, every = random.Random(f"checks {seed}"), _every_input(rule, _MOST_EXHAUSTIVE, longest)
    lengths = [longest] * 20 + [
        rng.randint(longest // 2 + 1, longest) for _ in range(_RANDOM_INPUTS - 20)
    ]
    randoms = [rule.random_input(length, rng) for length in lengths]
    regular = [
        x for length in (longest - 1, longest) if length > 2 for x in rule.regular_inputs(length)
    ]
    return [
        Suite(f"every input up to length {len(every[-1])}", _answered(rule, every)),
        Suite(f"random inputs up to length {longest:,}", _answered(rule, randoms)),
        Suite(f"regular inputs up to length {longest:,}", _answered(rule, regular)),
    ]
