"""The rows of a graph's file: our own table, or an edge list as NetworkX and Gephi write it."""

import ast
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from neurotape.data.tables import Columns, Layout, find_header, rows_in, with_line_feeds
from neurotape.errors import UserError

_COLUMNS = Columns(
    ("source", "edge", "destination"),
    if_missing="give a cell for each column of the header",
    if_extra="quote a name that holds {separator!r}",
)
_ENDS = (("source", "destination"), ("source", "target"), ("from", "to"))
_NAMING = ("edge", "label", "name", "relation")  # the attributes that name an edge, best first
_NOT_NAMING = ("", "id", "key", "weight", "directed")
_DIRECTED = {"directed": True, "true": True, "yes": True, "1": True}
_DIRECTED |= {"undirected": False, "false": False, "no": False, "0": False}
_DECLARATION = re.compile(r'^"?# *((?:un)?directed)\W*$', re.IGNORECASE | re.MULTILINE)
_NUMBER = re.compile(r"[-+]?\d*[.,]?\d+([eE][-+]?\d+)?")


class Edge(NamedTuple):
    source: str
    destination: str
    name: str  # may be empty
    directed: bool | None  # None if the file does not say
    line: int


class EdgeList(NamedTuple):
    edges: list[Edge]
    is_ours: bool  # a table of source, edge and destination, which is directed unless it says not
    has_weights: bool


class _Row(NamedTuple):
    source: str
    destination: str
    attributes: Mapping[str, str]
    line: int


def read_edges(text: str, path: Path) -> EdgeList:
    text = with_line_feeds(text)
    declared = _DECLARATION.search(text)
    default = _DIRECTED[declared[1].lower()] if declared else None
    ours = find_header(text, path, _COLUMNS.names)
    layouts = (find_header(text, path, ends) for ends in _ENDS)
    if ours:
        source, edge, destination = ours.places
        wanted = {"edge": edge} | {
            name: place
            for name, place in _other_columns(ours).items()
            if name in ("type", "directed") and "directed" in text.lower()
        }
        rows = list(_table(text, path, ours._replace(places=(source, destination)), wanted))
    elif layout := next(filter(None, layouts), None):
        rows = list(_table(text, path, layout, _other_columns(layout)))
    else:
        rows = _without_header(text, path)
    naming = "edge" if ours else _naming_attribute(rows)
    edges = [
        Edge(source, destination, own.get(naming, ""), _way(own, default), line)
        for source, destination, own, line in rows
    ]
    weights = {row.attributes.get("weight") for row in rows}
    return EdgeList(edges, bool(ours), len(weights) > 1)


def _way(attributes: Mapping[str, str], default: bool | None) -> bool | None:
    """From a column `directed`, or from Gephi's `Type`."""
    if (kind := attributes.get("type", "").lower()) in ("directed", "undirected"):
        return _DIRECTED[kind]
    return _DIRECTED.get(attributes.get("directed", "").lower(), default)


def _naming_attribute(rows: list[_Row]) -> str:
    """One of the usual ones, or else the only one that holds words."""
    values: dict[str, set[str]] = {}
    for row in rows:
        for name, value in row.attributes.items():
            if value and name not in _NOT_NAMING:
                values.setdefault(name, set()).add(value.lower())
    worded = [
        name
        for name, own in values.items()
        if not own <= {"directed", "undirected"} and not all(map(_NUMBER.fullmatch, own))
    ]
    usual = [name for name in _NAMING if name in values]
    return usual[0] if usual else worded[0] if len(worded) == 1 else ""


def _other_columns(layout: Layout) -> dict[str, int]:
    names = [cell.strip().lower() for cell in layout.first.cells]
    return {name: place for place, name in enumerate(names) if name and place not in layout.places}


def _table(text: str, path: Path, layout: Layout, wanted: Mapping[str, int]) -> Iterator[_Row]:
    layout = layout._replace(places=(*layout.places, *wanted.values()))
    for cells, line in rows_in(text, path, layout, _COLUMNS):
        source, destination, *values = (cell.strip() for cell in cells)
        if destination or any(values) or not source.startswith("#"):
            yield _Row(source, destination, dict(zip(wanted, values, strict=True)), line)


def _without_header(text: str, path: Path) -> list[_Row]:
    """`write_edgelist`: two nodes, and then a dictionary, a weight, a name or nothing."""
    lines = [
        (content.strip(), number)
        for number, content in enumerate(text.split("\n"), start=1)
        if content.strip() and not content.lstrip().startswith("#")
    ]
    heads = [content.partition("{")[0] for content, _ in lines]
    separator = next((mark for mark in "\t,;|" if all(mark in head for head in heads)), None)
    rows, widths = list[_Row](), set[int]()
    for (content, number), head in zip(lines, heads, strict=True):
        cells = [cell.strip() for cell in head.rstrip(separator).split(separator)]
        attributes, listed = {}, content.removeprefix(head)
        if listed:
            attributes = _dictionary(listed, f"{path.name}, line {number}")
        elif len(cells) == 3 and _NUMBER.fullmatch(cells[2]):
            attributes = {"weight": cells.pop()}
        elif len(cells) == 3 and not separator:
            attributes = {"label": cells.pop()}
        widths.add(len(head.split(separator)))
        if len(cells) != 2 or len(widths) > 1 or '"' in head:
            raise _no_header(path, number)
        rows.append(_Row(cells[0], cells[1], attributes, number))
    nodes = {node for row in rows for node in row[:2]}
    others = {node for row in rows[1:] for node in row[:2]}
    is_triples = any(row.attributes.get("label") in nodes for row in rows) and "{" not in text
    has_strange_header = separator and others and not others & set(rows[0][:2])
    if is_triples or has_strange_header:
        raise _no_header(path, rows[0].line)
    return rows


def _dictionary(text: str, where: str) -> dict[str, str]:
    try:
        found: Any = ast.literal_eval(text)
        return {str(name).lower(): str(value) for name, value in found.items()}
    except (ValueError, SyntaxError, TypeError, AttributeError, RecursionError, MemoryError):
        raise UserError(f"{where}: cannot read the attributes; use text and numbers") from None


def _no_header(path: Path, line: int) -> UserError:
    return UserError(
        f"{path.name}, line {line}: not an edge list, and no header with the columns source, edge "
        "and destination, or source and target; save it as a table with such a header"
    )
