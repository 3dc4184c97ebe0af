"""The two methods that use slices: one join for all the examples, or a tree of joins."""

import random
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

import numpy as np

from neurotape.nvm.programs.search.corpus import Candidate, Corpus
from neurotape.nvm.programs.search.slices.compiling import compiled
from neurotape.nvm.programs.search.slices.conditions import Conditions
from neurotape.nvm.programs.search.slices.joining import Join, joins_for_all
from neurotape.nvm.programs.search.slices.pieces import Pieces
from neurotape.nvm.programs.search.slices.positions import Positions
from neurotape.nvm.programs.search.slices.trees import Grower, Tree, gather_joins

_RIVALS, _NARROW, _FEW_EXCEPTIONS = 16, 120, 3
_FOUND_BY_CHANCE = 3.0  # a test may cost this many more bits than the choices that it explains


class Slicer:
    def __init__(self, corpus: Corpus, *, wide: bool, letters: bool = True) -> None:
        self.corpus = corpus
        self.positions = Positions(corpus, 600 if wide else _NARROW, letters=letters)
        self.pieces = Pieces(corpus, self.positions, 200_000 if wide else 20_000)
        self._every = np.ones(len(corpus.pairs), bool)

    @cached_property
    def conditions(self) -> Conditions:
        return Conditions(self.corpus, Positions(self.corpus, _NARROW, letters=True))

    def joins(self, margin: float) -> list[Candidate]:
        found = joins_for_all(self.pieces, self._every, _RIVALS, margin)
        return [self._candidate(Tree(join.bits, 0, self._every, join)) for join in found]

    def trees(
        self, seed: int, exception_bits: float, margin: float, expired: Callable[[], bool]
    ) -> list[Candidate]:
        """The tree that is shortest with its exceptions, and the shortest that have none."""
        joins, right = gather_joins(self.pieces, random.Random(seed), expired)
        plain = np.flatnonzero([self.pieces.are_plain(join.pieces) for join in joins])
        counted = np.array([look.route.is_counted for look in self.conditions.looks], bool)
        anywhere = np.ones_like(counted)

        def grown(chosen: Sequence[int], looks: np.ndarray, price: float) -> list[Tree]:
            chosen_joins = [joins[index] for index in chosen]
            limits = {"exception_bits": price, "margin": margin}
            grower = Grower(
                self.pieces, self.conditions, chosen_joins, right[chosen], looks, expired, **limits
            )
            return grower.grow(self._every) if chosen_joins else []

        # Growth is greedy, and an ingenious join or look can lead it astray, so it is also tried
        # without them.
        ways = [
            (plain.tolist(), counted),
            (plain.tolist(), anywhere),
            (range(len(joins)), anywhere),
        ]
        found = [tree for way in ways for tree in grown(*way, exception_bits)]
        if 0 < min((tree.wrong for tree in found), default=0) <= _FEW_EXCEPTIONS:
            found += [
                t for way in ways[::2] for t in grown(*way, 4 * exception_bits) if not t.wrong
            ]
        found.sort(key=lambda tree: tree.bits)
        found = [tree for tree in found if tree.wrong or _explains(tree)]
        if exact := next((tree for tree in found if not tree.wrong), None):
            found += self._with_other_leaves(exact, margin)
        return [self._candidate(tree) for tree in found]

    def _with_other_leaves(self, tree: Tree, margin: float) -> Iterator[Tree]:
        """Each leaf was found from a few examples, and has rivals that fit all of its own."""
        if tree.join is not None:
            for join in joins_for_all(self.pieces, tree.examples, _RIVALS // 2, margin):
                yield tree._replace(bits=tree.bits + join.bits - tree.join.bits, join=join)
        for side, child in enumerate(tree.children):
            for other in self._with_other_leaves(child, margin):
                children = (other, tree.children[1]) if side == 0 else (tree.children[0], other)
                yield tree._replace(bits=tree.bits + other.bits - child.bits, children=children)

    def _candidate(self, tree: Tree) -> Candidate:
        conditions = self.conditions if tree.children else None
        counts = set(self._counts(tree))
        longest = max(len(items) for items, _ in self.corpus.pairs)
        bounded = len(counts - {0}) >= 4 and max(counts) >= longest - 2
        plain = tree.join is not None and len({p for p in tree.join.pieces if p >= 0}) <= 1
        return Candidate(compiled(tree, self.pieces, conditions), float(tree.bits), bounded, plain)

    def _counts(self, tree: Tree) -> Iterator[int]:
        """How far from an end of the input each fixed position lies."""
        routes = [self.conditions.looks[tree.condition.look].route] if tree.condition else []
        for piece in map(self.pieces.describe, (tree.join or Join(0, ())).pieces):
            routes += [] if isinstance(piece, str) else [piece.start, piece.end]
        for route in routes:
            yield abs(sum(seek.by for seek in route.seeks if seek.kind == "count"))
        for child in tree.children:
            yield from self._counts(child)


def _explains(tree: Tree) -> bool:
    """Whether its tests are shorter than a list of which leaf each example takes.

    Otherwise some test would have fitted whatever the examples were.
    """

    def test_bits(node: Tree) -> float:
        return node.condition.bits + sum(map(test_bits, node.children)) if node.condition else 0

    sizes = np.array([leaf.examples.sum() for leaf in tree.leaves()])
    return test_bits(tree) <= _FOUND_BY_CHANCE - (sizes * np.log2(sizes / sizes.sum())).sum()
