"""Reads rows of examples from CSV, TSV and JSON Lines, as people and spreadsheets save them."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from neurotape.data.example_columns import DEFAULT_NAMES, ColumnNames, find_layout
from neurotape.data.examples import MAX_EXAMPLES, Cell, Row
from neurotape.data.tables import Columns, find_column, read_text, rows_in, with_line_feeds
from neurotape.errors import UserError

_COLUMNS = Columns(
    DEFAULT_NAMES,
    if_missing="for an empty list, keep the {separator!r}",
    if_extra="put spaces between symbols, and quote a cell that holds {separator!r}",
)
_SCIENTIFIC = re.compile(r"-?\d(?:[.,]\d+)?[Ee][-+]\d+")
# Spreadsheets write a number so from 12 digits up.
_ROUNDED = re.compile(r"-?[1-9](?:[.,]\d+)?E\+(?:1[1-9]|[2-9]\d|\d{3})")


def read_rows(
    path: Path, names: ColumnNames, *, as_written: bool
) -> tuple[list[Row], tuple[str, ...]]:
    """The rows, up to one past the limit, and a note on each thing that was assumed.

    A number that a spreadsheet seems to have rounded is refused, or with `as_written` noted.
    """
    text = with_line_feeds(read_text(path))
    if not text.strip():
        return [], ()
    if path.suffix.lower() in (".jsonl", ".ndjson", ".json"):
        return list(islice(_json_rows(text, path, names), MAX_EXAMPLES + 1)), ()
    layout, notes = find_layout(text, path, names)
    table = list(islice(rows_in(text, path, layout, _COLUMNS), MAX_EXAMPLES + 1))
    _refuse_comments(table, path)
    if rounded := _rounded_number(table, path):
        if not as_written:
            raise UserError(
                f"{rounded}; format the column as text and enter it again. If the cell is "
                "meant, use JSON Lines, or give induce --split characters"
            )
        notes += (f"{rounded}; it is read as written.",)
    return [Row(items, answer, line) for (items, answer), line in table], notes


def _refuse_comments(table: Sequence[tuple[list[str], int]], path: Path) -> None:
    """A spreadsheet pads a comment into a full row. Unless # is a symbol, it is no example."""
    marked = [line for cells, line in table if cells[0].startswith("# ")]
    marks = sum(cell.count("#") for cells, _ in table for cell in cells)
    if marks == len(marked) and 0 < len(marked) < len(table):
        raise UserError(f"{path.name}, line {marked[0]}: this looks like a comment; remove it")


def _rounded_number(table: Sequence[tuple[list[str], int]], path: Path) -> str | None:
    """Other exponents, which no spreadsheet would write, show a file about such strings."""
    cells = ((cell.strip(), line) for cells, line in table for cell in cells)
    found = [(cell, line) for cell, line in cells if _SCIENTIFIC.fullmatch(cell)]
    if not found or not all(_ROUNDED.fullmatch(cell) for cell, _ in found):
        return None
    cell, line = found[0]
    return f"{path.name}, line {line}: {cell} looks like a long number that a spreadsheet rounded"


def _json_rows(text: str, path: Path, names: ColumnNames) -> Iterator[Row]:
    keys = [name or default for name, default in zip(names, DEFAULT_NAMES, strict=True)]
    for line, source in enumerate(text.split("\n"), start=1):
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
        items, answer = (_json_cell(record, key, where) for key in keys)
        yield Row(items, answer, line)


def _json_cell(record: dict[str, Any], key: str, where: str) -> Cell:
    if not (places := find_column(key, list(record))):
        raise UserError(
            f"{where}: no key {key!r} among {', '.join(map(repr, record)) or 'none'}; add it, or "
            "give induce the keys as --input-column and --output-column"
        )
    value = list(record.values())[places[0]]
    if isinstance(value, str):
        return value
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return tuple(value)
    raise UserError(f"{where}: {key} is not text or a list of words; [] is the empty list")
