"""Where the boxes and arrows of a program's state diagram go."""

import itertools
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

from neurotape.nvm.programs.listing import Line

_CHARACTER, _ROW, _HEADER, _GAP, _LANE, _MARGIN = 7.9, 24, 26, 22, 16, 56


class Row(NamedTuple):
    y: float
    line: Line
    arrow: str  # an SVG path; empty if the rule halts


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


def lay_out(lines: Sequence[Line]) -> Diagram:
    """A box a state, a row a rule, and from each row an arrow to the state that follows."""
    by_state = {name: list(own) for name, own in itertools.groupby(lines, lambda line: line.state)}
    tops, bottom = {}, 4.0
    for name, own in by_state.items():
        tops[name] = bottom
        bottom += _HEADER + _ROW * len(own) + _GAP
    actions_left = _MARGIN + 34 + max(_width(line.condition) for line in lines)
    right = actions_left + 24 + max(_width(line.actions or "wait") for line in lines)
    # Arrows into one state share a lane.
    lanes = {name: right + _LANE * (index + 2) for index, name in enumerate(by_state)}

    def row(line: Line, place: int) -> Row:
        y = tops[line.state] + _HEADER + _ROW * (place + 0.5)
        if line.following is None or line.following not in tops:
            return Row(y, line, "")
        lane, end = lanes[line.following], tops[line.following] + _HEADER / 2
        turn = 7 if end > y else -7
        path = f"M{right:.0f} {y} H{lane - 7:.0f} q7 0 7 {turn} V{end - turn}"
        path += f" q0 {turn} -7 {turn} H{right + 2:.0f}"
        return Row(y, line, path)

    boxes = [
        Box(
            name,
            tops[name],
            _HEADER + _ROW * len(own),
            [row(line, i) for i, line in enumerate(own)],
        )
        for name, own in by_state.items()
    ]
    return Diagram(max(lanes.values()) + 8, bottom - _GAP + 4, _MARGIN, actions_left, right, boxes)
