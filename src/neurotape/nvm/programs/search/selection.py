"""Judges the programs that the methods propose: which is best, and which are its rivals."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from msgspec.structs import replace

from neurotape.data.examples import Pair
from neurotape.data.notation import Notation
from neurotape.data.symbols import integer
from neurotape.nvm.programs.interpreter import Event, Interpreter
from neurotape.nvm.programs.program import Is, Program
from neurotape.nvm.programs.search.corpus import Candidate, Corpus
from neurotape.nvm.programs.search.probes import separates
from neurotape.nvm.programs.solution import Solution

_EXCEPTION_BITS = 9.0
MARGIN = 3.0  # a program this many bits longer than the best is still its rival
_CHANCE_BITS = 10.0
_LEAST_ACCURACY = 0.6
_MOST_RIVALS, _MOST_JUDGED = 24, 60


class Fit(NamedTuple):
    candidate: Candidate
    wrong: int
    attempt: str  # which proposed it
    bits: float  # with its exceptions'


def wrong_among(program: Program, pairs: Iterable[Pair]) -> Iterator[int]:
    run = Interpreter(program)
    return (index for index, (items, answer) in enumerate(pairs) if run(items).output != answer)


class Selection:
    def __init__(self, corpus: Corpus) -> None:
        self.corpus, self.fits = corpus, list[Fit]()
        self._judged = set[Program]()

    @cached_property
    def data_bits(self) -> float:
        """What it takes to write the outputs down with no rule at all."""
        pairs = self.corpus.pairs
        alphabet = math.log2(len({symbol for _, answer in pairs for symbol in answer}) or 1)
        lengths = math.log2(len({len(answer) for _, answer in pairs}))
        return sum(lengths + alphabet * len(answer) for _, answer in pairs)

    @cached_property
    def margin(self) -> float:
        """Wider when examples are few, since then unrelated programs fit by coincidence."""
        return MARGIN + 8 / max(len(self.corpus.pairs) - 1, 1)

    @cached_property
    def exception_bits(self) -> float:
        """Higher when examples are few, since then an odd one is likelier a case than noise."""
        return _EXCEPTION_BITS + 150 / len(self.corpus.pairs)

    @cached_property
    def most_wrong(self) -> int:
        """The exceptions that leave a rule surely right on most inputs, and better than none."""
        count = len(self.corpus.pairs)
        spread = 1.96 * math.sqrt(_LEAST_ACCURACY * (1 - _LEAST_ACCURACY) * count)
        commonest = max(Counter(answer for _, answer in self.corpus.pairs).values())
        allowed = (1 - _LEAST_ACCURACY) * count - spread
        return max(int(min(allowed, (count - commonest) / 2)), 0)

    def add(self, candidates: Iterable[Candidate], attempt: str) -> None:
        new = {c.program: c for c in sorted(candidates, key=lambda c: -c.bits)}
        for candidate in list(reversed(new.values()))[:_MOST_JUDGED]:
            matters = candidate.bits <= self.ceiling or not self.fits
            if matters and candidate.program not in self._judged:
                self._judged.add(candidate.program)
                if self._halts(candidate.program):
                    wrong = sum(1 for _ in wrong_among(candidate.program, self.corpus.pairs))
                    bits = candidate.bits + wrong * self.exception_bits
                    self.fits.append(Fit(candidate, wrong, attempt, bits))

    def _halts(self, program: Program) -> bool:
        run = Interpreter(program)
        return not any("halt" in run(items).fault for items in self.corpus.probes.every)

    def accepts(self, fit: Fit) -> bool:
        return fit.wrong <= self.most_wrong and fit.candidate.bits <= self._most_bits(fit.wrong)

    def _most_bits(self, wrong: int) -> float:
        """A program nearly as long as the outputs that it explains could have fitted anything."""
        explained = self.data_bits * (1 - wrong / len(self.corpus.pairs))
        return explained / (3 if wrong else 2) + _CHANCE_BITS

    @property
    def best(self) -> Fit | None:
        return min(filter(self.accepts, self.fits), key=lambda fit: fit.bits, default=None)

    @property
    def closest(self) -> Fit | None:
        return self.best or min(self.fits, key=lambda fit: fit.bits, default=None)

    @property
    def ceiling(self) -> float:
        """The most bits that a program could have and still matter."""
        return (self.best.bits if self.best else self._most_bits(0)) + self.margin

    def solution(self, fit: Fit, notation: Notation, pairs: Sequence[Pair]) -> Solution:
        """`pairs` is every example, of which the corpus may hold only a sample."""
        program, tested = fit.candidate.program, set[Event]()
        run = Interpreter(program)
        outcomes = [(run(items), answer) for items, answer in pairs]
        for outcome, answer in outcomes:
            tested |= outcome.events if outcome.output == answer else set()
        # With exceptions it is known to be a rule of thumb, so only an unused rule is doubted.
        if fit.wrong or fit.candidate.plain:
            ways = [(blank, cut) for blank in (False, True) for cut in (False, True)]
            tested = {(rule, *way) for rule, _, _ in tested for way in ways}
        lengths = {len(items) for items, _ in pairs}
        formatted = any(map(separates, pairs[0][0]))
        uniform = len(program.states) == 1 and program.parts() == {"head", "input"}
        one_length = len(lengths) == 1 and not formatted and not uniform
        return Solution(
            program,
            notation,
            tuple(self._rivals(fit)),
            frozenset(tested),
            min(lengths) if one_length else 0,
            max(lengths) if one_length or fit.candidate.bounded else None,
        )

    def _rivals(self, best: Fit) -> list[Program]:
        """One program for each other way to answer the probes."""
        near = [
            fit.candidate.program
            for fit in sorted(self.fits, key=lambda fit: fit.bits)
            if fit.bits <= best.bits + self.margin and fit.wrong <= best.wrong
        ]
        behaviours: dict[tuple, Program] = {}
        for program in [best.candidate.program, *near]:
            run = Interpreter(program)
            behaviours.setdefault(tuple(run(x).output for x in self.corpus.probes.every), program)
        few = len(self.corpus.pairs) < 30
        rivals = list(behaviours.values())[1 : _MOST_RIVALS + 1] if few or not best.wrong else []
        return rivals + list(self._other_thresholds(best.candidate.program))

    def _other_thresholds(self, program: Program) -> Iterator[Program]:
        """A threshold is known only to lie in a gap between the numbers that met it."""
        tests = (test for rule in program.rules for test in rule.tests if isinstance(test, Is))
        names = dict.fromkeys(n for test in tests for n in test.classes if n.startswith("above "))
        numbers = sorted({n for n in map(integer, self.corpus.presence) if n is not None})
        wrong = list(wrong_among(program, self.corpus.pairs)) if names else []
        for name in names:
            threshold = int(name.removeprefix("above "))
            lower = [n for n in reversed(numbers) if n < threshold]
            for others in (lower, [n - 1 for n in numbers if n - 1 > threshold]):
                furthest = None
                for other in others:
                    moved = _with_class(program, name, f"above {other}")
                    if list(wrong_among(moved, self.corpus.pairs)) != wrong:
                        break
                    furthest = moved
                yield from filter(None, [furthest])


def _with_class(program: Program, old: str, new: str) -> Program:
    rules = (
        replace(
            rule,
            tests=tuple(
                replace(test, classes=(new,)) if getattr(test, "classes", ()) == (old,) else test
                for test in rule.tests
            ),
        )
        for rule in program.rules
    )
    return replace(program, rules=tuple(rules))
