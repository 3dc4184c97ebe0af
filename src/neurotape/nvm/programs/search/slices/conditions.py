"""The tests by which a program may choose among joins, with their outcome on every row."""

import itertools
import math
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from neurotape.data.symbols import BLANK
from neurotape.nvm.programs.program import Is, Relation
from neurotape.nvm.programs.search.corpus import Corpus
from neurotape.nvm.programs.search.slices.positions import Positions, Route

_LOOKS, _COMPARED, _MOST_CONDITIONS = 120, 14, 5000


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
        for position in np.argsort(positions.bits, kind="stable"):
            for before in (False, True):
                seen = corpus.inputs[rows, positions.cells[position] - before]
                if len(looks) < _LOOKS and (seen[:examples] != seen[0]).any():
                    look = Look(positions.routes[position], before)
                    looks.setdefault(seen.tobytes(), (look, positions.bits[position], seen))
        self.looks = [look for look, _, _ in looks.values()]
        self.look_bits = [bits for _, bits, _ in looks.values()]
        self.seen = [seen for _, _, seen in looks.values()]
        found: dict[bytes, tuple[Condition, np.ndarray]] = {}
        for condition, holds in sorted(self._all(), key=lambda own: own[0].bits):
            if 0 < holds[:examples].sum() < examples and len(found) < _MOST_CONDITIONS:
                found.setdefault(np.packbits(holds ^ holds[0]).tobytes(), (condition, holds))
        self.all = [condition for condition, _ in found.values()]
        self.bits: Float[np.ndarray, " conditions"] = np.array([own.bits for own in self.all])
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

    def among(
        self, look: int, symbols: Int[np.ndarray, " symbols"], of: int
    ) -> tuple[Condition, Bool[np.ndarray, " examples"]]:
        """Whether a look finds one of some symbols, chosen from `of` that it could."""
        names = tuple(self.corpus.symbols[number] for number in sorted(symbols))
        bits = self.look_bits[look] + 2 + math.log2(math.comb(of, len(names)) * len(names))
        holds = np.isin(self.seen[look][: len(self.corpus.pairs)], symbols)
        return Condition(look, Is("input", names), bits=bits), holds
