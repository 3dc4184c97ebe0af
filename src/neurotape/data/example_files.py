"""Reads examples from CSV, TSV and JSON Lines files, as people and spreadsheets save them."""

import io
import json
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from neurotape.data.examples import MAX_EXAMPLES, Example, Symbols, distinct
from neurotape.data.tables import Columns, column_name, read_text, table_rows
from neurotape.errors import UserError

_COLUMNS = Columns(
    ("input", "output"),
    if_missing="for an empty list, keep the {separator!r}",
    if_extra="put spaces between symbols, and quote a cell that holds {separator!r}",
)

Cell = str | Symbols  # text still to be split, or a JSON list that came split


class Row(NamedTuple):
    input: Cell
    output: Cell
    line: int


def read_examples(path: Path, *, whole_words: bool = False) -> list[Example]:
    """Cells are split at spaces; if no cell has one, into characters, unless `whole_words`."""
    text = read_text(path)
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


def _table_rows(text: str, path: Path) -> Iterator[Row]:
    for (items, answer), line in table_rows(text, path, _COLUMNS):
        yield Row(items, answer, line)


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
        fields = {column_name(key): value for key, value in record.items()}
        items, answer = (
            _json_cell(fields.get(name), f"{where}: {name}") for name in _COLUMNS.names
        )
        yield Row(items, answer, line)


def _json_cell(value: Any, where: str) -> Cell:
    if isinstance(value, str):
        return unicodedata.normalize("NFC", value)
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        if any(len(item.split()) != 1 for item in value):
            raise UserError(f"{where} has an empty symbol or one with a space; use single words")
        return tuple(unicodedata.normalize("NFC", item.strip()) for item in value)
    raise UserError(f"{where} is missing, or is not text or a list of words; [] is the empty list")
