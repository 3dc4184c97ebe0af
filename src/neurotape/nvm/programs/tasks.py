"""Built-in rules that are defined at any length. The search sees only their examples."""

import itertools
import random
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar, final

from neurotape.data.alphabet import Alphabet
from neurotape.data.notation import Notation

Items = Sequence[int]
ZERO, ONE, PLUS = 1, 2, 3  # the numbers of the symbols "0", "1" and "+"


@dataclass(frozen=True)
class Rule(ABC):
    """To add a rule, subclass this and list it in `RULES`. Its docstring describes it to users."""

    symbols: int

    usual_symbols: ClassVar[int] = 9
    notation: ClassVar[Notation] = "words"

    @property
    def alphabet(self) -> Alphabet:
        return Alphabet.numbered(self.symbols)

    @abstractmethod
    def answer(self, items: Items) -> Items: ...

    def accepts(self, items: Items) -> bool:
        return True

    def takes(self, symbols: Sequence[str]) -> bool:
        """Whether a user's input has the right form. Symbols that it lacks do not count."""
        known = self.alphabet.symbols
        return self.accepts([known.index(s) + 1 if s in known else 0 for s in symbols])

    def random_input(self, length: int, rng: random.Random) -> Items:
        return rng.choices(range(1, self.symbols + 1), k=length)

    def regular_inputs(self, length: int) -> Iterator[Items]:
        """Constant, periodic, sorted and almost constant lists, on which learned rules slip."""
        values = range(1, self.symbols + 1)
        for value in values:
            yield [value] * length
        ends = dict.fromkeys([1, (self.symbols + 1) // 2, self.symbols])
        for a, b in itertools.permutations(ends, 2):
            yield [(a, b)[index % 2] for index in range(length)]
            yield [a] * (length // 2) + [b] * (length - length // 2)
            for place in (0, length // 2, length - 1):
                yield [b if index == place else a for index in range(length)]
        cycle = [values[index % self.symbols] for index in range(length)]
        yield from (cycle, cycle[::-1], sorted(cycle), sorted(cycle, reverse=True))


@final
class Copy(Rule):
    """The list itself."""

    def answer(self, items: Items) -> Items:
        return items


@final
class Reverse(Rule):
    """The list backwards."""

    def answer(self, items: Items) -> Items:
        return items[::-1]


@final
class Filter(Rule):
    """The symbols above 4, in their order."""

    def answer(self, items: Items) -> Items:
        return [item for item in items if item > 4]


@final
class Max(Rule):
    """The largest symbol."""

    def answer(self, items: Items) -> Items:
        return sorted(items)[-1:]


@final
class RunningMax(Rule):
    """At each place, the largest symbol so far."""

    def answer(self, items: Items) -> Items:
        return list(itertools.accumulate(items, max))


@final
class Dedupe(Rule):
    """The list without adjacent repeats."""

    def answer(self, items: Items) -> Items:
        return [item for item, _ in itertools.groupby(items)]


@final
class Double(Rule):
    """Each symbol twice."""

    def answer(self, items: Items) -> Items:
        return [item for item in items for _ in range(2)]


@final
class Rotate(Rule):
    """The first symbol moved to the end."""

    def answer(self, items: Items) -> Items:
        return [*items[1:], *items[:1]]


@final
class Twice(Rule):
    """The list twice over."""

    def answer(self, items: Items) -> Items:
        return [*items, *items]


@final
class Sort(Rule):
    """The list in ascending order."""

    usual_symbols = 4

    def answer(self, items: Items) -> Items:
        return sorted(items)


def _add(*numbers: Items) -> Items:
    """The sum, as wide as the widest number, and one bit wider if it carries out."""
    total = sum(int("0" + "".join(str(bit - ZERO) for bit in bits[::-1]), 2) for bits in numbers)
    width = max(total.bit_length(), *map(len, numbers))
    return [ZERO + (total >> place & 1) for place in range(width)]


class Binary(Rule):
    usual_symbols = 2
    notation = "spaced characters"

    @property
    def alphabet(self) -> Alphabet:
        return Alphabet(("0", "1"))


@final
class Increment(Binary):
    """A binary number plus one, least significant bit first."""

    def answer(self, items: Items) -> Items:
        return _add(items, [ONE])


@final
class Add(Binary):
    """The sum of two binary numbers, written a + b, least significant bit first."""

    @property
    def alphabet(self) -> Alphabet:
        return Alphabet(("0", "1", "+"))

    def answer(self, items: Items) -> Items:
        place = items.index(PLUS)
        return _add(items[:place], items[place + 1 :])

    def accepts(self, items: Items) -> bool:
        return items.count(PLUS) == 1 and PLUS not in (items[0], items[-1])

    def random_input(self, length: int, rng: random.Random) -> Items:
        bits = list(super().random_input(max(length, 3), rng))
        bits[rng.randrange(1, len(bits) - 1)] = PLUS
        return bits

    def regular_inputs(self, length: int) -> Iterator[Items]:
        for bits, place in itertools.product(
            super().regular_inputs(length), (1, length // 2, length - 2)
        ):
            yield [*bits[:place], PLUS, *bits[place + 1 :]]


RULES: dict[str, type[Rule]] = {
    "copy": Copy,
    "reverse": Reverse,
    "filter": Filter,
    "max": Max,
    "running-max": RunningMax,
    "dedupe": Dedupe,
    "double": Double,
    "rotate": Rotate,
    "twice": Twice,
    "increment": Increment,
    "sort": Sort,
    "add": Add,
}
