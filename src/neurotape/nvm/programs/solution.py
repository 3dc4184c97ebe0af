"""A program, with what the examples showed of it: enough to know when it has no answer."""

from collections.abc import Sequence
from functools import cached_property
from typing import Literal, NamedTuple

from msgspec import Struct

from neurotape.data.examples import Symbols
from neurotape.data.notation import Notation, write
from neurotape.data.symbols import kind_of
from neurotape.nvm.programs.interpreter import Event, Interpreter
from neurotape.nvm.programs.program import Is, Program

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
        return tuple(own.separator for own in self.program.readers if own.part == "before")


class Answer(NamedTuple):
    symbols: Symbols | None
    doubt: str = ""  # why there is none


class Answerer:
    def __init__(self, solution: Solution) -> None:
        self.solution, self._run = solution, Interpreter(solution.program)
        self._rivals = [Interpreter(rival) for rival in solution.rivals]

    @cached_property
    def _kinds(self) -> set[str] | None:
        """If it tests classes, the kinds of symbol on which those were chosen."""
        program = self.solution.program
        tests = (test for rule in program.rules for test in rule.tests if isinstance(test, Is))
        if self.solution.tested is None or not any(test.classes for test in tests):
            return None
        return {_broad_kind(symbol) for symbol in program.alphabet}

    def __call__(self, items: Sequence[str], *, guess: bool = False) -> Answer:
        solution, outcome = self.solution, self._run(items)
        if outcome.output is None:
            return Answer(None, outcome.fault)
        if guess:
            return Answer(outcome.output)
        if doubt := self._beyond_the_examples(items, outcome.events):
            return Answer(None, doubt)
        for rival in self._rivals:
            if (other := rival(items).output) not in (None, outcome.output):
                first, second = (_shown(own or (), solution) for own in (outcome.output, other))
                return Answer(None, f"programs that fit the examples give {first} and {second}")
        return Answer(outcome.output)

    def alternatives(self, items: Sequence[str]) -> list[Symbols]:
        """The different answers of the program and its rivals, simplest first."""
        outputs = (run(items).output for run in (self._run, *self._rivals))
        return [output for output in dict.fromkeys(outputs) if output is not None]

    def _beyond_the_examples(self, items: Sequence[str], events: set[Event]) -> str:
        solution, known = self.solution, self.solution.program.alphabet
        if solution.longest is not None and not solution.shortest <= len(items) <= solution.longest:
            return f"no example bears on an input of length {len(items)}"
        for symbol in solution.once:
            if items.count(symbol) != 1:
                return f"every example holds {symbol!r} exactly once"
        for symbol in dict.fromkeys(items) if self._kinds else ():
            if _broad_kind(symbol) not in (self._kinds or ()):
                return f"no example has a symbol like {symbol!r}"
        if solution.tested is None or events <= solution.tested:
            return ""
        if unseen := next((symbol for symbol in items if symbol not in known), None):
            return f"no example has the symbol {unseen!r}, and the answer depends on it"
        return "it takes the program where no example did"


def _broad_kind(symbol: str) -> str:
    return kind_of(symbol).replace("upper case", "letter").replace("lower case", "letter")


def _shown(symbols: Symbols, solution: Solution) -> str:
    text = write(symbols[:_LONGEST_SHOWN], solution.notation)
    return repr(text + "..." * (len(symbols) > _LONGEST_SHOWN))
