"""Examples as the methods of search see them: numbered symbols, and the sets worth testing."""

import math
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from neurotape.data.examples import Pair, Symbols
from neurotape.data.symbols import BLANK, TEXT_CLASSES, changed, integer, rank
from neurotape.nvm.programs.program import Is, Program, Reader
from neurotape.nvm.programs.search.probes import Probes, separates

FOREIGN = -1  # the number of a symbol that no example or probe has

_MOST_LITERALS, _MOST_THRESHOLDS, _MOST_SUMS = 40, 100, 2


class Candidate(NamedTuple):
    program: Program
    bits: float  # its description length
    # Whether it spells out each length in turn, and so says nothing of longer inputs.
    bounded: bool = False
    # Whether it is one slice at most, which too short an input can only shorten.
    plain: bool = False


class SymbolSet(NamedTuple):
    test: Is
    members: Bool[np.ndarray, " symbols"]
    bits: float


class Change(NamedTuple):
    name: str
    table: Int[np.ndarray, " symbols"]
    bits: float


class Corpus:
    """Symbols are numbered in their order, and the blank is 0."""

    def __init__(self, pairs: Sequence[Pair], probes: Probes, alphabet: Symbols) -> None:
        self.pairs, self.probes, self.alphabet = pairs, probes, alphabet
        rows = [*(items + answer for items, answer in pairs), *probes.every]
        self.symbols = sorted({BLANK, *(symbol for row in rows for symbol in row)}, key=rank)
        self.numbers = {symbol: number for number, symbol in enumerate(self.symbols)}
        self._members: dict[Is, Bool[np.ndarray, " symbols"]] = {}

    def encode(self, rows: Sequence[Symbols]) -> Int[np.ndarray, "rows cells"]:
        """Padded with at least one blank."""
        table = np.zeros((len(rows), max(map(len, rows), default=0) + 1), np.int32)
        for row, items in zip(table, rows, strict=True):
            row[: len(items)] = [self.numbers[symbol] for symbol in items]
        return table

    @cached_property
    def inputs(self) -> Int[np.ndarray, "rows cells"]:
        """The examples', and then the probes."""
        return self.encode([*(items for items, _ in self.pairs), *self.probes.every])

    @cached_property
    def outputs(self) -> Int[np.ndarray, "examples cells"]:
        return self.encode([answer for _, answer in self.pairs])

    @cached_property
    def presence(self) -> Counter[str]:
        """How many inputs hold each symbol."""
        return Counter(s for items, _ in self.pairs for s in dict.fromkeys(items))

    @cached_property
    def constant_bits(self) -> Float[np.ndarray, " symbols"]:
        """The bits to name each symbol, by how many outputs hold it."""
        counts = np.full(len(self.symbols), 0.5)
        for row in self.outputs:
            counts[np.unique(row[row > 0])] += 1
        return np.log2(counts.sum() / counts)

    @cached_property
    def is_numeric(self) -> bool:
        return all(integer(symbol) is not None for symbol in self.presence)

    @cached_property
    def tracks(self) -> tuple[Reader, Reader] | None:
        """Readers of the two sides of a symbol that every input holds exactly once."""
        for mark in self.presence:
            if all(items.count(mark) == 1 for items, _ in self.pairs):
                return Reader("input", "head", "before", mark), Reader(
                    "input2", "head", "after", mark
                )
        return None

    def symbol_set(self, test: Is, bits: float) -> SymbolSet:
        if test not in self._members:
            self._members[test] = np.array([test.accepts(symbol) for symbol in self.symbols])
        return SymbolSet(test, self._members[test], bits)

    @cached_property
    def literals(self) -> list[SymbolSet]:
        """The commonest symbols. Spaces and punctuation are likelier to matter than letters."""
        common = [symbol for symbol, _ in self.presence.most_common(_MOST_LITERALS)]
        marks = [s for s in self.presence if len(s) == 1 and not s.isalnum()][:_MOST_LITERALS]
        bits = dict.fromkeys(common, 2 + math.log2(len(self.presence) or 1))
        total = sum(self.presence[mark] for mark in marks)
        for mark in marks:
            count = self.presence[mark]
            bits[mark] = 1 + math.log2(total / count) + math.log2(len(self.pairs) / count)
        return [self.symbol_set(Is("input", (symbol,)), bits[symbol]) for symbol in bits]

    @cached_property
    def classes(self) -> list[SymbolSet]:
        """Those that divide the inputs' symbols, cheapest first, each division once."""
        numbers = sorted({n for s in self.presence if (n := integer(s)) is not None})
        bits = dict.fromkeys(TEXT_CLASSES, 5.0) | {"digit": 4.0, "letter": 4.5, "vowel": 4.0}
        # Vowels matter in words. In addresses, paths and codes they would fit only by chance.
        marks = (n for s, n in self.presence.items() if separates(s) and not s.isspace())
        if max(marks, default=0) > len(self.pairs) / 2:
            bits |= {"vowel": 10.0, "consonant": 10.0}
        if self.is_numeric:
            thresholds = numbers[: -1 : 1 + len(numbers) // _MOST_THRESHOLDS]
            bits |= {"even": 3.0, "odd": 3.0}
            bits |= {f"above {n}": 2 + math.log2(len(thresholds)) for n in thresholds}
        seen = [self.numbers[symbol] for symbol in self.presence]
        found: dict[bytes, SymbolSet] = {}
        for name in sorted(bits, key=bits.__getitem__):
            symbol_set = self.symbol_set(Is("input", classes=(name,)), bits[name])
            inside = symbol_set.members[seen]
            if inside.any() and not inside.all():
                found.setdefault((inside ^ inside[0]).tobytes(), symbol_set)
        return list(found.values())

    @cached_property
    def novel(self) -> Counter[str]:
        """How many outputs hold each symbol more often than their inputs do."""
        return Counter(s for items, answer in self.pairs for s in Counter(answer) - Counter(items))

    @cached_property
    def changes(self) -> list[Change]:
        """Those that could account for symbols that outputs have and their inputs lack."""
        votes, wanting = Counter[str](), 0
        for items, answer in self.pairs[:200]:
            new = Counter(answer) - Counter(items)
            wanting += bool(new)
            votes.update(c for c in ("upper", "lower") if any(changed(s, c) in new for s in items))
            if self.is_numeric:
                old = {integer(symbol) or 0 for symbol in items[:30]}
                wanted = (n for n in map(integer, list(new)[:30]) if n is not None)
                votes.update(f"{b - a:+}" for b in wanted for a in sorted(old) if a != b)
        cases = {name: 3.0 for name in ("upper", "lower") if votes.pop(name, 0) > wanting / 10}
        sums = {
            name: 4 + 1.5 * math.log2(abs(int(name)))
            for name, count in votes.most_common(_MOST_SUMS)
            if count > wanting / 2
        }
        return [
            Change(name, np.array([self._changed(s, name) for s in self.symbols], np.int32), bits)
            for name, bits in (cases | sums).items()
        ]

    def _changed(self, symbol: str, change: str) -> int:
        result = changed(symbol, change)
        return FOREIGN if result is None else self.numbers.get(result, FOREIGN)
