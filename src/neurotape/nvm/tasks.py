"""The fixed-length list tasks of Katz et al. 2020 and Lin 2020."""

import itertools
import math
import random
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, final

from neurotape.data.examples import MAX_EXAMPLES
from neurotape.errors import UserError
from neurotape.nvm.machine import PADDING, Machine
from neurotape.nvm.machines import register_machine, tape_machine


class Frame(NamedTuple):
    """How an episode is timed."""

    closed: bool  # a padding symbol follows the input
    first_scored: int
    ticks: int


def all_lists(symbols: int, length: int, *, repeats: bool = True) -> Iterable[Sequence[int]]:
    """Every list over 1 to `symbols`, or a fixed random sample if there are too many."""
    values = range(1, symbols + 1)
    if (symbols**length if repeats else math.perm(symbols, length)) <= MAX_EXAMPLES:
        every = itertools.product(values, repeat=length)
        return every if repeats else itertools.permutations(values, length)
    rng, found = random.Random(0), set[tuple[int, ...]]()
    while len(found) < MAX_EXAMPLES:
        found.add(tuple(rng.choices(values, k=length) if repeats else rng.sample(values, length)))
    return sorted(found)


@dataclass(frozen=True)
class NvmTask(ABC):
    """To add a task, subclass this and list it in `TASKS`. Its docstring describes it to users."""

    length: int
    symbols: int
    repeats: bool

    usual: ClassVar[tuple[int, int, bool]]  # the default length, symbols and repeats
    machine: ClassVar[Machine] = register_machine()

    def __post_init__(self) -> None:
        if not self.repeats and self.length > self.symbols:
            raise UserError("too few symbols for inputs without repeats; raise --symbols")

    @abstractmethod
    def answer(self, items: Sequence[int]) -> Sequence[int]: ...

    @abstractmethod
    def frame(self) -> Frame: ...

    def inputs(self) -> Iterable[Sequence[int]]:
        return all_lists(self.symbols, self.length, repeats=self.repeats)


@final
class Swap(NvmTask):
    """Two different symbols, in the other order."""

    usual = (2, 9, False)

    def __post_init__(self) -> None:
        if self.length != 2:
            raise UserError("swap takes two symbols; for other lengths, train reverse")

    def answer(self, items: Sequence[int]) -> Sequence[int]:
        return items[::-1]

    def frame(self) -> Frame:
        return Frame(closed=False, first_scored=1, ticks=3)


@final
class Echo(NvmTask):
    """The one symbol among paddings (typed as 0), once the input has ended."""

    usual = (3, 9, True)

    def inputs(self) -> Iterable[Sequence[int]]:
        for symbol, place in itertools.product(range(1, self.symbols + 1), range(self.length)):
            yield [symbol if index == place else PADDING for index in range(self.length)]

    def answer(self, items: Sequence[int]) -> Sequence[int]:
        return [item for item in items if item != PADDING]

    def frame(self) -> Frame:
        return Frame(closed=False, first_scored=self.length, ticks=2 * self.length)


@final
class Max(NvmTask):
    """The largest symbol."""

    usual = (5, 9, True)

    def answer(self, items: Sequence[int]) -> Sequence[int]:
        return [max(items)]

    def frame(self) -> Frame:
        return Frame(closed=False, first_scored=self.length - 1, ticks=self.length)


@final
class Filter(NvmTask):
    """The symbols above 4, in their order."""

    usual = (5, 9, True)

    def answer(self, items: Sequence[int]) -> Sequence[int]:
        return [item for item in items if item > 4]

    def frame(self) -> Frame:
        return Frame(closed=False, first_scored=0, ticks=self.length)


@final
class Recall(NvmTask):
    """Key, value, key, value, key: the last key's value. Keys are 1 to 5, values 6 to 9."""

    usual = (5, 9, False)
    machine = register_machine(plastic=True)

    def __post_init__(self) -> None:
        if self.length % 2 == 0 or not 3 <= self.length <= self.symbols:
            raise UserError(f"recall needs an odd length from 3 to its {self.symbols} symbols")

    def inputs(self) -> Iterable[Sequence[int]]:
        pairs, values = self.length // 2, self.symbols // 2
        keys = self.symbols - values
        if math.perm(keys, pairs) * values**pairs * pairs > MAX_EXAMPLES:
            raise UserError(f"recall has over {MAX_EXAMPLES:,} inputs at this size; reduce it")
        for own_keys, own_values in itertools.product(
            all_lists(keys, pairs, repeats=False), all_lists(values, pairs, repeats=self.repeats)
        ):
            stored = [s for k, v in zip(own_keys, own_values, strict=True) for s in (k, keys + v)]
            yield from ([*stored, key] for key in own_keys)

    def answer(self, items: Sequence[int]) -> Sequence[int]:
        return [items[items.index(items[-1]) + 1]]

    def frame(self) -> Frame:
        return Frame(closed=True, first_scored=self.length, ticks=self.length + 3)


class TapeTask(NvmTask):
    """The answer starts as the last symbol arrives, and has one tick to spare."""

    usual = (4, 4, True)
    machine = tape_machine()

    def frame(self) -> Frame:
        return Frame(closed=True, first_scored=self.length - 1, ticks=2 * self.length)


@final
class Reverse(TapeTask):
    """The list backwards."""

    def answer(self, items: Sequence[int]) -> Sequence[int]:
        return items[::-1]


@final
class Sort(TapeTask):
    """The list in ascending order."""

    def answer(self, items: Sequence[int]) -> Sequence[int]:
        return sorted(items)


TASKS: dict[str, type[NvmTask]] = {
    task.__name__.lower(): task for task in (Swap, Echo, Max, Filter, Recall, Reverse, Sort)
}
