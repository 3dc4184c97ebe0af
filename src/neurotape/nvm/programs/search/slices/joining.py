"""The cheapest sequences of pieces that make the outputs of some examples."""

import heapq
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Int

from neurotape.nvm.programs.search.slices.pieces import Pieces

_MOST_PIECES, _ALIKE, _EDGES, _PLACES = 2500, 8, 24, 4
_AGAIN_BITS, _ONWARDS_BITS, _CONSTANT_BITS = 1.5, 0.5, 1.0
_MOST_GUIDES = 12
_MOST_EXPANSIONS = 1500


class Join(NamedTuple):
    bits: float
    pieces: tuple[int, ...]


def cheapest_joins(
    pieces: Pieces, rows: Sequence[int], count: int, margin: float, ceiling: float = math.inf
) -> list[Join]:
    """Up to `count` joins that are right on these examples, within `margin` bits of the first.

    It is a beam search over how much of each output has been made, in order of the total.
    """
    usable = np.flatnonzero(np.logical_and.reduce([pieces.fitting(row) for row in rows]))
    texts, lengths = (
        np.stack(arrays, axis=1)
        for arrays in zip(*(pieces.in_row(usable, r) for r in rows), strict=True)
    )
    # Many pieces make the same texts here. A few of each leave room for dearer ones that differ.
    effects = texts @ np.arange(1, 2 * len(rows), 2, dtype=np.uint64) ** np.uint64(9)
    useful = np.flatnonzero(lengths.any(axis=1) & (_places_among_equals(effects) < _ALIKE))
    useful = useful[:_MOST_PIECES]
    usable, texts, lengths = usable[useful], texts[useful], lengths[useful]
    at, goal = np.array(rows), pieces.output_lengths[list(rows)]
    constant_bits = _CONSTANT_BITS + pieces.corpus.constant_bits
    levels: dict[int, dict[tuple[int, ...], list[Join]]] = {0: {(0,) * len(rows): [Join(0, ())]}}
    waiting, last, expansions = [0], int(goal.sum()), 0

    def reach(made: Sequence[int], join: Join) -> None:
        nonlocal ceiling
        level = sum(made)
        if level not in levels:
            heapq.heappush(waiting, level)
        levels.setdefault(level, {}).setdefault(tuple(made), []).append(join)
        if level == last:
            ceiling = min(ceiling, join.bits + margin)

    while waiting and (level := heapq.heappop(waiting)) < last and expansions < _MOST_EXPANSIONS:
        places = heapq.nsmallest(_PLACES, levels.pop(level).items(), key=lambda item: min(item[1]))
        for made, joins in places:
            joins = _within(joins, count, margin, ceiling - _AGAIN_BITS)
            if not joins:
                break
            expansions += 1
            start = np.array(made)
            ends = start[None] + lengths
            wanted = pieces.wanted(at[None], start[None], np.minimum(ends, goal[None]))
            fits = np.flatnonzero((wanted == texts).all(axis=1))
            symbols = pieces.corpus.outputs[at, start]
            for join in joins:
                bits = join.bits + _prices(pieces, usable[fits], join.pieces)
                for edge in _varied(bits, ends[fits].sum(axis=1), count):
                    if bits[edge] <= ceiling:
                        grown = (*join.pieces, int(usable[fits[edge]]))
                        reach(ends[fits[edge]].tolist(), Join(float(bits[edge]), grown))
                if symbols[0] and (symbols == symbols[0]).all():
                    grown = (*join.pieces, -int(symbols[0]))
                    reach((start + 1).tolist(), Join(join.bits + constant_bits[symbols[0]], grown))
    finished = [join for joins in levels.get(last, {}).values() for join in joins]
    return _within(finished, count, margin, ceiling)


def _within(joins: list[Join], count: int, margin: float, ceiling: float) -> list[Join]:
    best = heapq.nsmallest(count, joins)
    return [join for join in best if join.bits <= min(best[0].bits + margin, ceiling)]


def _prices(
    pieces: Pieces, options: Int[np.ndarray, " options"], before: tuple[int, ...]
) -> np.ndarray:
    """A piece costs less if it repeats the last, or starts where an earlier slice ended."""
    bits, slices = pieces.bits[options], [piece for piece in before if piece >= 0]
    if not slices:
        return bits
    starts, reached = pieces.starts[options], pieces.ends[slices[-1]]
    seeking = pieces.start_bits[options]
    further = seeking - pieces.positions.bits[reached] + _ONWARDS_BITS
    price = np.where(pieces.positions.parents[starts] == reached, further, seeking)
    price = np.where(starts == reached, _ONWARDS_BITS, price).clip(_ONWARDS_BITS, None)
    return np.where(options == slices[-1], _AGAIN_BITS, bits - np.maximum(seeking - price, 0))


def _varied(bits: np.ndarray, progress: np.ndarray, count: int) -> list[int]:
    """The cheapest few edges of each length, so that short pieces do not crowd out long ones."""
    order = np.argsort(bits, kind="stable")
    chosen = order[_places_among_equals(progress[order]) < count]
    return chosen[np.argsort(bits[chosen] - progress[chosen] / 2, kind="stable")[:_EDGES]].tolist()


def _places_among_equals(values: np.ndarray) -> Int[np.ndarray, " values"]:
    """For each value, how many equal ones come before it."""
    order, places = np.argsort(values, kind="stable"), np.empty(len(values), int)
    places[order] = np.arange(len(order)) - np.searchsorted(values[order], values[order])
    return places


def joins_for_all(
    pieces: Pieces, examples: Bool[np.ndarray, " examples"], count: int, margin: float
) -> list[Join]:
    """Joins that are right on all these examples, found from a few and their counterexamples."""

    def wrong(join: Join) -> Int[np.ndarray, " wrong"]:
        return np.flatnonzero(examples & ~pieces.right(pieces.joined(join.pieces)))

    every = np.flatnonzero(examples).tolist()
    guides = sorted(every[:30], key=lambda row: abs(pieces.output_lengths[row] - 8))[:3]
    while len(guides) <= _MOST_GUIDES and (found := cheapest_joins(pieces, guides, 3, margin)):
        if best := next((join for join in found if not len(wrong(join))), None):
            guides = list(dict.fromkeys(guides + every))[:_MOST_GUIDES]
            rivals = cheapest_joins(pieces, guides, count, margin, best.bits + margin)
            return sorted({best, *(join for join in rivals if not len(wrong(join)))})
        guides.append(int(wrong(found[0])[0]))
    return []
