"""Decision trees with a join at each leaf, chosen by description length with exceptions."""

import itertools
import random
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from neurotape.nvm.programs.search.slices.conditions import Condition, Conditions
from neurotape.nvm.programs.search.slices.joining import Join, cheapest_joins
from neurotape.nvm.programs.search.slices.pieces import Pieces

Examples = Bool[np.ndarray, " examples"]

_SEEDS, _FEW, _WELL_ATTESTED = 120, 16, 12
_MOST_JOINS, _MOST_LABELS = 300, 24
_DEEPEST, _BRANCH_BITS, _SHARED_BITS = 12, 1.0, 1.0
_RIVALS, _LARGEST_SET = 12, 14


class Tree(NamedTuple):
    bits: float
    wrong: int
    examples: Examples
    join: Join | None = None  # at a leaf
    condition: Condition | None = None
    children: tuple["Tree", ...] = ()  # where the condition holds, and where it does not

    def leaves(self) -> Iterator["Tree"]:
        if not self.children:
            yield self
        for child in self.children:
            yield from child.leaves()


def gather_joins(
    pieces: Pieces, rng: random.Random, expired: Callable[[], bool]
) -> tuple[list[Join], Bool[np.ndarray, "joins examples"]]:
    """Joins that each explain some of the examples, found from ones, twos and threes of them."""
    count = len(pieces.output_lengths)
    found: dict[bytes, tuple[Join, Examples]] = {}
    attested = np.zeros(count, int)  # for each example, the reach of the best plain join for it

    def learn_from(rows: tuple[int, ...]) -> None:
        for join in cheapest_joins(pieces, rows, 4 if len(rows) == 1 else 2, margin=8):
            joined = pieces.joined(join.pieces)
            key, right = joined.tobytes(), pieces.right(joined)
            if key not in found or join < found[key][0]:
                found[key] = join, right
                reach = right.sum() * pieces.are_plain(join.pieces)
                np.maximum(attested, right * reach, out=attested)

    def subsets() -> Iterator[tuple[int, ...]]:
        if count <= _FEW:
            for size in (1, 2, 3):
                every = list(itertools.combinations(range(count), size))
                yield from rng.sample(every, min(len(every), _SEEDS // 2))
            return
        for number, row in enumerate(rng.sample(range(count), count)):
            if number < _FEW or attested[row] < _WELL_ATTESTED:
                yield (row,)
                unexplained = np.flatnonzero(attested < max(_WELL_ATTESTED, count // 4)).tolist()
                others = rng.sample(unexplained or range(count), min(len(unexplained) or 2, 2))
                yield tuple(dict.fromkeys([row, *others[: 1 + number % 2]]))

    for rows in itertools.islice(subsets(), 2 * _SEEDS):
        if expired():
            break
        learn_from(rows)
    best: dict[bytes, tuple[Join, Examples]] = {}
    for join, right in sorted(found.values(), key=lambda pair: pair[0]):
        best.setdefault(right.tobytes(), (join, right))
    ranked = sorted(best.values(), key=lambda pair: (-pair[1].sum(), pair[0]))[:_MOST_JOINS]
    return [join for join, _ in ranked], np.array([right for _, right in ranked]).reshape(-1, count)


class Grower:
    """Splits are proposed by information gain, and kept only where they save bits."""

    def __init__(
        self,
        pieces: Pieces,
        conditions: Conditions,
        joins: list[Join],
        right: Bool[np.ndarray, "joins examples"],
        looks: Bool[np.ndarray, " looks"],
        expired: Callable[[], bool],
        *,
        exception_bits: float,
        margin: float,
    ) -> None:
        self.pieces, self.conditions, self.joins, self.right = pieces, conditions, joins, right
        self.exception_bits, self.margin, self.expired = exception_bits, margin, expired
        self._allowed = np.append(looks, True)  # and comparisons
        self._few = right.shape[1] <= 3 * _FEW
        self._prices: dict[int, np.ndarray] = {}
        self._grown: dict[tuple[bytes, int, int], list[Tree]] = {}

    def total(self, tree: Tree) -> float:
        return tree.bits + self.exception_bits * tree.wrong

    def prices(self, default: int) -> Float[np.ndarray, " joins"]:
        """What each join costs to state, once the join `default` has been."""
        if default not in self._prices:
            shared = set(self.joins[default].pieces if default >= 0 else ())
            constant = self.pieces.corpus.constant_bits

            def price(join: Join) -> float:
                common = (piece for piece in set(join.pieces) if piece in shared)
                saved = sum(
                    constant[-piece] if piece < 0 else self.pieces.bits[piece] - 1
                    for piece in common
                )
                return max(join.bits - saved, _SHARED_BITS + join.bits / 2)

            self._prices[default] = np.array([price(join) for join in self.joins])
            if default >= 0:
                self._prices[default][default] = 0
        return self._prices[default]

    def grow(
        self, examples: Examples, default: int = -1, near: int = -1, depth: int = 0
    ) -> list[Tree]:
        """The best tree for these examples, and those nearly as good."""
        key = examples.tobytes(), default, near
        if key not in self._grown:
            self._grown[key] = self._grow(examples, default, near, depth)
        return self._grown[key]

    def _grow(self, examples: Examples, default: int, near: int, depth: int) -> list[Tree]:
        wrong, prices = (~self.right[:, examples]).sum(axis=1), self.prices(default)
        best = int(np.argmin(prices + self.exception_bits * wrong))
        trees = [Tree(prices[best], int(wrong[best]), examples, self.joins[best])]
        hopeful = wrong[best] and depth < (3 if self._few else _DEEPEST) and not self.expired()
        for condition, holds in self._splits(examples, best, near, depth) if hopeful else ():
            yes, no = (
                self.grow(examples & side, best, condition.look, depth + 1)
                for side in (holds, ~holds)
            )
            for pair in [*((tree, no[0]) for tree in yes), *((yes[0], tree) for tree in no[1:])]:
                bits = prices[best] + _BRANCH_BITS + condition.bits + pair[0].bits + pair[1].bits
                errors = pair[0].wrong + pair[1].wrong
                trees.append(Tree(bits, errors, examples, None, condition, pair))
        trees.sort(key=self.total)
        limit = self.total(trees[0]) + self.margin
        rivals = [t for t in trees[1:] if not t.wrong and self.total(t) <= limit]
        return [trees[0], *rivals[:_RIVALS]]

    def _labels(self, examples: Examples, default: int) -> Int[np.ndarray, " chosen"]:
        """For each example, the first join of a greedy cover that explains it; -1 if none."""
        right, prices = self.right[:, examples], self.prices(default)
        labels = np.full(right.shape[1], -1)
        for label in range(_MOST_LABELS):
            gains = self.exception_bits * right[:, labels < 0].sum(axis=1) - prices
            if gains.max() <= 0:
                break
            labels[right[gains.argmax()] & (labels < 0)] = label
        return labels

    def _splits(
        self, examples: Examples, default: int, near: int, depth: int
    ) -> list[tuple[Condition, Examples]]:
        conditions, labels = self.conditions, self._labels(examples, default)
        if labels.max() < 1 or not conditions.all:
            return []
        holds = conditions.holds[:, examples].astype(np.float32)
        one_hot = (labels[:, None] == np.arange(labels.max() + 1)[None]).astype(np.float32)
        sizes = holds.sum(axis=1)
        savings = np.where(self._allowed, conditions.savings(near), -np.inf)
        bits = conditions.bits - savings[conditions.look_of]
        price = np.where((sizes > 0) & (sizes < len(labels)), bits, np.inf)
        scores = _split_bits(holds @ one_hot, one_hot.sum(axis=0)) + price

        def priced(index: int) -> tuple[Condition, Examples]:
            return conditions.all[index]._replace(bits=bits[index]), conditions.holds[index]

        ranked = [
            (scores[index], *priced(index)) for index in np.argsort(scores, kind="stable")[:3]
        ]
        ranked += self._learned_sets(examples, one_hot, savings)
        ranked.sort(key=lambda split: split[0])
        chosen = [split[1:] for split in ranked[: 2 if depth < 4 else 1] if split[0] < np.inf]
        # Where one more split would finish the job, the labels' ambiguity need not mislead.
        wrong = (~self.right[: None if self._few else _MOST_LABELS, examples]).astype(np.float32)
        inside = holds @ wrong.T
        for errors in (inside, wrong.sum(axis=1)[None] - inside):
            leaves = self.prices(default)[None, : len(wrong)] + self.exception_bits * errors
            price = price + leaves.min(axis=1)
        tried = _RIVALS if self._few and depth == 0 else 1 + self._few
        for index in np.argsort(price, kind="stable")[:tried]:
            new = all(priced(index)[0] != condition for condition, _ in chosen)
            if new and price[index] < np.inf and (depth < 4 or not chosen):
                chosen.append(priced(index))
        return chosen

    def _learned_sets(
        self,
        examples: Examples,
        one_hot: Float[np.ndarray, "chosen labels"],
        savings: Float[np.ndarray, " looks"],
    ) -> Iterator[tuple[float, Condition, Examples]]:
        """The best tests of several symbols: at each look, those that most favour one label."""
        conditions, totals = self.conditions, one_hot.sum(axis=0)
        seen, naming = conditions.common[:, examples], conditions.naming_bits
        (rows, labels), shape = np.nonzero(one_hot), (len(seen), naming.shape[1], len(totals))
        places = np.ravel_multi_index(
            (np.arange(len(seen))[:, None], seen[:, rows], labels[None]), shape
        )
        counts = np.bincount(places.ravel(), minlength=np.prod(shape)).reshape(shape)
        counts = counts[:, :-1].astype(np.float32)  # the last stands for all rare symbols
        sizes = counts.sum(axis=2, keepdims=True)
        shares = (counts + totals[None, None] / totals.sum()) / (sizes + 1)
        keys = np.where(sizes, np.concatenate([-shares[..., :4], shares[..., :1]], axis=2), np.inf)
        order = np.argsort(keys, axis=1, kind="stable")[:, :_LARGEST_SET]
        inside = counts[np.arange(len(seen))[:, None, None], order].cumsum(axis=1)
        bits = naming[:, 1 : order.shape[1] + 1] - savings[: len(seen), None]
        scores = _split_bits(inside, totals) + bits[..., None]
        scores[
            (inside.sum(axis=3) == totals.sum()) | (np.take_along_axis(keys, order, 1) == np.inf)
        ] = np.inf
        scores[:, 0] = np.inf
        for look in np.argsort(scores.min(axis=(1, 2)), kind="stable")[:2].tolist():
            size, label = np.unravel_index(scores[look].argmin(), scores[look].shape)
            condition, holds = conditions.among(look, order[look, : size + 1, label])
            yield scores[look, size, label], condition._replace(bits=bits[look, size]), holds


def _split_bits(
    inside: Float[np.ndarray, "*splits labels"], totals: Float[np.ndarray, " labels"]
) -> Float[np.ndarray, "*splits"]:
    """The bits to code the labels on each side of a split. A mistake costs several times that."""

    def entropy(counts: np.ndarray) -> np.ndarray:
        shares = counts / np.maximum(counts.sum(axis=-1, keepdims=True), 1)
        return -(counts * np.log2(np.maximum(shares, 1e-12))).sum(axis=-1)

    return 2 * (entropy(inside) + entropy(totals - inside))
