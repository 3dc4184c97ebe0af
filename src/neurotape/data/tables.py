"""Reads the named columns of a CSV or TSV file, as people and spreadsheets save it."""

import csv
import io
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from neurotape.errors import UserError

MAX_BYTES = 20_000_000

_SEPARATORS = ",\t;|"
_HEADER_WITHIN = 50  # lines


class Columns(NamedTuple):
    """The columns to read, and the advice for a row with too few cells or too many."""

    names: tuple[str, ...]
    if_missing: str
    if_extra: str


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


def column_name(cell: str) -> str:
    return cell.strip().lower().removesuffix("s")


def table_rows(text: str, path: Path, columns: Columns) -> Iterator[tuple[list[str], int]]:
    """The wanted cells of each row that is not empty, and its line number."""
    lines = io.StringIO(text, newline=None).readlines()
    header_line, separator, names = _find_header(lines, path, columns.names)
    places = [names.index(column) for column in columns.names]
    reader = csv.reader(lines[header_line:], delimiter=separator, skipinitialspace=True)
    ended = header_line
    try:
        for cells in reader:
            line, ended = ended + 1, header_line + reader.line_num
            where = f"{path.name}, line {line}"
            if not "".join(cells).strip() or list(map(column_name, cells)) == names:
                continue
            if len(cells) <= max(places):
                if cells[0].lstrip().startswith("#"):
                    continue
                advice = columns.if_missing.format(separator=separator)
                raise UserError(f"{where}: a column is missing; {advice}")
            if any("\n" in cells[place] for place in places) and _runs_on(cells, separator):
                raise UserError(f"{where}: a quotation mark is not closed; close or double it")
            if "".join(cells[max(i for i, name in enumerate(names) if name) + 1 :]).strip():
                advice = columns.if_extra.format(separator=separator)
                raise UserError(f"{where}: more cells than the header has; {advice}")
            if any(cells[place].strip() for place in places):
                yield [cells[place] for place in places], line
    except csv.Error as error:
        raise UserError(f"{path.name}, line {ended + 1}: {error}; check its quotes") from None


def _runs_on(cells: list[str], separator: str) -> bool:
    """Whether a quoted cell has swallowed the rows below it."""
    return any(separator in cell.partition("\n")[2] for cell in cells)


def _find_header(
    lines: list[str], path: Path, wanted: tuple[str, ...]
) -> tuple[int, str, list[str]]:
    """The header's line number, the separator that it uses, and its column names."""
    for number, line in enumerate(lines[:_HEADER_WITHIN], start=1):
        for separator in _SEPARATORS:
            cells = next(
                csv.reader([line[:10_000]], delimiter=separator, skipinitialspace=True), []
            )
            names = [column_name(cell) for cell in cells]
            if all(column in names for column in wanted):
                if any(names.count(column) > 1 for column in wanted):
                    raise UserError(f"{path.name}, line {number}: a column appears twice; keep one")
                return number, separator, names
    raise UserError(
        f"{path.name}, line 1: no header with the columns {', '.join(wanted[:-1])} and "
        f"{wanted[-1]}; start the file with the line: {','.join(wanted)}"
    )
