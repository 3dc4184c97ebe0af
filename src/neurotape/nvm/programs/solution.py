"""A program, with what the examples showed of it: enough to know when it has no answer."""

from collections.abc import Sequence
from functools import cached_property
from typing import Literal, NamedTuple

from msgspec import Struct

from neurotape.data.examples import Symbols
from neurotape.data.notation import Notation, write
from neurotape.data.symbols import NEXT, integer, is_in, kind_of, rank
from neurotape.nvm.programs.interpreter import Event, Interpretation, Interpreter
from neurotape.nvm.programs.program import HEADS, Compare, Is, Program
from neurotape.nvm.programs.reach import changes_of

Verdict = Literal["none", "approximate", "tentative", "confirmed"]
VERDICTS: tuple[Verdict, ...] = ("none", "approximate", "tentative", "confirmed")

_LONGEST_SHOWN = 60


class Solution(Struct, frozen=True, omit_defaults=True):
    program: Program
    notation: Notation
    rivals: tuple[Program, ...] = ()  # fit the examples too, and are nearly as short
    tested: frozenset[Event] | None = None  # what the examples made it do; None vouches for all
    shortest: int = 0
    longest: int | None = None  # with `shortest`, the only lengths that the examples bear on

    @property
    def once(self) -> Symbols:
        """The symbol that divides an input into two tracks, if one does."""
        return tuple(reader.separator for reader in self.program.readers if reader.part == "before")


class Answer(NamedTuple):
    symbols: Symbols | None
    doubt: str = ""  # why there is none


class Answerer:
    def __init__(self, solution: Solution) -> None:
        self.solution, self._run = solution, Interpreter(solution.program)
        self._rivals = [Interpreter(rival) for rival in solution.rivals]

    @cached_property
    def _stand_ins(self) -> list[str]:
        """A symbol of the examples for each way in which the program's classes can take one."""
        program = self.solution.program
        tests = (test for rule in program.rules for test in rule.tests if isinstance(test, Is))
        classes = sorted({name for test in tests for name in test.classes})
        ways = {tuple(is_in(s, name) for name in classes): s for s in program.alphabet}
        return list(ways.values()) if classes and self.solution.tested is not None else []

    @cached_property
    def _ordered(self) -> set[int]:
        """If the program depends on the order of symbols, whether it met numbers, words or both."""
        program = self.solution.program
        tests = (test for rule in program.rules for test in rule.tests if isinstance(test, Compare))
        compares = any(t.left not in HEADS and t.relation not in ("=", "!=") for t in tests)
        if self.solution.tested is None or not (compares or NEXT in changes_of(program)):
            return set()
        return {rank(symbol)[0] for symbol in program.alphabet}

    @cached_property
    def _kinds(self) -> set[str]:
        return set(map(_broad_kind, self.solution.program.alphabet))

    def __call__(self, items: Sequence[str], *, guess: bool = False) -> Answer:
        solution, outcome = self.solution, self._run(items)
        if outcome.output is None:
            return Answer(None, outcome.fault)
        if guess:
            return Answer(outcome.output)
        doubt = self._beyond_the_examples(items, outcome) or self._unordered(items)
        if doubt := doubt or self._unclassified(items, outcome):
            return Answer(None, doubt)
        for rival in self._rivals:
            if (other := rival(items).output) not in (None, outcome.output):
                first, second = (_shown(out or (), solution) for out in (outcome.output, other))
                return Answer(None, f"programs that fit the examples give {first} and {second}")
        return Answer(outcome.output)

    def alternatives(self, items: Sequence[str]) -> list[Symbols]:
        """The different answers of the program and its rivals, simplest first."""
        outputs = (run(items).output for run in (self._run, *self._rivals))
        return [output for output in dict.fromkeys(outputs) if output is not None]

    def _beyond_the_examples(self, items: Sequence[str], outcome: Interpretation) -> str:
        solution = self.solution
        if solution.longest is not None and not solution.shortest <= len(items) <= solution.longest:
            return f"no example bears on an input of length {len(items)}"
        for symbol in solution.once:
            if items.count(symbol) != 1:
                return f"every example holds {symbol!r} exactly once"
        if solution.tested is None or outcome.events <= solution.tested:
            return ""
        if {event[0] for event in outcome.events} <= {event[0] for event in solution.tested}:
            return "it is shorter than the examples, or lacks a symbol that they have"
        return "it needs a rule of the program that no example tested"

    def _unordered(self, items: Sequence[str]) -> str:
        """Examples of numbers do not say where a word comes among them, nor the reverse."""
        if self._ordered:
            for symbol in dict.fromkeys(items):
                if rank(symbol)[0] not in self._ordered:
                    return f"no example shows where a symbol like {symbol!r} comes in the order"
        return ""

    def _unclassified(self, items: Sequence[str], outcome: Interpretation) -> str:
        """Among letters and digits, "a digit" is "not a letter". A dash tells them apart."""
        symbols = dict.fromkeys(items) if self._stand_ins else {}
        strange = [symbol for symbol in symbols if _broad_kind(symbol) not in self._kinds]
        output = outcome.output or ()
        for stand_in in self._stand_ins if strange else ():
            other = self._run([stand_in if s in strange else s for s in items]).output
            pairs = zip(output, other or (), strict=False)
            if len(other or ()) != len(output) or any(
                a != b and a not in strange for a, b in pairs
            ):
                return f"no example has a symbol like {strange[0]!r}, and the answer depends on it"
        return ""


def _broad_kind(symbol: str) -> str:
    if integer(symbol) is not None:
        return "integer"
    return kind_of(symbol).replace("upper case", "letter").replace("lower case", "letter")


def _shown(symbols: Symbols, solution: Solution) -> str:
    text = write(symbols[:_LONGEST_SHOWN], solution.notation)
    return repr(text + "..." * (len(symbols) > _LONGEST_SHOWN))
