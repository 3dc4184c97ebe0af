"""Where the boxes and arrows of a program's state diagram go."""

import textwrap
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

from neurotape.nvm.programs.listing import Line

_CHARACTER, _ROW, _HEADER, _GAP, _LANE, _MARGIN = 7.9, 24, 26, 22, 16, 56
_TEXT_LINE = 16
_COLUMNS, _MOST_LINES = 56, 4  # of a condition or its actions
_MOST_LANES = 12  # with more states than this, a row names the next one instead


class Row(NamedTuple):
    y: float
    line: Line
    condition: list[tuple[float, str]]  # each line of text, after its y
    actions: list[tuple[float, str]]
    arrow: str  # an SVG path; empty if the rule halts
    target: str  # the state that follows, if the arrow does not lead to it


class Box(NamedTuple):
    name: str
    y: float
    height: float
    rows: list[Row]


class Diagram(NamedTuple):
    width: float
    height: float
    left: float
    actions_left: float
    right: float
    boxes: list[Box]


def _width(text: str) -> float:
    return _CHARACTER * sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in text)


def _wrapped(text: str) -> list[str]:
    return textwrap.wrap(
        text, _COLUMNS, max_lines=_MOST_LINES, placeholder=" …", break_on_hyphens=False
    )


def lay_out(lines: Sequence[Line]) -> Diagram:
    """A box a state, a row a rule, and from each row an arrow to the state that follows."""
    texts = {line: (_wrapped(line.condition), _wrapped(line.actions or "wait")) for line in lines}
    heights = {line: _ROW + _TEXT_LINE * (max(map(len, texts[line])) - 1) for line in lines}
    by_state: dict[str, list[Line]] = {}
    for line in lines:
        by_state.setdefault(line.state, []).append(line)
    tops, bottom = {}, 4.0
    for name, rules in by_state.items():
        tops[name] = bottom
        bottom += _HEADER + sum(heights[line] for line in rules) + _GAP
    widest = [max(_width(t) for pair in texts.values() for t in pair[column]) for column in (0, 1)]
    actions_left = _MARGIN + 34 + widest[0]
    right = actions_left + 24 + widest[1]
    # Arrows into one state share a lane.
    lanes = {name: right + _LANE * (index + 2) for index, name in enumerate(by_state)}
    crowded = len(lanes) > _MOST_LANES

    def row(line: Line, top: float) -> Row:
        y = top + _ROW / 2
        condition, actions = (
            [(y + _TEXT_LINE * index, text) for index, text in enumerate(column)]
            for column in texts[line]
        )
        if line.following is None:
            return Row(y, line, condition, actions, "", "")
        if crowded:
            return Row(y, line, condition, actions, f"M{right:.0f} {y} h24", line.following)
        lane, end = lanes[line.following], tops[line.following] + _HEADER / 2
        turn = 7 if end > y else -7
        path = f"M{right:.0f} {y} H{lane - 7:.0f} q7 0 7 {turn} V{end - turn}"
        path += f" q0 {turn} -7 {turn} H{right + 2:.0f}"
        return Row(y, line, condition, actions, path, "")

    def box(name: str) -> Box:
        rows, top = [], tops[name] + _HEADER
        for line in by_state[name]:
            rows.append(row(line, top))
            top += heights[line]
        return Box(name, tops[name], top - tops[name], rows)

    width = right + 28 + max(map(_width, lanes)) if crowded else max(lanes.values())
    boxes = list(map(box, by_state))
    return Diagram(width + 8, bottom - _GAP + 4, _MARGIN, actions_left, right, boxes)
