"""Reads examples from CSV, TSV and JSON Lines files, as people and spreadsheets save them."""

import csv
import io
import json
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from neurotape.data.examples import MAX_EXAMPLES, Example, Symbols, distinct
from neurotape.errors import UserError

MAX_BYTES = 20_000_000

_COLUMNS = ("input", "output")
_SEPARATORS = ",\t;|"
_HEADER_WITHIN = 50  # lines

Cell = str | Symbols  # text still to be split, or a JSON list that came split


class Row(NamedTuple):
    input: Cell
    output: Cell
    line: int


def read_examples(path: Path, *, whole_words: bool = False) -> list[Example]:
    """Cells are split at spaces; if no cell has one, into characters, unless `whole_words`."""
    text = _read_text(path)
    is_json = path.suffix.lower() in (".jsonl", ".ndjson", ".json")
    rows = []
    for row in _json_rows(text, path) if is_json else _table_rows(text, path):
        rows.append(row)
        if len(rows) > MAX_EXAMPLES:
            break  # `distinct` names the line
    _refuse_comments(rows, path)
    cells = (cell for row in rows for cell in (row.input, row.output))
    unspaced = all(isinstance(cell, str) and len(cell.split()) < 2 for cell in cells)
    by_character = unspaced and not whole_words

    def split(cell: Cell) -> Symbols:
        if not isinstance(cell, str):
            return cell
        words = cell.split()
        return tuple("".join(words) if by_character else words)

    return distinct((Example(split(r.input), split(r.output), r.line) for r in rows), path.name)


def _refuse_comments(rows: list[Row], path: Path) -> None:
    """A spreadsheet pads a comment into a full row. Unless # is a symbol, it is no example."""
    marked = [row for row in rows if isinstance(row.input, str) and row.input.startswith("# ")]
    if marked and sum(row.input.count("#") + row.output.count("#") for row in rows) == len(marked):
        raise UserError(f"{path.name}, line {marked[0].line}: this looks like a comment; remove it")


def _read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
        if len(data) > MAX_BYTES:
            line = data.count(b"\n") + 1
            raise UserError(
                f"{path.name}, line {line}: the file is past the limit of "
                f"{MAX_BYTES // 10**6} MB; use fewer examples"
            )
        return unicodedata.normalize("NFC", data.decode("utf-8-sig"))
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise UserError(f"{path.name}, line {line}: not UTF-8 text; save as CSV UTF-8") from None


def _column_name(cell: str) -> str:
    return cell.strip().lower().removesuffix("s")


def _table_rows(text: str, path: Path) -> Iterator[Row]:
    lines = io.StringIO(text, newline=None).readlines()
    header_line, separator, names = _find_header(lines, path)
    places = [names.index(column) for column in _COLUMNS]
    reader = csv.reader(lines[header_line:], delimiter=separator, skipinitialspace=True)
    ended = header_line
    try:
        for cells in reader:
            line, ended = ended + 1, header_line + reader.line_num
            where = f"{path.name}, line {line}"
            if not "".join(cells).strip() or list(map(_column_name, cells)) == names:
                continue
            if len(cells) <= max(places):
                if cells[0].lstrip().startswith("#"):
                    continue
                raise UserError(
                    f"{where}: a column is missing; for an empty list, keep the {separator!r}"
                )
            if any("\n" in cells[place] for place in places) and _runs_on(cells, separator):
                raise UserError(f"{where}: a quotation mark is not closed; close or double it")
            if "".join(cells[max(i for i, name in enumerate(names) if name) + 1 :]).strip():
                raise UserError(
                    f"{where}: more cells than the header has; put spaces between symbols, "
                    f"and quote a cell that holds {separator!r}"
                )
            if any(cells[place].strip() for place in places):
                yield Row(cells[places[0]], cells[places[1]], line)
    except csv.Error as error:
        raise UserError(f"{path.name}, line {ended + 1}: {error}; check its quotes") from None


def _runs_on(cells: list[str], separator: str) -> bool:
    """Whether a quoted cell has swallowed the rows below it."""
    return any(separator in cell.partition("\n")[2] for cell in cells)


def _find_header(lines: list[str], path: Path) -> tuple[int, str, list[str]]:
    """The header's line number, the separator that it uses, and its column names."""
    for number, line in enumerate(lines[:_HEADER_WITHIN], start=1):
        for separator in _SEPARATORS:
            cells = next(
                csv.reader([line[:10_000]], delimiter=separator, skipinitialspace=True), []
            )
            names = [_column_name(cell) for cell in cells]
            if all(column in names for column in _COLUMNS):
                if any(names.count(column) > 1 for column in _COLUMNS):
                    raise UserError(f"{path.name}, line {number}: a column appears twice; keep one")
                return number, separator, names
    raise UserError(
        f"{path.name}, line 1: no header with the columns input and output; "
        "start the file with the line: input,output"
    )


def _json_rows(text: str, path: Path) -> Iterator[Row]:
    for line, source in enumerate(io.StringIO(text, newline=None), start=1):
        if not source.strip():
            continue
        where = f"{path.name}, line {line}"
        try:
            # Numbers stay as they were typed: 1.50 and 1.5 are different words.
            record = json.loads(source, parse_int=str, parse_float=str, parse_constant=str)
        except (ValueError, RecursionError):
            record = None
        if not isinstance(record, dict):
            raise UserError(f'{where}: expected one object a line: {{"input": ..., "output": ...}}')
        fields = {_column_name(key): value for key, value in record.items()}
        items, answer = (_json_cell(fields.get(name), f"{where}: {name}") for name in _COLUMNS)
        yield Row(items, answer, line)


def _json_cell(value: Any, where: str) -> Cell:
    if isinstance(value, str):
        return unicodedata.normalize("NFC", value)
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        if any(len(item.split()) != 1 for item in value):
            raise UserError(f"{where} has an empty symbol or one with a space; use single words")
        return tuple(unicodedata.normalize("NFC", item.strip()) for item in value)
    raise UserError(f"{where} is missing, or is not text or a list of words; [] is the empty list")
