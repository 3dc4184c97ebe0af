"""A program in words."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

from neurotape.data.symbols import BLANK, NEXT, rank
from neurotape.nvm.programs.program import (
    READERS,
    Compare,
    Is,
    Move,
    Program,
    Put,
    Reader,
    Rule,
    Step,
    Test,
)

_PLACES = {"cell": "tape cell", "table": "table[input]"}
_NOUNS = ("digit", "letter", "vowel", "consonant")
_WIDEST_ALIGNED = 72
_LONGEST_GROUP = 12  # actions in a repeated group


class Line(NamedTuple):
    state: str
    condition: str
    actions: str
    following: str | None  # None if it halts


def state_name(number: int) -> str:
    """A to Z, then AA, AB and so on."""
    before, letter = divmod(number, 26)
    return (state_name(before - 1) if before else "") + chr(ord("A") + letter)


def lines(program: Program) -> list[Line]:
    """One for each rule, in their order."""
    open_states = {rule.state for rule in program.rules if not rule.tests}
    joined = all(len(symbol) == 1 for symbol in program.alphabet)
    earlier: dict[int, list[Rule]] = {}
    rows = []
    for rule in program.rules:
        closed, before = rule.state not in open_states, earlier.setdefault(rule.state, [])
        tests = [_test(test, program.alphabet, closed=closed) for test in rule.tests]
        actions = _without_repeats(_actions(rule.steps, joined=joined))
        rows.append(
            Line(
                state_name(rule.state),
                " and ".join(tests) or _remainder(before),
                ", ".join(actions + ["halt"] * (rule.then is None)),
                None if rule.then is None else state_name(rule.then),
            )
        )
        before.append(rule)
    return rows


def listing(program: Program) -> str:
    rows, parts = lines(program), program.parts()
    widths = [len(row.condition) for row in rows]
    width = max((size for size in widths if size <= _WIDEST_ALIGNED), default=0)
    text = [_note(r) for r in program.readers if r.name in parts and r not in READERS]
    if "table" in parts:
        text.append("table[x] starts as x; emitting a blank emits nothing")
    for state in map(state_name, program.states):
        text.append(f"state {state}" + " (start)" * (state == state_name(0)))
        for row in (row for row in rows if row.state == state):
            jump = f"go to {row.following}" if row.following not in (None, state) else ""
            actions = ", ".join(filter(None, [row.actions, jump])) or "wait"
            text.append(f"  {row.condition:{width}}  ->  {actions}")
    return "\n".join(text)


def legend(program: Program) -> str:
    """What a reader must know to follow this program's listing."""
    steps = [step for rule in program.rules for step in rule.steps]
    moves = [step for step in steps if isinstance(step, Move)]
    changes = {step.change for step in steps if isinstance(step, Put)}
    parts, ring = program.parts(), any(move.by and not move.stops for move in moves)
    tape = "The input and one blank lie " + ("on a ring" if ring else "in a row")
    heads = "input is the symbol under the head"
    if "input2" in parts and program.readers[1] == READERS[1]:
        heads = "input and input2 are the symbols under head and head2"
    notions = {
        "skip stops at the blank or the first symbol": any(m.by and m.stops for m in moves),
        "rewind returns to the first symbol": any(m.rewinds and not _to_end(m) for m in moves),
        "the end is the blank": any(map(_to_end, moves)),
        "registers start blank": any(name.startswith("register") for name in parts),
        "the tape is a second ring, of blanks at first": "cell" in parts,
        "symbols follow each other in sorted order, then blank": NEXT in changes,
    }
    sentences = [
        f"{tape}, and {heads}",
        "each state takes its first rule that fits" * (len(program.rules) > len(program.states)),
        "; ".join(notion for notion, used in notions.items() if used),
    ]
    return " ".join(f"{text[0].upper()}{text[1:]}." for text in sentences if text)


def _note(reader: Reader) -> str:
    head = "the head" if reader.head == "head" else reader.head
    if reader.part in ("all", "rest"):
        return f"{reader.name} reads the cell {'under' if reader.part == 'all' else 'after'} {head}"
    under = f", under {head}" * (reader.head != "head")
    return f"{reader.name} reads the part {reader.part} {reader.separator!r}{under}"


def _remainder(earlier: Sequence[Rule]) -> str:
    """The condition of a rule that tests nothing."""
    if [rule.tests for rule in earlier] == [(Is("input", (BLANK,)),)]:
        return "input is not blank"
    return "otherwise" if earlier else "always"


def _test(test: Test, alphabet: Sequence[str], *, closed: bool) -> str:
    """In a `closed` state no rule takes what is left, so the alphabet is all that matters."""
    if isinstance(test, Compare):
        left, right = (_PLACES.get(name, name) for name in (test.left, test.right))
        return f"{left} {test.relation} {right}"
    name = _PLACES.get(test.place, test.place)
    if closed and BLANK in test.symbols and not (test.negated or test.classes):
        rest = [symbol for symbol in alphabet if symbol not in test.symbols]
        if len(rest) == 1 and len(test.symbols) == len(alphabet) > 2:
            return f"{name} is not {rest[0]!r}"
    words = _symbols(test.symbols, alphabet)
    words += [f"a {name}" if name in _NOUNS else name for name in test.classes]
    if not words:
        return f"{name} is {'anything' if test.negated else 'nothing'}"
    if test.negated and len(words) > 1:
        return f"{name} is neither {' nor '.join(words)}"
    return f"{name} is {'not ' * test.negated}{' or '.join(words)}"


def _symbols(symbols: Sequence[str], alphabet: Sequence[str]) -> list[str]:
    """Such as: blank, '1'..'4', '9'."""
    chosen = set(symbols)
    words = ["blank"] * (BLANK in chosen)
    for inside, run in itertools.groupby(alphabet, key=chosen.__contains__):
        quoted = list(map(repr, run)) if inside else []
        words += quoted if len(quoted) < 3 else [f"{quoted[0]}..{quoted[-1]}"]
    return words + [repr(symbol) for symbol in sorted(chosen - {BLANK, *alphabet}, key=rank)]


def _actions(steps: Sequence[Step], *, joined: bool) -> list[str]:
    actions = []
    for constant, run in itertools.groupby(steps, key=lambda step: bool(_constant(step))):
        if constant:
            symbols = list(map(_constant, run))
            if joined and all(len(symbol) == 1 for symbol in symbols):
                symbols = ["".join(symbols)]
            actions.append("emit " + " ".join(map(repr, symbols)))
        else:
            for step in run:
                actions += _move(step) if isinstance(step, Move) else [_put(step)]
    return actions


def _constant(step: Step) -> str:
    """The symbol that a step emits, if it is always the same."""
    fixed = isinstance(step, Put) and step == Put("output", symbol=step.symbol)
    return step.symbol if isinstance(step, Put) and fixed else BLANK


def _put(step: Put) -> str:
    value = repr(step.symbol) if step.symbol else "blank"
    if step.source:
        value = _PLACES.get(step.source, step.source)
    if step.change == NEXT and step.source == step.target:
        value = "next symbol"
    elif step.change.isalpha():
        value = f"{step.change}({value})"
    elif step.change:
        value = f"{value} {step.change[0]} {step.change[1:]}"
    if step.target == "output":
        return f"emit {value}"
    return f"{_PLACES.get(step.target, step.target)} = {value}"


def _to_end(move: Move) -> bool:
    return move.rewinds and move.by < 0 and not move.stops


def _move(move: Move) -> list[str]:
    head, by = "" if move.head == "head" else f" {move.head}", move.by
    actions = [f"rewind{head}"] * move.rewinds
    if _to_end(move):
        actions, by = [f"move{head} to the end"], by + 1
    if by:
        verb, direction = "skip" if move.stops else "move", "right" if by > 0 else "left"
        actions.append(f"{verb}{head} {direction}" + f" {abs(by)}" * (abs(by) > 1))
    return actions


def _without_repeats(actions: list[str]) -> list[str]:
    """Write a group that repeats once, with its count, wherever that is shorter."""
    written, start = [], 0
    while start < len(actions):
        saved, text, length = 0, actions[start], 1
        for size in range(1, min(_LONGEST_GROUP, (len(actions) - start) // 2) + 1):
            group, end = actions[start : start + size], start + size
            while actions[end : end + size] == group:
                end += size
            short = f"{(end - start) // size} times ({', '.join(group)})"
            if (saving := len(", ".join(actions[start:end])) - len(short)) > saved:
                saved, text, length = saving, short, end - start
        written.append(text)
        start += length
    return written
