"""The pieces of which an output may be joined: a slice of the input, with each symbol treated.

Lists are compared by a polynomial hash, so that any piece's text costs two look-ups. A collision
could only propose a wrong program, which the interpreter would then catch.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int, UInt64
from msgspec.structs import replace

from neurotape.nvm.programs.program import Is, Put
from neurotape.nvm.programs.search.corpus import Corpus, SymbolSet
from neurotape.nvm.programs.search.slices.positions import END, START, Positions, Route

_BASE = 0x9E3779B97F4A7C15
_PIECE_BITS, _BACKWARDS_BITS, _CASE_BITS = 1.0, 3.0, 3.0
_REPLACEMENTS = 3
_MOST_ENDS = 1500

Hashes = UInt64[np.ndarray, "*shape"]
Lengths = Int[np.ndarray, "*shape"]


class Body(NamedTuple):
    """What a slice does with each symbol: `special` where the test holds, and else `usual`."""

    usual: Put
    test: Is | None = None
    special: Put | None = None  # None drops the symbol


class Slice(NamedTuple):
    start: Route
    end: Route
    body: Body
    backwards: bool


class Pieces:
    """The cheapest so many, numbered. A negative number stands for that constant symbol."""

    def __init__(self, corpus: Corpus, positions: Positions, most: int) -> None:
        self.corpus, self.positions = corpus, positions
        self.bodies, self._tables, body_bits = _bodies(corpus, positions.literals)
        spans = _spans(positions, most)
        styles = np.concatenate([body_bits, body_bits + _BACKWARDS_BITS]) + _PIECE_BITS
        low, high = 0.0, 100.0
        for _ in range(20):  # the price below which there are no more than `most` pieces
            price = (low + high) / 2
            fits = np.searchsorted(spans[:, 3], price - styles).sum() <= most
            low, high = (price, high) if fits else (low, price)
        counts = np.searchsorted(spans[:, 3], low - styles)
        style = np.repeat(np.arange(len(styles)), counts)
        chosen = spans[np.concatenate([np.arange(count) for count in counts])]
        order = np.argsort(chosen[:, 3] + styles[style], kind="stable")
        self.starts, self.ends, self._seeks = chosen[order, :3].T.astype(int)
        self.bits: Float[np.ndarray, " pieces"] = (chosen[:, 3] + styles[style])[order]
        # The part of that which pays for reaching the start.
        self.start_bits: Float[np.ndarray, " pieces"] = chosen[order, 4]
        self._backwards, self._body = np.divmod(style[order], len(self.bodies))
        reach = 2 * max(corpus.inputs.shape[1], corpus.outputs.shape[1])
        self._powers, self._inverses = (
            np.array([pow(base, n, 2**64) for n in range(reach)], np.uint64)
            for base in (_BASE, pow(_BASE, -1, 2**64))
        )
        self._wanted = self._sums(corpus.outputs)
        self.output_lengths: Int[np.ndarray, " examples"] = self._wanted[0][:, -1]
        self.fitting = cache(self._fitting)
        self._of_row = cache(lambda row: self._sums(self._tables[:, corpus.inputs[row]]))
        self._of_body = cache(lambda body: self._sums(self._tables[body, corpus.inputs]))
        self._everywhere = cache(self._in_every_row)

    def describe(self, piece: int) -> Slice | str:
        if piece < 0:
            return self.corpus.symbols[-piece]
        start, end = (self.positions.routes[side[piece]] for side in (self.starts, self.ends))
        if self._seeks[piece] >= 0:
            seek = self.positions.seeks[self._seeks[piece]]
            start, end = (start, start.after(seek)) if seek.by > 0 else (end.after(seek), end)
        return Slice(start, end, self.bodies[self._body[piece]], bool(self._backwards[piece]))

    def are_plain(self, pieces: tuple[int, ...]) -> bool:
        """Whether they only copy, between places near the ends, and add constants."""
        slices = [part for part in map(self.describe, pieces) if isinstance(part, Slice)]
        return len(slices) <= 2 and all(
            part.body == self.bodies[0] and part.start.is_counted and part.end.is_counted
            for part in slices
        )

    def _sums(self, symbols: Int[np.ndarray, "lists cells"]) -> tuple[Lengths, Hashes]:
        """Before each cell: how many symbols, and their hash each way (on the first axis)."""
        counts = np.cumsum(symbols != 0, axis=1) - (symbols != 0)
        terms = symbols.astype(np.uint64)[None] * np.stack(
            [self._powers[counts], self._inverses[counts]]
        )
        return counts, np.cumsum(terms, axis=2) - terms

    def _text(
        self, sums: tuple[Lengths, Hashes], way: Lengths, at: Lengths, start: Lengths, end: Lengths
    ) -> tuple[Hashes, Lengths]:
        counts, hashes = sums
        end = np.maximum(start, end)
        before, through = counts[at, start], counts[at, end]
        scale = np.where(way, self._powers[through - 1], self._inverses[before])
        return (hashes[way, at, end] - hashes[way, at, start]) * scale, through - before

    def in_row(self, pieces: Int[np.ndarray, " pieces"], row: int) -> tuple[Hashes, Lengths]:
        cells = self.positions.cells[:, row]
        start, end = cells[self.starts[pieces]], cells[self.ends[pieces]]
        return self._text(
            self._of_row(row), self._backwards[pieces], self._body[pieces], start, end
        )

    def wanted(self, rows: Lengths, start: Lengths, end: Lengths) -> Hashes:
        """The hashes of parts of the examples' outputs."""
        hashes = self._wanted[1][0]
        return (hashes[rows, end] - hashes[rows, start]) * self._inverses[start]

    def _fitting(self, row: int) -> Bool[np.ndarray, " pieces"]:
        """Whether each piece's text is somewhere in an example's output."""
        start, end = np.triu_indices(self.output_lengths[row] + 1)
        parts = np.unique(self.wanted(np.array(row), start, end))
        texts = self.in_row(np.arange(len(self.bits)), row)[0]
        return parts[np.searchsorted(parts, texts).clip(max=len(parts) - 1)] == texts

    def _in_every_row(self, piece: int) -> tuple[Hashes, Lengths]:
        rows = np.arange(len(self.corpus.inputs))
        if piece < 0:
            return np.full(len(rows), -piece, np.uint64), np.ones_like(rows)
        start, end = self.positions.cells[[self.starts[piece], self.ends[piece]]]
        return self._text(
            self._of_body(self._body[piece]), self._backwards[piece], rows, start, end
        )

    def joined(self, pieces: tuple[int, ...]) -> Hashes:
        """What some pieces make, in every example and probe."""
        total = np.zeros(len(self.corpus.inputs), np.uint64)
        for text, length in map(self._everywhere, reversed(pieces)):
            total = text + total * self._powers[length]
        return total

    def right(self, joined: Hashes) -> Bool[np.ndarray, " examples"]:
        return joined[: len(self.output_lengths)] == self._wanted[1][0, :, -1]


def _spans(positions: Positions, most: int) -> Float[np.ndarray, "spans 5"]:
    """Start, end, the seek from one to the other or -1, bits, and the start's share of those."""
    bits = positions.bits
    cheap = np.argsort(bits, kind="stable")[:_MOST_ENDS]
    start, end = (grid.ravel() for grid in np.meshgrid(cheap[: most // 100], cheap, indexing="ij"))
    # Running on to the end of the input is the plainest way to stop.
    total = bits[start] + np.where(end == END, 1, bits[end] + 0.5)
    apart = np.stack([start, end, -np.ones_like(start), total, bits[start]], axis=1)
    apart = apart[(start != end) & (start != END) & (end != START)]
    parent, child, seek = positions.links[:, :3].T.astype(int)
    onwards = np.array([way.by > 0 for way in positions.seeks])[seek]
    start, end = np.where(onwards, [parent, child], [child, parent])
    total = bits[parent] + positions.links[:, 3]
    spans = np.concatenate([np.stack([start, end, seek, total, bits[parent] * onwards], 1), apart])
    spans = spans[spans[:, 3] <= np.partition(spans[:, 3], min(most, len(spans) - 1))[:most].max()]
    spans = spans[np.argsort(spans[:, 3], kind="stable")]
    _, first = np.unique(spans[:, 0] * len(bits) + spans[:, 1], return_index=True)
    return spans[np.sort(first)]


def _bodies(
    corpus: Corpus, literals: list[SymbolSet]
) -> tuple[list[Body], Int[np.ndarray, "bodies symbols"], Float[np.ndarray, " bodies"]]:
    """Each with what it makes of every symbol, where 0 drops it."""
    same = np.arange(len(corpus.symbols))
    plain = [(Put("output", "input"), same, 0.0)]
    plain += [(Put("output", "input", change=c.name), c.table, c.bits) for c in corpus.changes]
    constants = [
        (Put("output", symbol=symbol), number, corpus.constant_bits[number])
        for symbol, _ in corpus.novel.most_common(_REPLACEMENTS)
        for number in [corpus.numbers[symbol]]
    ]
    sets = [*literals, *corpus.classes]
    sets += [SymbolSet(replace(t, negated=True), ~m, bits) for t, m, bits in corpus.classes]
    found = [(Body(put), table, bits) for put, table, bits in plain]
    found += [(Body(put), np.full_like(same, n), _CASE_BITS + bits) for put, n, bits in constants]
    found += [
        (
            Body(put, test, special),
            np.where(members, number, table),
            _CASE_BITS + bits + more + cost,
        )
        for put, table, bits in plain
        for special, number, more in [(None, 0, 0.0), *constants]
        for test, members, cost in sets
    ]
    tables = np.stack([table for _, table, _ in found]).astype(np.int32)
    tables[:, 0] = 0
    return [body for body, _, _ in found], tables, np.array([bits for _, _, bits in found])
