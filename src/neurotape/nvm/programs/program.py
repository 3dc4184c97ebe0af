"""A program as plain data: states, each with rules that test some places and then take steps.

Every method of search yields this one kind. The machine that it needs follows from the places
that it names, so a new part of a machine is a new place.
"""

import re
from collections.abc import Iterable, Iterator
from typing import Annotated, Literal

from msgspec import Meta, Struct
from msgspec.structs import replace

from neurotape.data.symbols import BLANK, CHANGE_NAME, CLASS_NAME, is_in

HeadName = Literal["head", "head2", "tape"]
ReaderName = Literal["input", "input2"]
# `cell` is the work tape's, under the head `tape`, and starts blank. `table` is the entry for the
# symbol in `input`, and starts as that symbol. Registers start blank.
Store = Literal["register", "register2", "register3", "cell", "table"]
Place = ReaderName | Store
Relation = Literal["<", "<=", "=", "!=", ">=", ">"]

# For each relation, the outcomes of a comparison that satisfy it: 0 less, 1 equal, 2 greater.
OUTCOMES: dict[Relation, tuple[int, ...]] = {
    "<": (0,), "<=": (0, 1), "=": (1,), "!=": (0, 2), ">=": (1, 2), ">": (2,),
}  # fmt: skip
HEADS: tuple[HeadName, ...] = ("head", "head2", "tape")


class Reader(Struct, frozen=True, omit_defaults=True):
    """A place that always holds the symbol under a head.

    Its tape has the whole input, the `part` before or after the first `separator`, or the "rest"
    after the first symbol. Each is padded with blanks to a ring one cell longer than the input.
    """

    name: ReaderName
    head: HeadName
    part: Literal["all", "before", "after", "rest"] = "all"
    separator: str = BLANK


class Is(Struct, frozen=True, omit_defaults=True, tag="is"):
    """Whether a place holds one of these symbols, or one of these classes."""

    place: Place
    symbols: tuple[str, ...] = ()
    classes: tuple[str, ...] = ()
    negated: bool = False

    def __post_init__(self) -> None:
        if not all(re.fullmatch(CLASS_NAME, name) for name in self.classes):
            raise ValueError("unknown class of symbols")

    def accepts(self, symbol: str) -> bool:
        inside = symbol in self.symbols or any(is_in(symbol, name) for name in self.classes)
        return inside != self.negated


class Compare(Struct, frozen=True, tag="compare"):
    """The order of two places' symbols, or of two heads' cells, of which the blank is the last."""

    left: Place | HeadName
    relation: Relation
    right: Place | HeadName

    def __post_init__(self) -> None:
        if (self.left in HEADS) != (self.right in HEADS):
            raise ValueError("a head can be compared only with a head")


class Put(Struct, frozen=True, omit_defaults=True, tag="put"):
    """Emit or store the symbol in `source` after a `change`; with no source, this `symbol`.

    Emitting a blank emits nothing.
    """

    target: Store | Literal["output"]
    source: Place | None = None
    symbol: str = BLANK
    change: str = ""

    def __post_init__(self) -> None:
        if not re.fullmatch(CHANGE_NAME, self.change):
            raise ValueError("unknown change of a symbol")


class Move(Struct, frozen=True, omit_defaults=True, tag="move"):
    """Move a head right by so many cells, or left if negative, round the ring.

    One that `stops` goes no further right than the blank, and no further left than the first
    cell. One that `rewinds` starts from the first cell.
    """

    head: HeadName
    by: Annotated[int, Meta(ge=-1000, le=1000)]
    stops: bool = False
    rewinds: bool = False


Test = Is | Compare
Step = Put | Move


class Rule(Struct, frozen=True):
    state: Annotated[int, Meta(ge=0)]
    tests: tuple[Test, ...]
    steps: tuple[Step, ...]  # taken in turn, each seeing what those before it did
    then: Annotated[int, Meta(ge=0)] | None  # the next state; None halts


READERS = (Reader("input", "head"), Reader("input2", "head2"))


class Program(Struct, frozen=True):
    """It starts in state 0, with every head on the first cell, and takes the first rule of its
    state whose tests all hold. If none does, it has no answer.

    `alphabet` is the examples' symbols, in order. The change "next" steps through these and the
    input's.
    """

    rules: tuple[Rule, ...]
    alphabet: tuple[str, ...]
    readers: tuple[Reader, Reader] = READERS

    def __post_init__(self) -> None:
        if tuple(reader.name for reader in self.readers) != ("input", "input2"):
            raise ValueError("the readers must be input and input2")
        if not {0, *(rule.then or 0 for rule in self.rules)} <= set(self.states):
            raise ValueError("a state has no rules")

    @property
    def states(self) -> list[int]:
        return sorted({rule.state for rule in self.rules})

    def parts(self) -> set[str]:
        """The places and heads that it uses."""
        names = {name for rule in self.rules for name in _names(rule)}
        names |= {"input"} if "table" in names else set()
        names |= {"tape"} if "cell" in names else set()
        return names | {reader.head for reader in self.readers if reader.name in names}


def _names(rule: Rule) -> Iterator[str]:
    for test in rule.tests:
        yield from [test.place] if isinstance(test, Is) else [test.left, test.right]
    for step in rule.steps:
        yield from (
            [step.head] if isinstance(step, Move) else filter(None, [step.target, step.source])
        )


def emitting(symbols: Iterable[str]) -> tuple[Step, ...]:
    return tuple(Put("output", symbol=symbol) for symbol in symbols)


def tidied(program: Program) -> Program:
    """The same behaviour in fewer states, numbered in order of first mention.

    A state that tests nothing is folded into the rules that enter it, and identical states merge.
    """
    by_state: dict[int, list[Rule]] = {}
    for rule in program.rules:
        by_state.setdefault(rule.state, []).append(rule)
    by_state = {state: [_folded(r, by_state) for r in rules] for state, rules in by_state.items()}
    first = by_state[0][0]
    start = first.then if not (first.tests or first.steps) and first.then is not None else 0
    # Moore's algorithm: split groups of states until each group's rules are alike.
    group = dict.fromkeys(by_state, 0)
    while True:
        numbers: dict[object, int] = {}
        finer = {
            state: numbers.setdefault(
                tuple((r.tests, r.steps, None if r.then is None else group[r.then]) for r in rules),
                len(numbers),
            )
            for state, rules in by_state.items()
        }
        if finer == group:
            break
        group = finer
    order, number, rules = [start], {group[start]: 0}, []
    for state in order:
        for rule in by_state[state]:
            if rule.then is not None and group[rule.then] not in number:
                number[group[rule.then]] = len(order)
                order.append(rule.then)
            then = None if rule.then is None else number[group[rule.then]]
            rules.append(replace(rule, state=number[group[state]], then=then))
    return replace(program, rules=tuple(rules))


def _folded(rule: Rule, by_state: dict[int, list[Rule]]) -> Rule:
    steps, then, passed = list(rule.steps), rule.then, {rule.state}
    while then is not None and then not in passed and not by_state[then][0].tests:
        passed.add(then)
        steps += by_state[then][0].steps
        then = by_state[then][0].then
    while then is None and steps and getattr(steps[-1], "target", None) != "output":
        steps.pop()
    return Rule(rule.state, rule.tests, tuple(_joined(steps)), then)


def _joined(steps: Iterable[Step]) -> list[Step]:
    """Successive moves of one head, as one where that is the same."""
    joined: list[Step] = []
    for step in steps:
        last = joined[-1] if joined else None
        if isinstance(step, Move) and isinstance(last, Move) and step.head == last.head:
            alike = step.stops == last.stops and (not step.stops or step.by * last.by > 0)
            if step.rewinds or alike or not last.by:
                joined.pop()
                if not step.rewinds:
                    step = replace(step, by=last.by + step.by, rewinds=last.rewinds)
        if isinstance(step, Put) or step.by or step.rewinds:
            joined.append(step)
    return joined
