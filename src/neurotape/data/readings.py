"""Turns rows, from a file or from Python, into examples: lists of symbols."""

import unicodedata
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Literal, NamedTuple

from neurotape.data.bracketed_lists import parse_list
from neurotape.data.examples import (
    Cell,
    Example,
    Row,
    Symbols,
    check_limits,
    distinct,
    past_limits,
    place,
    show,
)
from neurotape.data.notation import Notation, read
from neurotape.data.splitting import (
    characters_or_text,
    plausible_notations,
    spaces_are_rare,
    stray_space,
)
from neurotape.errors import UserError

Split = Literal["characters", "words"]


class Reading(NamedTuple):
    notation: Notation
    examples: list[Example]
    notes: tuple[str, ...] = ()  # what was assumed, as lines to print


def readings_of(
    rows: Sequence[Row], source: str, split: Split | None = None, notation: Notation | None = None
) -> list[Reading]:
    """The plausible readings, likeliest first; or the one that `split` or `notation` asks for."""
    if split not in (None, "characters", "words"):
        raise UserError(f"split cannot be {split!r}; give characters or words")
    if split == "characters":
        _refuse_words(rows, source)
        notation = notation or characters_or_text(rows)
    elif notation not in ("text", "characters"):
        rows = _with_lists(rows, source)
        notation = notation or split
    notations = [notation] if notation else plausible_notations(rows)
    return [_reading(rows, source, each) for each in notations]


def training_reading(rows: Sequence[Row], source: str, length: int, symbols: int) -> Reading:
    """`train` learns one reading and has no --split, so spaces that are common separate words,
    wherever those fit its limits."""
    rows = _with_lists(rows, source)
    notations = plausible_notations(rows)
    is_plain = all(isinstance(cell, str) for row in rows for cell in row.cells)
    if is_plain and (stray := stray_space(rows)):
        cell, line = stray
        raise UserError(
            f"{source}, {place(source, line)}: {show([cell])} has a space, unlike the other "
            "examples; remove it, or use neurotape induce, which reads a space as a character"
        )
    candidates = notations[:1]
    if is_plain and "text" in notations and not spaces_are_rare(rows):
        candidates = ["words", "text"]
    readings = [_reading(rows, source, each) for each in candidates]
    fitting = (each for each in readings if not past_limits(each.examples, source, length, symbols))
    reading = next(fitting, readings[candidates.index(notations[0])])
    check_limits(reading.examples, source, length, symbols)
    if reading.notation == "text":
        return reading._replace(notes=(f"{source}: each character is a symbol, spaces included.",))
    if reading.notation != notations[0]:
        note = f"{source}: each word is a symbol; for a rule on characters, use neurotape induce."
        return reading._replace(notes=(note,))
    return reading


def split_rows(rows: Iterable[Row], split: Callable[[str], Iterable[str]]) -> list[Example]:
    """Exact repeats count once."""

    def symbols(cell: Cell) -> Symbols:
        items = split(cell) if isinstance(cell, str) else (item.strip() or item for item in cell)
        return tuple(map(_composed, items))

    return distinct(Example(symbols(row.input), symbols(row.output), row.line) for row in rows)


def _composed(text: str) -> str:
    return unicodedata.normalize("NFC", text)


def _reading(rows: Sequence[Row], source: str, notation: Notation) -> Reading:
    for row in rows:
        for item in (item for cell in row.cells if not isinstance(cell, str) for item in cell):
            if len(item.split()) != 1 and not (notation == "text" and len(item) == 1):
                raise UserError(
                    f"{source}, {place(source, row.line)}: the symbol {show([item])} is empty or "
                    "has a space; use single words, such as New_York"
                )
    # Whether brackets mark a list was settled for the whole column, not cell by cell.
    split = str.split if notation == "words" else partial(read, notation=notation)
    return Reading(notation, split_rows(rows, split))


def _refuse_words(rows: Sequence[Row], source: str) -> None:
    for row in rows:
        for item in (item for cell in row.cells if not isinstance(cell, str) for item in cell):
            if len(_composed(item)) > 1:
                raise UserError(
                    f"{source}, {place(source, row.line)}: {show([item])} is one item of a list, "
                    "and not a character; leave out --split characters"
                )


def _with_lists(rows: Sequence[Row], source: str) -> list[Row]:
    """The rows, with each column of lists in brackets parsed."""
    written = [[row.input for row in rows], [row.output for row in rows]]
    parsed = [[_parsed(cell) for cell in column] for column in written]
    found = [_lists_in(*each) for each in zip(written, parsed, strict=True)]
    # Where every list has one item, the rule may be to add or remove the brackets.
    if not all(found) and all(len(items) == 1 for lists in found for items in lists):
        return list(rows)
    inputs, outputs = (parsed[n] if found[n] else written[n] for n in range(2))
    for lists, column in zip(found, parsed, strict=True):
        for cell, row in zip(column, rows, strict=True):
            if lists and isinstance(cell, str) and cell.strip():
                raise UserError(
                    f"{source}, {place(source, row.line)}: {show([cell])} is not a list like the "
                    "rest of its column; write it as [1, 2] or ['a', 'b']"
                )
    return [Row(a, b, row.line) for a, b, row in zip(inputs, outputs, rows, strict=True)]


def _parsed(cell: Cell) -> Cell:
    items = parse_list(cell) if isinstance(cell, str) and "[" in cell else None
    return cell if items is None else items


def _lists_in(written: Sequence[Cell], parsed: Sequence[Cell]) -> list[Cell]:
    """The lists in brackets, if nearly all of the column's text is such."""
    texts = [b for a, b in zip(written, parsed, strict=True) if isinstance(a, str) and a.strip()]
    lists: list[Cell] = [cell for cell in texts if not isinstance(cell, str)]
    is_whole = len(lists) == len(texts)
    return lists if is_whole or (len(lists) >= 0.9 * len(texts) and any(lists)) else []
