"""A program in words."""

import itertools
import string
from collections.abc import Sequence
from typing import NamedTuple

from neurotape.data.alphabet import Alphabet
from neurotape.nvm.machine import INPUT, OUTPUT, PADDING, Pathway, Sense
from neurotape.nvm.programs.ladder import REGISTER, SECOND_INPUT
from neurotape.nvm.programs.program import Program, Rule

STATE_NAMES = string.ascii_uppercase
_NAMES = {
    INPUT: "input",
    SECOND_INPUT: "input2",
    OUTPUT: "last output",
    REGISTER: "register",
    "m": "tape",
}
_ORDERS: dict[tuple[int, ...], str] = {
    (0,): "<", (1,): "=", (2,): ">", (0, 1): "<=", (1, 2): ">=", (0, 2): "!=",
}  # fmt: skip


class Line(NamedTuple):
    state: str
    condition: str
    actions: str
    following: str | None  # None if it halts


def lines(program: Program, alphabet: Alphabet) -> list[Line]:
    return [_line(rule, program, alphabet) for rule in program.rules]


def listing(program: Program, alphabet: Alphabet) -> str:
    rows = lines(program, alphabet)
    width = max(len(row.condition) for row in rows)
    text = []
    for head in program.machine.heads:
        if head.part == "rest":
            text.append(f"{_NAMES[head.register]} reads the cell after the head")
        elif head.part != "all":
            (mark,) = alphabet.decode([head.separator])
            text.append(f"{_NAMES[head.register]} reads the part {head.part} {mark!r}")
    if Pathway(OUTPUT, INPUT, plastic=True) in program.machine.pathways:
        text.append("table[x] starts as x; emitting a blank emits nothing")
    for state, own in itertools.groupby(rows, key=lambda row: row.state):
        text.append(f"state {state}" + " (start)" * (state == STATE_NAMES[0]))
        for row in own:
            jump = f"go to {row.following}" if row.following not in (None, state) else ""
            actions = ", ".join(filter(None, [row.actions, jump])) or "wait"
            text.append(f"  {row.condition:{width}}  ->  {actions}")
    return "\n".join(text)


def _line(rule: Rule, program: Program, alphabet: Alphabet) -> Line:
    senses = program.machine.senses
    tests = [_test(senses[s], readings, alphabet) for s, readings in rule.when.items() if s]
    # All of a tick's gates act on the values from before it, so storing is listed before moving.
    opened = sorted(
        program.opened(rule.action),
        key=lambda each: (each[0].target != OUTPUT, not each[1], each[0].target != REGISTER),
    )
    actions = ", ".join(_action(pathway, learns, alphabet) for pathway, learns in opened)
    following = None if program.halts(rule.action) else STATE_NAMES[rule.action[0]]
    return Line(STATE_NAMES[rule.state], " and ".join(tests) or "always", actions, following)


def _test(sense: Sense, readings: tuple[int, ...], alphabet: Alphabet) -> str:
    name = _NAMES[sense.layer]
    if sense.other:
        return f"{name} {_ORDERS[readings]} {_NAMES[sense.other]}"
    if sense.kind == "blank":
        return f"{name} is blank" if readings == (0,) else f"{name} is not blank"
    rest = [value for value in range(alphabet.size) if value not in readings]
    if len(rest) == 1 < len(readings) - 1 or rest == [PADDING]:
        return f"{name} is not {_values(rest, alphabet)}"
    return f"{name} is {_values(readings, alphabet)}"


def _values(values: Sequence[int], alphabet: Alphabet) -> str:
    """Such as: blank or '1'..'4' or '9'."""
    words = ["blank"] * (PADDING in values)
    symbols = [value for value in values if value != PADDING]
    for _, run in itertools.groupby(enumerate(symbols), key=lambda pair: pair[1] - pair[0]):
        quoted = [repr(symbol) for symbol in alphabet.decode(value for _, value in run)]
        words += quoted if len(quoted) < 3 else [f"{quoted[0]}..{quoted[-1]}"]
    return " or ".join(words)


def _action(pathway: Pathway, learns: bool, alphabet: Alphabet) -> str:
    if pathway.halts:
        return "halt"
    if pathway.plastic and pathway.target == OUTPUT:
        return "table[input] = previous tick's output" if learns else "emit table[input]"
    if pathway.plastic:
        return "tape cell = register" if learns else "register = tape cell"
    if pathway.target not in (OUTPUT, REGISTER):
        direction = "right" if pathway.shift > 0 else "left"
        return " ".join(
            filter(
                None,
                ["move", {"head": "", "m": "tape"}.get(pathway.target, pathway.target), direction],
            )
        )
    if pathway.shift:
        value = "next symbol"
    else:
        value = (
            _NAMES[pathway.source] if pathway.load is None else _values([pathway.load], alphabet)
        )
    return f"emit {value}" if pathway.target == OUTPUT else f"register = {value}"
