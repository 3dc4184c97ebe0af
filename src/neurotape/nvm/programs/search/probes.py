"""Inputs with no known answer, on which programs that fit the examples may still differ."""

import random
from collections.abc import Sequence
from typing import NamedTuple

from neurotape.data.examples import Symbols
from neurotape.data.symbols import integer, kind_of

_FAMILIAR, _STRANGE = 60, 40
_SOURCES = 500


class Probes(NamedTuple):
    familiar: list[Symbols]  # of the examples' shape and lengths
    strange: list[Symbols]  # shorter, longer, or with separators moved

    @property
    def every(self) -> list[Symbols]:
        return self.familiar + self.strange


def probes_for(inputs: Sequence[Symbols], seed: int) -> Probes:
    rng = random.Random(f"probes {seed}")
    sources = rng.sample(list(inputs), min(len(inputs), _SOURCES))
    lengths = range(min(map(len, inputs)), max(map(len, inputs)) + 1)
    by_shape: dict[Symbols, list[Symbols]] = {}
    alike: dict[str, list[str]] = {}
    for items in sources:
        by_shape.setdefault(_separators(items), []).append(items)
        for symbol in items:
            alike.setdefault(kind_of(symbol), []).append(symbol)

    def familiar() -> Symbols:
        first = rng.choice(sources)
        second = rng.choice(by_shape[_separators(first)])
        fields = (_crossed(a, b, rng) for a, b in zip(_fields(first), _fields(second), strict=True))
        items, rate = [symbol for field in fields for symbol in field], rng.choice([0, 0.3, 1])
        for cell, symbol in enumerate(items):
            if not separates(symbol) and rng.random() < rate:
                items[cell] = rng.choice(alike[kind_of(symbol)])
        return tuple(items)

    def strange(number: int) -> Symbols:
        first, second = familiar(), familiar()
        cut, other = rng.randint(0, len(first)), rng.randint(0, len(second))
        return [
            first[: number // 5],
            first[:cut] + second[other:],
            first + second,
            tuple(rng.sample(first, len(first))),
            tuple(_nudged(symbol, rng) for symbol in first),
        ][number % 5]

    known = set(inputs)
    near = dict.fromkeys(x for x in (familiar() for _ in range(2 * _FAMILIAR)) if len(x) in lengths)
    far = dict.fromkeys(map(strange, range(_STRANGE)))
    return Probes(
        [x for x in near if x not in known][:_FAMILIAR], [x for x in far if x not in known]
    )


def separates(symbol: str) -> bool:
    return len(symbol) == 1 and not symbol.isalnum()


def _separators(items: Symbols) -> Symbols:
    return tuple(filter(separates, items))


def _fields(items: Symbols) -> list[Symbols]:
    """Each separator, and the runs of other symbols around them."""
    fields: list[Symbols] = [()]
    for symbol in items:
        if separates(symbol):
            fields += [(symbol,), ()]
        else:
            fields[-1] += (symbol,)
    return fields


def _crossed(first: Symbols, second: Symbols, rng: random.Random) -> Symbols:
    """The start of one and the end of the other. A field of fixed width keeps it."""
    share = rng.random()
    return first[: round(share * len(first))] + second[round(share * len(second)) :]


def _nudged(symbol: str, rng: random.Random) -> str:
    number = integer(symbol)
    return symbol if number is None or number < 10 else str(number + rng.choice([-1, 1]))
