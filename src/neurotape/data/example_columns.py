"""Finds which columns of a table hold the inputs and outputs, and where its examples begin."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from shlex import quote

from neurotape.data.examples import show
from neurotape.data.headers import is_header
from neurotape.data.tables import (
    SEPARATORS,
    Layout,
    Record,
    find_column,
    find_header,
    first_records,
    likeliest_separator,
    width_of,
)
from neurotape.errors import UserError

ColumnNames = tuple[str | None, str | None]  # of the input and the output: names, or numbers from 1

DEFAULT_NAMES = ("input", "output")

_MOST_LISTED = 12


def find_layout(text: str, path: Path, names: ColumnNames) -> tuple[Layout, tuple[str, ...]]:
    """The layout, and a note on each thing that was assumed."""
    wanted = [name or default for name, default in zip(names, DEFAULT_NAMES, strict=True)]
    notes = []
    if not (layout := find_header(text, path, wanted) if not _has_number(names) else None):
        layout = _infer_layout(text, path, names)
        role = "the header" if layout.has_header else "an example"
        source, target = (place + 1 for place in layout.places)
        notes.append(
            f"{path.name}: line {layout.first.line} is taken as {role}, column {source} as the "
            f"input and column {target} as the output."
        )
    if layout.places[0] == layout.places[1]:
        raise UserError(f"{path.name}: the input and the output are one column; choose two")
    if text[: layout.first.start].strip(SEPARATORS + " \n"):
        notes.append(f"{path.name}: the text above line {layout.first.line} is skipped.")
    return layout, tuple(notes)


def _has_number(names: ColumnNames) -> bool:
    return any(name and name.isdecimal() for name in names)


def _infer_layout(text: str, path: Path, names: ColumnNames) -> Layout:
    separator = _separator(text, path)
    records = _without_titles(first_records(text, separator))
    if not records:
        raise UserError(
            f"{path.name}, line 1: no header, and no second column; start the file with the line "
            "input,output and put a comma between each input and its output"
        )
    first, width = records[0], _usual_width(records)
    header = (first.cells + [""] * width)[:width]
    named = [
        _place(name, default, header) for name, default in zip(names, DEFAULT_NAMES, strict=True)
    ]
    places = _complete(named, names, width)
    if places is None:
        raise _no_such_columns(path, first, header, names)
    if any(name and not name.isdecimal() for name in names):
        return Layout(separator, first, True, places, width)
    pairs = [
        (record.cells[places[0]].strip(), record.cells[places[1]].strip())
        for record in records
        if len(record.cells) > max(places)
    ]
    has_header = is_header(pairs[0], pairs[1:]) if len(first.cells) > max(places) else False
    if has_header is None and not _has_number(names):
        source, target = (quote(cell) for cell in pairs[0])
        raise UserError(
            f"{path.name}, line {first.line}: is {show([separator.join(header)])} a header or an "
            f"example? Put the line {separator.join(DEFAULT_NAMES)} in its place or above it; or "
            f"give induce --input-column {source} --output-column {target} for a header, "
            "--input-column 1 --output-column 2 for an example"
        )
    return Layout(separator, first, bool(has_header), places, width)


def _separator(text: str, path: Path) -> str:
    """Of those that split the most rows: a tab, or else the one that makes two columns."""
    likeliest = likeliest_separator(text)
    if likeliest == "\t":
        return likeliest
    tables = {
        separator: [record for record in first_records(text, separator) if len(record.cells) > 1]
        for separator in SEPARATORS
    }
    in_two = [
        separator
        for separator, records in tables.items()
        if records and len(records) == len(tables[likeliest]) and _usual_width(records) == 2
    ]
    if len(in_two) > 1:
        raise UserError(
            f"{path.name}, line 1: no header, and either {in_two[0]!r} or {in_two[1]!r} could "
            f"separate the columns; start the file with the line {in_two[0].join(DEFAULT_NAMES)} "
            f"or {in_two[1].join(DEFAULT_NAMES)}"
        )
    return in_two[0] if in_two else likeliest


def _without_titles(records: list[Record]) -> list[Record]:
    """A spreadsheet pads a title with empty cells, so it looks like an example with no output."""
    start = next((n for n, record in enumerate(records) if width_of(record) > 1), len(records))
    if records[start : start + 1] and records[start].cells[0] == "sep=":
        start += 1
    body = records[start:]
    if any(width_of(record) == 1 < len(record.cells) for record in body):
        return [record for record in records[:start] if _may_be_example(record)] + body
    return body


def _may_be_example(record: Record) -> bool:
    return len(record.cells) > 1 and record.cells[0] != "sep="


def _usual_width(records: Sequence[Record]) -> int:
    """The commonest number of cells, without the columns at the end that are always empty."""
    ((cells, _),) = Counter(len(record.cells) for record in records).most_common(1)
    return max(2, min(cells, max(map(width_of, records))))


def _place(name: str | None, default: str, header: Sequence[str]) -> int | None:
    if name and name.isdecimal():
        return int(name) - 1 if 1 <= int(name) <= len(header) else None
    places = find_column(name or default, header)
    return places[0] if len(places) == 1 else None


def _complete(places: Sequence[int | None], names: ColumnNames, width: int) -> list[int] | None:
    """In a table of two columns, one that was not asked for by name is the other one."""
    source, target = places
    if source is not None and target is not None:
        return [source, target]
    if width > 2 or any(name and place is None for name, place in zip(names, places, strict=True)):
        return None
    return [1, 0] if source == 1 or target == 0 else [0, 1]


def _no_such_columns(
    path: Path, first: Record, header: Sequence[str], names: ColumnNames
) -> UserError:
    wanted = (name or default for name, default in zip(names, DEFAULT_NAMES, strict=True))
    found = [f"{n} {show([cell.strip()])}" for n, cell in enumerate(header[:_MOST_LISTED], start=1)]
    return UserError(
        f"{path.name}, line {first.line}: no header with the columns {' and '.join(wanted)}; the "
        f"columns are {', '.join(found)}{', ...' * (len(header) > _MOST_LISTED)}. Call two of them "
        "input and output in a header line, or give induce --input-column and "
        "--output-column, each with a name or a number"
    )
