"""Enumeration: raises the bound on a program's bits until one fits, or the budget is spent."""

import itertools
import math
import operator
import random
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from jaxtyping import Int

from neurotape.data.examples import Pair
from neurotape.data.symbols import BLANK, NEXT
from neurotape.nvm.programs.interpreter import tape_of
from neurotape.nvm.programs.program import Is, Move, Program, Put, Rule, Step, tidied
from neurotape.nvm.programs.search.corpus import Candidate, Corpus
from neurotape.nvm.programs.search.enumeration import backtracking as kernel
from neurotape.nvm.programs.search.enumeration.machines import Machine, View, machines_for
from neurotape.nvm.programs.search.tables import Action, table_rules

_FIRST_BOUND, _BOUND_STEP, _LAST_BOUND = 8.0, 1.5, 150.0
_KEPT = 24
_MOST_EXAMPLES, _SMALL_ALPHABET = 600, 12
_RELATIONS = {"<": operator.lt, "=": operator.eq, ">": operator.gt}


class Enumerator:
    """Each machine has a bound of its own, so one that the examples prune well goes far deeper.

    Work is counted and not timed, so the result is the same on any number of cores.
    """

    def __init__(self, corpus: Corpus, seed: int, exception_bits: float | None = None) -> None:
        """With `exception_bits`, some examples may be wrong at that price each."""
        pairs = _telling_first(corpus, random.Random(seed))
        self.lanes = [_Lane(corpus, machine, pairs) for machine in machines_for(corpus)]
        self.exceptions = 0 if exception_bits is None else len(pairs) // 8
        self.exception_bits = exception_bits or 0.0

    def run(
        self, budget: int, ceiling: float, margin: float, cores: int, expired: Callable[[], bool]
    ) -> list[Candidate]:
        """Programs of at most `ceiling` bits. Each machine does its share of `budget` steps."""
        found, allowance = list[Candidate](), 10_000

        def deepen(lane: _Lane) -> list[tuple[float, Candidate]]:
            return lane.deepen(lane.machine.share * allowance, ceiling, margin, self, expired)

        with ThreadPoolExecutor(cores) as pool:
            while not expired() and any(lane.is_open(ceiling) for lane in self.lanes):
                # Every lane ends its turn before the ceiling moves, whichever thread was first.
                for total, candidate in itertools.chain(*pool.map(deepen, self.lanes)):
                    found.append(candidate)
                    ceiling = min(ceiling, total + margin)
                    # Past the first program, a little more work looks for simpler ones and rivals.
                    budget = min(budget, max(4 * allowance, 3_000_000))
                if allowance >= budget:
                    break
                allowance *= 2
        return found


def _telling_first(corpus: Corpus, rng: random.Random) -> list[Pair]:
    """A wrong rule shows soonest in an example that is short, but not trivially so."""
    pairs = rng.sample(list(corpus.pairs), len(corpus.pairs))
    by_length: dict[int, int] = {}

    def turn(pair: Pair) -> float:
        length = len(pair[0])
        by_length[length] = by_length.get(length, -1) + 1
        return abs(length - 2.4) + 0.3 * by_length[length] + (not pair[1]) + (pair[0] == pair[1])

    return sorted(pairs, key=turn)[:_MOST_EXAMPLES]


def _counting(corpus: Corpus, pairs: list[Pair]) -> Int[np.ndarray, "examples symbols"]:
    """What follows each symbol. Through a large alphabet it skips most that an example lacks.

    A program that this misleads is caught when it is judged.
    """
    known = [symbol for symbol in corpus.alphabet if symbol in corpus.numbers]
    always = known if len(known) <= _SMALL_ALPHABET else [known[0], known[-1]]
    following = np.zeros((len(pairs), len(corpus.symbols)), np.int32)
    for row, (items, answer) in zip(following, pairs, strict=True):
        ring = sorted({corpus.numbers[symbol] for symbol in (*always, *items, *answer)})
        row[[0, *ring]] = [*ring, 0]
    return following


class _Lane:
    """The search on one machine."""

    def __init__(self, corpus: Corpus, machine: Machine, pairs: list[Pair]) -> None:
        self.corpus, self.machine, self.views = corpus, machine, machine.views(corpus)
        self.bound, self.work, self.growth = _FIRST_BOUND, 0, 2.0
        memory, controls = machine.memory, machine.controls()
        tapes = [[tuple(tape_of(reader, items)) for items, _ in pairs] for reader in memory.readers]
        counts = kernel.COUNT in memory.fates
        following = _counting(corpus, pairs if counts else [])
        changes = [change.table for change in corpus.changes]
        other_bits = 0.5 if memory.place else math.inf
        # Constants are the less likely if outputs hold only their inputs' symbols.
        needing = sum(not set(answer) <= set(items) for items, answer in pairs)
        constant_bits = 1.5 if needing > len(pairs) / 30 else 5.0
        self.problem = kernel.Problem(
            np.stack([corpus.encode(tape) for tape in tapes]),
            np.array([len(items) for items, _ in pairs], np.int32),
            corpus.encode([answer for _, answer in pairs]),
            np.array(changes, np.int32).reshape(-1, len(corpus.symbols)),
            following,
            np.array(
                [constant_bits, 0, other_bits, *(change.bits / 2 for change in corpus.changes)]
            ),
            math.log2(len({symbol for _, answer in pairs for symbol in answer}) or 1),
            np.stack([self._readings(view) for view in self.views]).astype(np.int32),
            np.array([view.bits for view in self.views]),
            np.array([view.table for view in self.views]),
            np.array([control for _, control in controls], np.int32),
            np.array([bits for bits, _ in controls]),
            memory.place == "register",
            int((following > 0).sum(axis=1).max(initial=1)) + 2,
        )

    def _readings(self, view: View) -> Int[np.ndarray, "symbols 4"]:
        symbol, column = np.indices((len(self.corpus.symbols), 4))
        if view.table:
            return symbol
        other = np.where(column, symbol + 2 - column, 0)
        readings = np.full(symbol.shape, len(view.cases) or 1)
        for number, test in reversed(list(enumerate(view.cases))):
            if not isinstance(test, Is):
                holds = _RELATIONS[test.relation](symbol, other)
            elif test.place == "input":
                holds = self.corpus.symbol_set(test, 0).members[symbol]
            else:
                holds = column == 0
            readings[holds] = number
        return readings

    def is_open(self, ceiling: float) -> bool:
        return self.bound - _BOUND_STEP + self.machine.bits < min(ceiling, _LAST_BOUND)

    def deepen(
        self,
        allowance: int,
        ceiling: float,
        margin: float,
        search: Enumerator,
        expired: Callable[[], bool],
    ) -> list[tuple[float, Candidate]]:
        """Raises the bound while the next pass is expected to take no more than `allowance`."""
        found, readings = list[tuple[float, Candidate]](), self.problem.views.max() + 1
        views = np.zeros((_KEPT, kernel.MOST_STATES), np.int32)
        rules = np.zeros((*views.shape, readings, kernel.LONGEST_EMISSION + 1), np.int32)
        bits, own_bits = np.zeros((_KEPT, 2)), self.machine.bits
        while self.is_open(ceiling) and self.work * self.growth <= allowance and not expired():
            limits = (self.bound, float(ceiling - own_bits), float(margin))
            noise = (search.exceptions, float(search.exception_bits))
            count, work = kernel.backtrack(
                self.problem, *limits, *noise, 2 * allowance, views, rules, bits
            )
            self.growth = min(max(work / max(self.work, 1), 1.5), 4)
            self.work = work
            self.bound += _BOUND_STEP * (work < 2 * allowance)
            for index in range(count):
                alone, total = (bits[index] + own_bits).tolist()
                found.append((total, Candidate(self._program(views[index], rules[index]), alone)))
            if count:
                break
        return found

    def _program(
        self, views: Int[np.ndarray, " states"], rules: Int[np.ndarray, "states readings fields"]
    ) -> Program:
        written: list[Rule] = []
        for state in np.flatnonzero(views >= 0).tolist():
            view, met = self.views[views[state]], np.flatnonzero(rules[state, :, 0] >= 0).tolist()
            actions = {reading: self._action(state, rules[state, reading]) for reading in met}
            if view.table:
                table = {
                    self.corpus.symbols[reading]: action for reading, action in actions.items()
                }
                written += table_rules(state, table, self.corpus)
                continue
            # A case that no example met still needs a rule, for when a guess is wanted.
            usual = actions[met[-1]]
            for reading, tests in enumerate(
                [*((test,) for test in view.cases), ()], not view.cases
            ):
                steps, then = actions.get(reading, usual if reading else ((), None))
                written.append(Rule(state, tests, steps, then))
        return tidied(Program(tuple(written), self.corpus.alphabet, self.machine.memory.readers))

    def _action(self, state: int, fields: Int[np.ndarray, " fields"]) -> Action:
        memory, steps = self.machine.memory, list[Step]()
        for source in fields[1:].tolist():
            if source == 0:
                break
            if source < 0:
                steps.append(Put("output", symbol=self.corpus.symbols[-source]))
            elif source < kernel.FIRST_CHANGE:
                steps.append(Put("output", "input" if source == kernel.INPUT else memory.place))
            else:
                change = self.corpus.changes[source - kernel.FIRST_CHANGE].name
                steps.append(Put("output", "input", change=change))
        fate, move, move2, then = self.problem.controls[fields[0]].tolist()
        if fate != kernel.KEEP:
            counts = Put("register", "register", BLANK, NEXT)
            steps.append(counts if fate == kernel.COUNT else Put("register", "input"))
        steps += [Move("head", move), Move("head2", move2 * (memory.readers[1].head == "head2"))]
        return tuple(steps), {kernel.HALT: None, kernel.SAME: state}.get(then, then)
