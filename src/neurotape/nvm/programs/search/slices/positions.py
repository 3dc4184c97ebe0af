"""The places in an input that a head can reach by a few moves, cheapest first.

A position is a boundary between cells, from 0 to the input's length, and no move leaves that range.
"""

import heapq
import math
from typing import Literal, NamedTuple

import numpy as np
from jaxtyping import Int
from msgspec.structs import replace

from neurotape.data.symbols import integer
from neurotape.nvm.programs.program import Is
from neurotape.nvm.programs.search.corpus import Corpus, SymbolSet

START, END = 0, 1  # the numbers of the two positions that take no move
_LONGEST_COUNT, _MOST_SCANNED = 16, 14
_REPEAT_BITS, _RECOUNT_BITS = 2.5, 2.5


class Seek(NamedTuple):
    """A move: by a count of cells, up to or past the nearest of a set, or by the number read."""

    kind: Literal["count", "to", "past", "number"]
    by: int  # a count, or a direction
    test: Is | None = None
    bits: float = 0


class Route(NamedTuple):
    origin: int
    seeks: tuple[Seek, ...] = ()

    @property
    def is_counted(self) -> bool:
        """Whether it lies a few cells from an end, whatever the symbols."""
        return all(seek.kind == "count" and abs(seek.by) <= 3 for seek in self.seeks)

    def after(self, seek: Seek) -> "Route":
        return Route(self.origin, (*self.seeks, seek))


class Positions:
    """Of routes that agree on every example and probe, only the cheapest is kept."""

    def __init__(self, corpus: Corpus, expansions: int, *, letters: bool) -> None:
        """Without `letters`, no move or slice singles out one letter."""
        self.literals = [s for s in corpus.literals if letters or not s.test.symbols[0].isalpha()]
        inputs = corpus.inputs
        lengths, rows = (inputs > 0).sum(axis=1), np.arange(len(inputs))
        self.seeks, tables = _seeks(corpus, self.literals, lengths)
        self.routes, bits = [Route(START), Route(END)], [1.0, 1.5]
        cells = [np.zeros(len(inputs), np.int16), lengths.astype(np.int16)]
        numbers = {row.tobytes(): number for number, row in enumerate(cells)}
        parents, links, queue, done = [-1, -1], [], [(1.0, START), (1.5, END)], set[int]()
        while queue and len(done) < expansions:
            cost, parent = heapq.heappop(queue)
            if parent in done:
                continue
            done.add(parent)
            route, reached = self.routes[parent], {parent: 0.0}
            for index, child in enumerate(tables[:, rows, cells[parent]]):
                seek = self.seeks[index]
                price = _price(seek, route.seeks[-1]) if route.seeks else seek.bits
                number = numbers.setdefault(child.tobytes(), len(cells))
                if number == len(cells):
                    cells.append(child)
                    self.routes.append(route)
                    bits.append(math.inf)
                    parents.append(parent)
                if cost + price < bits[number]:
                    self.routes[number], bits[number] = route.after(seek), cost + price
                    parents[number] = parent
                    heapq.heappush(queue, (cost + price, number))
                if price < reached.get(number, math.inf):
                    reached[number] = price
                    links.append((parent, number, index, price))
        self.cells: Int[np.ndarray, "positions rows"] = np.stack(cells)
        self.bits, self.parents = np.array(bits), np.array(parents)
        # Each move tried: from where, to where, by which seek, and at what price.
        self.links = np.array(links).reshape(-1, 4)


def _price(seek: Seek, previous: Seek) -> float:
    """Scanning again for the same thing is likely. Counting there and back is not."""
    if seek.test and seek.test == previous.test:
        return min(seek.bits, _REPEAT_BITS)
    return seek.bits + _RECOUNT_BITS * (
        seek.kind == previous.kind == "count" and seek.by * previous.by < 0
    )


def _count_bits(count: int) -> float:
    return 2 + 1.2 * math.log2(count) + max(count - 8, 0) / 2


def _seeks(
    corpus: Corpus, literals: list[SymbolSet], lengths: Int[np.ndarray, " rows"]
) -> tuple[list[Seek], Int[np.ndarray, "seeks rows cells"]]:
    """Every move, and where it leads from each position of each row."""
    inputs, ends = corpus.inputs, lengths[:, None]
    cells = np.arange(inputs.shape[1])[None]
    # Where lengths vary, a count that only the longest input reaches would just name its end.
    known = lengths[: len(corpus.pairs)]
    longest = min(known.max() - (known.min() < known.max()), _LONGEST_COUNT)
    moves = [
        (Seek("count", sign * count, bits=_count_bits(count)), cells + sign * count)
        for count in range(1, max(longest, 1) + 1)
        for sign in (1, -1)
    ]
    for test, members, bits in _scanned(corpus, literals):
        hit = members[inputs] & (inputs > 0)
        following = np.minimum.accumulate(np.where(hit, cells, ends)[:, ::-1], axis=1)[:, ::-1]
        previous = np.maximum.accumulate(np.where(np.roll(hit, 1, axis=1), cells, 0), axis=1)
        moves += [
            (Seek("to", 1, test, 1.5 + bits), following),
            (Seek("past", 1, test, 2 + bits), following + 1),
            (Seek("to", -1, test, 1.5 + bits), previous),
            (Seek("past", -1, test, 2 + bits), previous - 1),
        ]
    values = [integer(symbol) or 0 for symbol in corpus.symbols]
    if corpus.is_numeric and min(values) >= 0:
        moves.append((Seek("number", 1, bits=5), cells + np.minimum(values, cells.size)[inputs]))
    moves.sort(key=lambda move: move[0].bits)
    tables = np.stack([np.clip(table, 0, ends).astype(np.int16) for _, table in moves])
    return [seek for seek, _ in moves], tables


def _scanned(corpus: Corpus, literals: list[SymbolSet]) -> list[SymbolSet]:
    """What a head may scan for: a symbol that many inputs hold, a class, or the end of a class."""
    classes = [group for group in corpus.classes if not group.test.classes[0].startswith("above")]
    others = [SymbolSet(replace(t, negated=True), ~members, b + 0.5) for t, members, b in classes]
    common = [
        group
        for group in literals
        if corpus.presence[group.test.symbols[0]]
        > len(corpus.pairs) * (0.2 if group.bits > 4 else 0)
    ]
    return [*sorted(common, key=lambda group: group.bits)[:_MOST_SCANNED], *classes, *others]
