"""Reads the named columns of a CSV or TSV file, as people and spreadsheets save it."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from neurotape.errors import UserError

MAX_BYTES = 20_000_000
SEPARATORS = ",\t;|"

_HEADER_WITHIN = 50  # lines
# RFC 4180, with spaces allowed around a quoted cell. The csv module either refuses those or
# accepts an unclosed quote, and its limit on a cell's size can be raised only for the process.
_CELL = r' *+(?:"((?:[^"]++|"")*+)" *+|(?!")([^{0}\n]*+))([{0}\n]|\Z)'
_CELLS = {separator: re.compile(_CELL.format(separator)) for separator in SEPARATORS}


class Columns(NamedTuple):
    """The columns to read, and the advice for a row with too few cells or too many."""

    names: tuple[str, ...]
    if_missing: str
    if_extra: str


class Record(NamedTuple):
    cells: list[str]
    line: int
    start: int  # offsets in the text
    end: int


class Layout(NamedTuple):
    separator: str
    first: Record  # the header, or else the first row
    has_header: bool
    places: Sequence[int]  # of the wanted columns
    width: int


def read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
        if len(data) > MAX_BYTES:
            line = data.count(b"\n") + 1
            raise UserError(
                f"{path.name}, line {line}: the file is past the limit of "
                f"{MAX_BYTES // 10**6} MB; use fewer rows"
            )
        return unicodedata.normalize("NFC", data.decode("utf-8-sig"))
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise UserError(f"{path.name}, line {line}: not UTF-8 text; save as CSV UTF-8") from None


def with_line_feeds(text: str) -> str:
    """Every line ending as "\\n", as the functions that take offsets need."""
    return text.replace("\r\n", "\n").replace("\r", "\n")


def find_column(name: str, header: Sequence[str]) -> list[int]:
    """The places with this name, in any case; failing that, with its plural or singular."""
    name, cells = name.strip().lower(), [cell.strip().lower() for cell in header]
    exact = [place for place, cell in enumerate(cells) if cell == name]
    return exact or [
        place for place, cell in enumerate(cells) if name in (cell + "s", cell.removesuffix("s"))
    ]


def table_rows(text: str, path: Path, columns: Columns) -> Iterator[tuple[list[str], int]]:
    """The wanted cells of each row that is not empty, and its line number."""
    text = with_line_feeds(text)
    if layout := find_header(text, path, columns.names):
        return rows_in(text, path, layout, columns)
    *others, last = columns.names
    raise UserError(
        f"{path.name}, line 1: no header with the columns {', '.join(others)} and {last}; "
        f"start the file with the line: {likeliest_separator(text).join(columns.names)}"
    )


def find_header(text: str, path: Path, wanted: Sequence[str]) -> Layout | None:
    for separator in SEPARATORS:
        for record in first_records(text, separator):
            found = [find_column(name, record.cells) for name in wanted]
            if not all(found) or width_of(record) < 2:
                continue
            if any(len(places) > 1 for places in found):
                raise UserError(
                    f"{path.name}, line {record.line}: a column appears twice; keep one"
                )
            return Layout(separator, record, True, [each[0] for each in found], width_of(record))
    return None


def first_records(text: str, separator: str) -> list[Record]:
    """Those that are not empty. A line with bad quotes is passed over: it may be a title."""
    records, start, line = [], 0, 1
    while start < len(text) and line <= _HEADER_WITHIN:
        record = _record(text, start, line, separator)
        if record and width_of(record):
            records.append(record)
        end = record.end if record else text.find("\n", start) + 1 or len(text)
        start, line = end, line + text.count("\n", start, end)
    return records


def likeliest_separator(text: str) -> str:
    """The one that splits the most rows. A tab wins a tie, since cells seldom hold one."""

    def rows_split(separator: str) -> tuple[int, bool]:
        count = sum(len(record.cells) > 1 for record in first_records(text, separator))
        return count, count > 0 and separator == "\t"

    return max(SEPARATORS, key=rows_split)


def width_of(record: Record) -> int:
    """The number of cells, without the empty ones at the end."""
    return max((n for n, cell in enumerate(record.cells, start=1) if cell.strip()), default=0)


def rows_in(
    text: str, path: Path, layout: Layout, columns: Columns
) -> Iterator[tuple[list[str], int]]:
    """As `table_rows`, for a layout that is already known."""
    separator, first, has_header, places, width = layout
    header = [cell.strip() for cell in first.cells[:width]] if has_header else None
    for record in _records(text, path, first, separator):
        cells, where = record.cells, f"{path.name}, line {record.line}"
        if not width_of(record) or [cell.strip() for cell in cells[:width]] == header:
            continue
        if len(cells) <= max(places):
            if cells[0].lstrip().startswith("#"):
                continue
            advice = columns.if_missing.format(separator=separator)
            raise UserError(f"{where}: a column is missing; {advice}")
        if width_of(record) > width:
            advice = columns.if_extra.format(separator=separator)
            raise UserError(f"{where}: more cells than the table has columns; {advice}")
        if any(cells[place].strip() for place in places):
            yield [cells[place] for place in places], record.line


def _records(text: str, path: Path, first: Record, separator: str) -> Iterator[Record]:
    start, line = first.start, first.line
    while start < len(text):
        if not (record := _record(text, start, line, separator)):
            raise UserError(
                f"{path.name}, line {line}: a quotation mark is not closed at the end of its "
                "cell; put the whole cell in quotes, and double any inside it"
            )
        yield record
        start, line = record.end, line + text.count("\n", start, record.end)


def _record(text: str, start: int, line: int, separator: str) -> Record | None:
    """The record that begins at `start`, or None if its quotes are bad."""
    cells, end = [], start
    while match := _CELLS[separator].match(text, end):
        quoted, plain, ending = match.groups()
        cells.append(plain if quoted is None else quoted.replace('""', '"'))
        end = match.end()
        if ending != separator:
            return Record(cells, line, start, end)
    return None
