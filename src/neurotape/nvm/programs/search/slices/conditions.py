"""The tests by which a program may choose among joins, with their outcome on every row."""

import itertools
import math
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from neurotape.data.symbols import BLANK
from neurotape.nvm.programs.program import Is, Relation
from neurotape.nvm.programs.search.corpus import Corpus
from neurotape.nvm.programs.search.slices.positions import Positions, Route

_LOOKS, _COMPARED, _MOST_CONDITIONS = 120, 14, 5000
_LOOKS_WITH_SETS, _MOST_COMMON = 70, 60
_NEAR_BITS, _FAR_BITS = -1.0, 2.0
_LOOK_WEIGHT = 1.3  # many looks are about as cheap, so the best of them may fit by chance


class Look(NamedTuple):
    """The symbol after a position, or before it. Past either end it is blank."""

    route: Route
    before: bool


class Condition(NamedTuple):
    look: int
    test: Is | Relation
    other: int = -1  # the look that a relation compares it with
    bits: float = 0


class Conditions:
    def __init__(self, corpus: Corpus, positions: Positions) -> None:
        self.corpus = corpus
        rows, examples = np.arange(len(corpus.inputs)), len(corpus.pairs)
        looks: dict[bytes, tuple[Look, float, np.ndarray]] = {}
        cells: dict[bytes, np.ndarray] = {}
        for position in np.argsort(positions.bits, kind="stable"):
            for before in (False, True):
                seen = corpus.inputs[rows, positions.cells[position] - before]
                if len(looks) < _LOOKS and (seen[:examples] != seen[0]).any():
                    look = Look(positions.routes[position], before)
                    looks.setdefault(seen.tobytes(), (look, positions.bits[position], seen))
                    cells.setdefault(seen.tobytes(), positions.cells[position] - before)
        self.looks = [look for look, _, _ in looks.values()]
        self.look_bits = [_LOOK_WEIGHT * bits for _, bits, _ in looks.values()]
        self._cells = np.array(list(cells.values())).reshape(len(cells), len(rows))[:, :examples]
        self.seen = [seen for _, _, seen in looks.values()]
        found: dict[bytes, tuple[Condition, np.ndarray]] = {}
        for condition, holds in sorted(self._all(), key=lambda pair: pair[0].bits):
            if 0 < holds[:examples].sum() < examples and len(found) < _MOST_CONDITIONS:
                found.setdefault(np.packbits(holds ^ holds[0]).tobytes(), (condition, holds))
        self.all = [condition for condition, _ in found.values()]
        self.bits: Float[np.ndarray, " conditions"] = np.array([c.bits for c in self.all])
        self.look_of = np.array([-1 if c.other >= 0 else c.look for c in self.all], int)
        self.savings = cache(self._savings)
        self.holds: Bool[np.ndarray, "conditions examples"] = np.array(
            [holds[:examples] for _, holds in found.values()], bool
        ).reshape(-1, examples)

    def _all(self) -> list[tuple[Condition, Bool[np.ndarray, " rows"]]]:
        corpus, seen, bits = self.corpus, self.seen, self.look_bits
        sets = [corpus.symbol_set(Is("input", (BLANK,)), 2), *corpus.classes, *corpus.literals]
        found = [
            (Condition(look, test, bits=bits[look] + more), members[seen[look]])
            for look in range(len(seen))
            for test, members, more in sets
        ]
        relations: list[tuple[Relation, np.ufunc, float]] = [
            ("=", np.equal, 1),
            (">", np.greater, 2),
            ("<", np.less, 2),
        ]
        for a, b in itertools.combinations(range(min(len(seen), _COMPARED)), 2):
            found += [
                (Condition(a, name, b, bits[a] + bits[b] + more), holds(seen[a], seen[b]))
                for name, holds, more in relations[: 3 if corpus.is_numeric else 1]
            ]
        return found

    def _savings(self, near: int) -> Float[np.ndarray, " looks+1"]:
        """The bits that each look saves just after the look `near`, as rules tend to be local.

        The last is for comparisons, which save nothing.
        """
        if near < 0:
            return np.zeros(len(self.looks) + 1)
        apart = np.abs(self._cells - self._cells[near][None])
        adjacent = (apart == 1).mean(axis=1) > 0.9
        bits = np.array(self.look_bits)
        prices = np.where(adjacent, np.minimum(bits, _NEAR_BITS), bits + _FAR_BITS)
        prices[near] = _NEAR_BITS
        return np.append(bits - prices, -_FAR_BITS)

    @cached_property
    def _commonest(self) -> Int[np.ndarray, " common"]:
        counts = np.bincount(self.corpus.inputs[: len(self.corpus.pairs)].ravel())
        return 1 + np.argsort(-counts[1:], kind="stable")[:_MOST_COMMON]

    @cached_property
    def common(self) -> Int[np.ndarray, "looks examples"]:
        """What the cheapest looks see, as a place among the commonest symbols or past them."""
        places = np.full(len(self.corpus.symbols), len(self._commonest))
        places[self._commonest] = np.arange(len(self._commonest))
        return places[np.array(self.seen[:_LOOKS_WITH_SETS])[:, : len(self.corpus.pairs)]]

    @cached_property
    def naming_bits(self) -> Float[np.ndarray, "looks common+1"]:
        """The bits to name a look, and so many of the symbols that it sees."""

        def bits(seen: int, count: int) -> float:
            return 2 + math.log2(math.comb(seen, count) * count) if 0 < count < seen else math.inf

        sizes = range(len(self._commonest) + 1)
        named = [[bits(len(set(row)), count) for count in sizes] for row in self.common.tolist()]
        return np.array(named) + np.array(self.look_bits[: len(named)])[:, None]

    def among(
        self, look: int, common: Int[np.ndarray, " symbols"]
    ) -> tuple[Condition, Bool[np.ndarray, " examples"]]:
        """Whether a look sees one of these of the commonest symbols."""
        names = tuple(self.corpus.symbols[number] for number in sorted(self._commonest[common]))
        return Condition(look, Is("input", names)), np.isin(self.common[look], common)
