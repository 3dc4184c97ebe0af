"""A program as commented assembly, for the programmable machine.

That can only tell whether two symbols are equal, so classes, order and changes are spelled out for
each symbol that can meet them.
"""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence

from neurotape.data.notation import Notation
from neurotape.data.symbols import NEXT, integer, is_in, rank
from neurotape.nvm.assembly import convention
from neurotape.nvm.assembly.language import MOST
from neurotape.nvm.programs.listing import Line, lines, state_name
from neurotape.nvm.programs.program import (
    HEADS,
    OUTCOMES,
    Compare,
    Is,
    Move,
    Program,
    Put,
    Rule,
    Test,
)
from neurotape.nvm.programs.reach import changer, changes_of, named_symbols, reach
from neurotape.nvm.programs.routines import HALT, ROUTINES, set_up, word

_ORDERS = ("less", "equal", "greater")
_PRINTABLE = [chr(code) for code in range(32, 127)]
_NUMBERS = [str(number) for number in range(100)]
# How many new symbols counting may reach. Each takes instructions, and they slow the machine.
_COUNTS = (256, 64, 16)
_LABEL = re.compile(r"[\w.+-]+:")


def assembly(program: Program, notation: Notation, once: Sequence[str] = ()) -> str:
    """`once` lists symbols that a valid input holds exactly once, and neither first nor last."""
    alphabets = [_widened(program, notation), program.alphabet]
    for writer in (_Writer(program, a, spare) for a in alphabets for spare in _COUNTS):
        statements = writer.statements()
        if sum(not (text[0] == "#" or _LABEL.fullmatch(text)) for text in statements) < MOST:
            break
    declared = writer.alphabet if writer.needs_alphabet() else None
    heading = [
        "# Learned from examples by neurotape induce. To run it:",
        '#     neurotape asm program.nvm --input "SYMBOLS"',
        *convention.directives(declared, notation, once),
    ]
    return "\n".join([*heading, *map(_laid_out, statements)]) + "\n"


def _widened(program: Program, notation: Notation) -> Sequence[str]:
    """The examples' symbols, and the commonest others of their kind."""
    if NEXT in changes_of(program):  # another symbol in the input would change what comes next
        return program.alphabet
    numeric = any(integer(symbol) is not None for symbol in program.alphabet)
    others = _NUMBERS * numeric if notation == "words" else _PRINTABLE
    return sorted({*program.alphabet, *others}, key=rank)


def _laid_out(statement: str) -> str:
    if statement.startswith("#"):
        return f"\n{statement}"
    label = found[0] if (found := _LABEL.match(statement)) else ""
    return f"{label:11} {statement.removeprefix(label).strip()}".rstrip()


class _Writer:
    def __init__(self, program: Program, alphabet: Sequence[str], spare: int) -> None:
        self.program, self.alphabet, self.parts = program, alphabet, program.parts()
        self.held = reach(program, alphabet, spare)
        self.called: set[str] = set()
        self.doubled: dict[str, int] = {}  # for each move, the greatest power of two of it
        # The places whose symbols must be spelled out, by class, by change, and for order.
        self.classes: dict[str, set[str]] = {}
        self.changes: dict[str, set[str]] = {}
        self.ordered: set[str] = set()

    def statements(self) -> list[str]:
        described = list(zip(self.program.rules, lines(self.program), strict=True))
        states = [
            statement
            for state in self.program.states
            for statement in self._state(state, [p for p in described if p[0].state == state])
        ]
        start = set_up(self.program, marks=bool(self.called & {"meet", "locate"}))
        return [*start, *states, *HALT, *self._tables(), *self._routines(), "done: ret"]

    def needs_alphabet(self) -> bool:
        """Whether an input's symbol can come to a place whose symbols were spelled out."""
        stranger = "?" * (1 + max(map(len, named_symbols(self.program)), default=0))
        held = reach(self.program, [stranger], spare=0)
        spelled = self.ordered.union(*self.classes.values(), *self.changes.values())
        return NEXT in changes_of(self.program) or any(stranger in held[p] for p in spelled)

    def _state(self, state: int, rules: Sequence[tuple[Rule, Line]]) -> Iterator[str]:
        name = f"state{state_name(state)}"
        for number, (rule, line) in enumerate(rules, start=1):
            yield f"# {line.state}: {line.condition}  ->  {line.actions or 'wait'}"
            yield f"{name}.{number}:" if number > 1 else f"{name}:"
            failed = f"{name}.{number + 1}" if number < len(rules) else "no.rule"
            for index, test in enumerate(rule.tests, start=1):
                self.called.add(failed)
                yield from self._test(test, f"{name}.{number}.{index}", failed)
            for step in rule.steps:
                yield from self._move(step) if isinstance(step, Move) else self._put(step)
            yield "jmp halt" if rule.then is None else f"jmp state{state_name(rule.then)}"

    def _call(self, routine: str) -> str:
        self.called.add(routine)
        return f"sub {routine}"

    def _test(self, test: Test, passed: str, failed: str) -> Iterator[str]:
        """The test holds if one of its checks sets the flag; or, negated, if none does."""
        checks, negated = self._is(test) if isinstance(test, Is) else self._compare(test)
        for check in checks:
            yield from (*check, f"jie {failed if negated else passed}")
        if not negated:
            yield from (f"jmp {failed}", f"{passed}:")

    def _is(self, test: Is) -> tuple[list[list[str]], bool]:
        checks = [[f"cmp {test.place} {word(symbol)}"] for symbol in test.symbols]
        for name in test.classes:
            self.classes.setdefault(name, set()).add(test.place)
            checks.append([f"mov value {test.place}", f"sub {_class_label(name)}"])
        return checks, test.negated

    def _compare(self, test: Compare) -> tuple[list[list[str]], bool]:
        outcomes = OUTCOMES[test.relation]
        negated = len(outcomes) > 1
        (outcome,) = {0, 1, 2}.difference(outcomes) if negated else outcomes
        operands = [f"mov value {test.left}", f"mov other {test.right}"]
        if _ORDERS[outcome] == "equal":
            if test.left in HEADS:
                return [[*operands, self._call("meet")]], negated
            return [[f"cmp {test.left} {test.right}"]], negated
        if test.left not in HEADS:
            self.ordered |= {test.left, test.right}
        call = self._call("locate") if test.left in HEADS else "sub compare"
        return [[*operands, call, f"cmp order {_ORDERS[outcome]}"]], negated

    def _move(self, move: Move) -> Iterator[str]:
        """Then read again every place that depends on the head."""
        if not (move.by or move.rewinds):
            return
        yield f"mov at {move.head}"
        yield from ["mov first yes", "drf first", "ref at"] * move.rewinds
        routine = "skip." * move.stops + ("right" if move.by > 0 else "left")
        for power in range(abs(move.by).bit_length()):
            if abs(move.by) >> power & 1:
                self.called.add(routine)
                self.doubled[routine] = max(self.doubled.get(routine, 0), power)
                yield f"sub {_move_label(routine, power)}"
        read: list[str] = [r.name for r in self.program.readers if r.head == move.head]
        read += ["cell"] * (move.head == "tape")
        yield from (f"rem {name}" for name in read if name in self.parts)
        yield from ["drf input", "rem table"] * ("input" in read and "table" in self.parts)

    def _put(self, put: Put) -> Iterator[str]:
        value: str = put.source or word(put.symbol)
        if put.change and put.source:
            self.changes.setdefault(put.change, set()).add(put.source)
            yield from (f"mov other {value}", f"sub change.{put.change}")
            value = "value"
        elif put.change:
            if (constant := changer(self.program, put.change)(put.symbol)) is None:
                self.called.add("no.change")
                yield "jmp no.change"
                return
            value = word(constant)
        yield f"mov {put.target} {value}"
        if put.target == "output":
            yield self._call("emit")
        yield from ["mov at tape", "drf at", "mem cell"] * (put.target == "cell")
        yield from ["drf input", "mem table"] * (put.target == "table")

    def _in(self, places: Iterable[str]) -> list[str]:
        return sorted({symbol for place in places for symbol in self.held[place]}, key=rank)

    def _tables(self) -> Iterator[str]:
        for name, places in self.classes.items():
            yield f"# Sets the flag if value is of the class {name}."
            yield f"{_class_label(name)}:"
            members = [symbol for symbol in self._in(places) if is_in(symbol, name)]
            for symbol in members:
                yield from (f"cmp value {word(symbol)}", "jie done")
            yield from [*["mov value null", "cmp value yes"] * (not members), "ret"]
        for change, places in self.changes.items():
            yield from self._change(change, self._in(places), set(self._in(self.held)))
        if self.ordered:
            yield "# Sets order: whichever of value and other comes first in this list is less."
            yield from ("compare: mov order equal", "cmp value other", "jie done")
            for symbol in self._in(self.ordered):
                yield from (f"cmp value {word(symbol)}", "jie compare.less")
                yield from (f"cmp other {word(symbol)}", "jie compare.greater")
            yield from ("compare.less: mov order less", "ret")
            yield from ("compare.greater: mov order greater", "ret")

    def _change(self, change: str, sources: Sequence[str], known: Collection[str]) -> Iterator[str]:
        """A result that no table knows of would be misread, so there it gives no answer."""
        results = dict(zip(sources, map(changer(self.program, change), sources), strict=True))
        partial = not all(result in known for result in results.values())
        yield from (f"# Sets value to other, changed by {change}.", f"change.{change}:")
        for symbol, result in results.items():
            if result is not None and result in known and (partial or result != symbol):
                yield from (f"mov value {word(result)}", f"cmp other {word(symbol)}", "jie done")
        if partial:
            self.called.add("no.change")
        yield from ["jmp no.change"] if partial else ["mov value other", "ret"]

    def _routines(self) -> Iterator[str]:
        for name, (about, code) in ROUTINES.items():
            if name in self.called:
                yield from (f"# {about}", *code.split("; "))
                for power in range(self.doubled.get(name, 0)):
                    half = _move_label(name, power)
                    yield from (f"{_move_label(name, power + 1)}: sub {half}", f"jmp {half}")


def _class_label(name: str) -> str:
    return "is." + name.replace(" ", ".")


def _move_label(routine: str, power: int) -> str:
    return f"{routine}.{2**power}" if power else routine
