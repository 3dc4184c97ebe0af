"""The examples of a built-in rule, and the fresh inputs on which its programs are checked."""

import itertools
import random
from collections.abc import Sequence
from typing import NamedTuple

from neurotape.data.examples import Pair
from neurotape.nvm.programs.tasks import Items, Rule

LONGEST_CHECK = 1000
_MOST_EXHAUSTIVE = 20_000
_RANDOM_INPUTS = 60
_MOST_REGULAR = 120
_SHORTEST = 100


class Suite(NamedTuple):
    description: str
    pairs: Sequence[Pair]


def _answered(rule: Rule, inputs: Sequence[Items]) -> list[Pair]:
    decode = rule.alphabet.decode
    return [(tuple(decode(x)), tuple(decode(rule.answer(x)))) for x in inputs if rule.accepts(x)]


def _every_input(rule: Rule, most: int, longest: int) -> list[Items]:
    """All lists up to the greatest length that keeps them within `most`."""
    values = range(1, rule.alphabet.size)
    every: list[Items] = [[]]
    for length in range(1, longest + 1):
        if len(values) ** length + len(every) > most:
            break
        every += map(list, itertools.product(values, repeat=length))
    return every


def _regular(rule: Rule, lengths: Sequence[int], rng: random.Random) -> list[Items]:
    every = [x for length in lengths if length > 2 for x in rule.regular_inputs(length)]
    return rng.sample(every, min(len(every), _MOST_REGULAR))


def examples(rule: Rule, count: int, length: int, seed: int) -> list[Pair]:
    """So many random inputs, with the very shortest and some regular ones."""
    rng = random.Random(f"examples {seed}")
    inputs = [rule.random_input(rng.randint(1, length), rng) for _ in range(count)]
    inputs += [*_every_input(rule, _SHORTEST, length), *_regular(rule, [length], rng)]
    return list(dict.fromkeys(_answered(rule, inputs)))


def suites(rule: Rule, seed: int, longest: int = LONGEST_CHECK) -> list[Suite]:
    """Fresh inputs, but for the very shortest."""
    rng, every = random.Random(f"checks {seed}"), _every_input(rule, _MOST_EXHAUSTIVE, longest)
    lengths = [longest] * 20 + [
        rng.randint(longest // 2 + 1, longest) for _ in range(_RANDOM_INPUTS - 20)
    ]
    randoms = [rule.random_input(length, rng) for length in lengths]
    regular = _regular(rule, [longest - 1, longest], rng)
    return [
        Suite(f"every input up to length {len(every[-1])}", _answered(rule, every)),
        Suite(f"random inputs up to length {longest:,}", _answered(rule, randoms)),
        Suite(f"regular inputs up to length {longest:,}", _answered(rule, regular)),
    ]
