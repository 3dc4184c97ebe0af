"""The attempts of a search, cheapest first, and when each is worth making.

Each does a fixed amount of work, so the outcome depends on the seed and not on the machine, unless
time runs out.
"""

import random
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from neurotape.data.examples import Pair
from neurotape.data.symbols import rank
from neurotape.nvm.programs.search.corpus import Candidate, Corpus
from neurotape.nvm.programs.search.passes import in_one_pass
from neurotape.nvm.programs.search.probes import probes_for
from neurotape.nvm.programs.search.selection import Selection, wrong_among
from neurotape.nvm.programs.search.slices.method import Slicer
from neurotape.nvm.programs.settings import Method

_MOST_EXAMPLES, _MOST_CELLS, _MOST_SYMBOLS = 2000, 60_000, 3000
_FEWEST_FOR_TABLES, _STATES = 20, 32


class Search:
    """The search on one reading of the examples. It works on a sample, if there are many."""

    def __init__(
        self,
        pairs: Sequence[Pair],
        seed: int,
        *,
        deadline: float,
        cores: int,
        required: Sequence[Pair] = (),
    ) -> None:
        self.pairs, self.seed, self.deadline, self.cores = pairs, seed, deadline, cores
        alphabet = sorted({s for items, answer in pairs for s in items + answer}, key=rank)
        sample = list(dict.fromkeys([*required, *_sample(pairs, seed)]))
        probes = probes_for([items for items, _ in sample], seed)
        self.corpus = Corpus(sample, probes, tuple(alphabet))
        self.selection = Selection(self.corpus)

    def expired(self) -> bool:
        return time.monotonic() > self.deadline

    def make(self, attempt: "Attempt") -> None:
        self.selection.add(attempt.propose(self), attempt.name)

    def joins(self, *, wide: bool) -> list[Candidate]:
        return Slicer(self.corpus, wide=wide).joins(self.selection.margin)

    def trees(self) -> list[Candidate]:
        # Scanning for a letter would pass for a change of ending, until a word has two.
        slicer, selection = Slicer(self.corpus, wide=False, letters=False), self.selection
        return slicer.trees(self.seed, selection.exception_bits, selection.margin, self.expired)

    def enumerate(self, budget: int, *, exceptions: bool = False) -> list[Candidate]:
        if exceptions and not self.selection.most_wrong:
            return []
        # Numba takes longer to import than the first attempts take to run.
        from neurotape.nvm.programs.search.enumeration.method import Enumerator

        price = self.selection.exception_bits if exceptions else None
        enumerator = Enumerator(self.corpus, self.seed + budget, price)
        limits = self.selection.ceiling, self.selection.margin
        return enumerator.run(budget, *limits, self.cores, self.expired)

    def one_way(self, restart: int | None = None) -> list[Candidate]:
        """By state merging; or, given the number of a restart, by the exact gradient."""
        from neurotape.nvm.programs.search.one_way.gradient import exact_gradient
        from neurotape.nvm.programs.search.one_way.merging import merge_states

        if len(self.pairs) < _FEWEST_FOR_TABLES:
            return []
        if restart is None:
            learn = partial(merge_states, deadline=self.deadline)
        else:
            learn = partial(
                exact_gradient, seed=self.seed + restart, states=_STATES, deadline=self.deadline
            )
        found = []
        for candidate in in_one_pass(learn, self.pairs, self.corpus):
            found.append(candidate)
            exact = next(wrong_among(candidate.program, self.corpus.pairs), None) is None
            if exact and candidate.bits < len(self.pairs):
                break
        return found


def _sample(pairs: Sequence[Pair], seed: int) -> Sequence[Pair]:
    """As many as keep the methods' tables small."""
    room = min(_MOST_EXAMPLES, _MOST_CELLS // (1 + max(len(items) for items, _ in pairs)))
    sample, symbols = list[Pair](), set[str]()
    for pair in random.Random(seed).sample(list(pairs), min(room, len(pairs))):
        if len(symbols) <= _MOST_SYMBOLS:
            sample.append(pair)
            symbols.update(*pair)
    return pairs if len(sample) == len(pairs) else sample


class Attempt(NamedTuple):
    name: str
    method: Method
    propose: Callable[[Search], list[Candidate]]
    wanted: Callable[[Selection], bool]


def _beats(bits: float) -> Callable[[Selection], bool]:
    """For an attempt that seldom finds a program of fewer bits."""
    return lambda selection: selection.best is None or selection.best.bits >= bits


def unsettled(selection: Selection) -> bool:
    """Whether there is yet no exact program that is too short to have memorised examples."""
    best = selection.best
    if best is None or best.wrong or best.candidate.bounded:
        return True
    return best.bits > max(40, 0.8 * len(selection.corpus.pairs))


def _inexact(selection: Selection) -> bool:
    best = selection.best
    return best is None or bool(best.wrong) or best.candidate.bounded


def _far_from_exact(selection: Selection) -> bool:
    return _inexact(selection) and _beats(60)(selection)


def _lacking(selection: Selection) -> bool:
    """Nothing is usable, and there are examples enough to vouch for a large program."""
    best = selection.best
    return (best is None or best.candidate.bounded) and len(selection.corpus.pairs) >= 20


def _patchy(selection: Selection) -> bool:
    """Or the best is a patchwork of cases. That is normal for words, and suspect for lists."""
    best, corpus = selection.best, selection.corpus
    patchwork = best is not None and bool(best.wrong) and best.bits > 150
    return _lacking(selection) or (patchwork and (corpus.is_numeric or len(corpus.presence) < 16))


def _enumerating(name: str, budget: int, wanted: Callable[[Selection], bool]) -> Attempt:
    return Attempt(name, "enumeration", partial(Search.enumerate, budget=budget), wanted)


ATTEMPTS = (
    Attempt("slices", "slices", partial(Search.joins, wide=False), _inexact),
    _enumerating("small programs", 10**6, _beats(10)),
    Attempt("state merging", "merging", Search.one_way, unsettled),
    _enumerating("larger programs", 10**7, unsettled),
    Attempt("more slices", "slices", partial(Search.joins, wide=True), unsettled),
    Attempt("slices chosen by tests", "slices", Search.trees, unsettled),
    Attempt(
        "small programs with exceptions",
        "enumeration",
        partial(Search.enumerate, budget=4 * 10**6, exceptions=True),
        _inexact,
    ),
    Attempt("exact gradient", "gradient", partial(Search.one_way, restart=0), _far_from_exact),
    _enumerating("large programs", 8 * 10**7, _patchy),
    Attempt("exact gradient, again", "gradient", partial(Search.one_way, restart=1), _lacking),
)
