"""Makes the attempts on each reading of the examples, and says how far to trust what they find."""

import itertools
import math
import random
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from neurotape.data.examples import Pair, Symbols
from neurotape.data.notation import Notation
from neurotape.nvm.programs.scoring import Tally, scored
from neurotape.nvm.programs.search.attempts import ATTEMPTS, Attempt, Search, unsettled
from neurotape.nvm.programs.search.selection import Fit, wrong_among
from neurotape.nvm.programs.settings import Method
from neurotape.nvm.programs.solution import Answerer, Solution, Verdict

_HELD_OUT, _MOST_SPLITS = 0.2, 4
_FEWEST_TO_HOLD_OUT, _FEWEST_TO_CONFIRM, _FEWEST_TO_REFUTE = 5, 10, 12
_OTHER_READING_BITS = 8.0
_MOST_COUNTEREXAMPLES = 200


@dataclass(frozen=True)
class Finding:
    solution: Solution
    verdict: Verdict
    method: Method
    attempt: str
    exceptions: Sequence[int] = ()  # the examples that it gets wrong, by index
    held_out: Tally | None = None
    question: Symbols | None = None  # an input whose answer would best settle a doubt


def split(pairs: Sequence[Pair], seed: int) -> tuple[list[Pair], list[Pair]]:
    """Hold out a random fifth, but never the only example whose output brings in some symbol."""
    wanted, training, held_out = round(_HELD_OUT * len(pairs)), list[Pair](), list[Pair]()
    left = Counter(symbol for items, answer in pairs for symbol in set(answer) - set(items))
    shuffled = random.Random(seed).sample(sorted(pairs), len(pairs))
    for items, answer in shuffled:
        symbols = set(answer) - set(items)
        if len(held_out) < wanted and all(left[symbol] > 1 for symbol in symbols):
            held_out.append((items, answer))
            left.subtract(symbols)
        else:
            training.append((items, answer))
    if len(held_out) < wanted:  # most outputs have a symbol of their own
        return shuffled[wanted:], shuffled[:wanted]
    return training, held_out


class Induction:
    """`readings` are the examples split in each plausible way, likeliest first.

    With `cross_check`, the attempt that wins is made again without a fifth of the examples, and
    what it then finds is scored on those.
    """

    def __init__(
        self,
        readings: dict[Notation, Sequence[Pair]],
        seed: int,
        *,
        deadline: float,
        cores: int,
        cross_check: bool,
    ) -> None:
        self.seed, self.deadline, self.cores, self.cross_check = seed, deadline, cores, cross_check
        self.searches = {notation: self._search(pairs) for notation, pairs in readings.items()}

    def _search(self, pairs: Sequence[Pair], required: Sequence[Pair] = ()) -> Search:
        return Search(pairs, self.seed, deadline=self.deadline, cores=self.cores, required=required)

    def run(self, method: Method, starting: Callable[[Attempt], None]) -> Finding | None:
        """The best finding; if none is usable, the closest, with the verdict "none"."""
        for attempt in (known for known in ATTEMPTS if method in ("auto", known.method)):
            for notation, search in self.searches.items():
                leader = self.searches[self._leader()].selection
                outdone = leader is not search.selection and not unsettled(leader)
                if attempt.wanted(search.selection) and not outdone and not search.expired():
                    starting(attempt)
                    search.make(attempt)
                    self._widen(notation, attempt)
        return self.finding(self._leader())

    def _widen(self, notation: Notation, attempt: Attempt) -> None:
        """If a program fits a sample but not the rest, search again with what it gets wrong."""
        search = self.searches[notation]
        best = search.selection.best
        if best and not best.wrong and len(search.corpus.pairs) < len(search.pairs):
            wrong = [search.pairs[n] for n in wrong_among(best.candidate.program, search.pairs)]
            if wrong:
                wider = self._search(search.pairs, wrong[:_MOST_COUNTEREXAMPLES])
                wider.selection.add([best.candidate], best.attempt)
                wider.make(attempt)
                self.searches[notation] = wider

    def _leader(self) -> Notation:
        def merit(place: int) -> tuple[bool, float]:
            selection = list(self.searches.values())[place].selection
            fit = selection.closest
            return selection.best is None, (fit.bits if fit else 1e18) + _OTHER_READING_BITS * place

        return list(self.searches)[min(range(len(self.searches)), key=merit)]

    def finding(self, notation: Notation, held_out: Sequence[Pair] | None = None) -> Finding | None:
        """`held_out` is given by a method that held examples out itself."""
        search = self.searches[notation]
        if (fit := search.selection.closest) is None:
            return None
        solution = search.selection.solution(fit, notation, search.pairs)
        exceptions = list(wrong_among(solution.program, search.pairs))
        method: Method = next((a.method for a in ATTEMPTS if a.name == fit.attempt), "reward")
        usable, tally, question = search.selection.best is not None, None, None
        if held_out is not None:
            tally = scored(Answerer(solution), held_out)[0]
        elif usable and self.cross_check and len(search.pairs) >= _FEWEST_TO_HOLD_OUT:
            # A few held-out examples cannot tell a rule with exceptions from a coincidence.
            wanted = (
                math.ceil(_FEWEST_TO_REFUTE / (_HELD_OUT * len(search.pairs))) if exceptions else 1
            )
            tallies = [
                self._cross_checked(fit, notation, n) for n in range(min(wanted, _MOST_SPLITS))
            ]
            tally = Tally(*map(sum, zip(*tallies, strict=True)))
        refuted = tally and sum(tally) >= _FEWEST_TO_HOLD_OUT and tally.score < 0.5
        if not usable or (exceptions and refuted):
            verdict: Verdict = "none"
        elif exceptions:
            verdict = "approximate"
        else:
            answerer, probes = Answerer(solution), search.corpus.probes
            limited = solution.longest is not None
            doubted = [x for x in probes.familiar if answerer(x).symbols is None]
            shaky = len(search.pairs) < _FEWEST_TO_CONFIRM or refuted or (tally and tally.wrong)
            verdict = "tentative" if doubted or limited or shaky else "confirmed"
            doubted = doubted or [x for x in probes.strange if x and answerer(x).symbols is None]
            if verdict == "tentative":
                question = _most_telling(doubted or probes.familiar, solution, search.corpus.pairs)
        return Finding(solution, verdict, method, fit.attempt, exceptions, tally, question)

    def _cross_checked(self, fit: Fit, notation: Notation, number: int) -> Tally:
        training, held_out = split(self.searches[notation].pairs, self.seed + number)
        search = Search(training, self.seed, deadline=float("inf"), cores=self.cores)
        search.make(next(attempt for attempt in ATTEMPTS if attempt.name == fit.attempt))
        if (again := search.selection.closest) is None:
            return Tally(0, 0, len(held_out))
        return scored(Answerer(search.selection.solution(again, notation, training)), held_out)[0]


def _most_telling(
    inputs: Sequence[Symbols], solution: Solution, pairs: Sequence[Pair]
) -> Symbols | None:
    """Of those on which programs differ, the one most like an example, for ease of labelling."""

    def neighbours(items: Symbols) -> set[tuple[str, str]]:
        return set(itertools.pairwise(["", *("0" if s.isdecimal() else s for s in items), ""]))

    answerer = Answerer(solution)
    seen = set().union(*(neighbours(items) for items, _ in pairs))

    def oddness(items: Symbols) -> tuple[bool, int, int]:
        return len(answerer.alternatives(items)) < 2, len(neighbours(items) - seen), len(items)

    return min(inputs, key=oddness, default=None)
