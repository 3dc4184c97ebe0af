"""A user's graph: a table of source, edge and destination, by name."""

import hashlib
import json
import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from neurotape.data.tables import Columns, read_text, table_rows
from neurotape.errors import UserError, unknown

MAX_NAMES = 999  # of nodes, and of edges: each needs a three-digit label
MAX_EDGES = 2000

_COLUMNS = Columns(
    ("source", "edge", "destination"),
    if_missing="give a source, an edge and a destination",
    if_extra="quote a name that holds {separator!r}",
)


@dataclass(frozen=True)
class NamedGraph:
    name: str
    nodes: tuple[str, ...]
    edges: tuple[str, ...]
    outgoing: tuple[tuple[tuple[int, int], ...], ...]  # each node's (edge, destination) pairs

    @property
    def digest(self) -> str:
        """The same for the same graph, however its file was saved."""
        content = json.dumps([self.nodes, self.edges, self.outgoing])
        return hashlib.sha256(content.encode()).hexdigest()

    def read_journey(self, question: str) -> tuple[list[int], list[int]]:
        """From "from NODE: EDGE, EDGE", each node left, and which of its edges is taken."""
        start, listed = self._split(question, ":", "from NODE: EDGE, EDGE")
        nodes, slots, pieces = [start], list[int](), list[str]()
        for piece in listed.rstrip(", ").split(","):
            pieces.append(piece)  # a name may hold a comma
            ways = self.outgoing[nodes[-1]]
            slot = _find(",".join(pieces), [self.edges[edge] for edge, _ in ways])
            if slot is not None:
                nodes, slots, pieces = [*nodes, ways[slot][1]], [*slots, slot], []
        if pieces:
            options = ", ".join(self.edges[edge] for edge, _ in ways) or "none"
            raise UserError(
                f"no edge {pieces[0].strip()!r} leaves {self.nodes[nodes[-1]]}; "
                f"its edges are: {options}"
            )
        return nodes[:-1], slots

    def read_ends(self, question: str) -> tuple[int, int]:
        start, goal = self._split(question, r"\sto\s", "from NODE to NODE")
        if (found := _find(goal, self.nodes)) is None:
            raise unknown("node", _tidy(goal), self.nodes)
        return start, found

    def _split(self, question: str, mark: str, form: str) -> tuple[int, str]:
        """The node named before the mark, and the text after it."""
        marks = list(re.finditer(mark, question, re.IGNORECASE))
        if not marks or not question[marks[-1].end() :].strip():
            raise UserError(f"write the question as: {form}")
        names = [re.sub(r"(?i)^\s*from\s", "", question[: each.start()]) for each in marks]
        for name, each in reversed(list(zip(names, marks, strict=True))):
            if (node := _find(name, self.nodes)) is not None:
                return node, question[each.end() :]
        raise unknown("node", _tidy(names[0]), self.nodes)

    def names_of(self, labels: Iterable[int], node_labels: Sequence[int]) -> list[str]:
        """A label that no node has is shown as "?"."""
        names = dict(zip(node_labels, self.nodes, strict=True))
        return [names.get(label, "?") for label in labels]


def _tidy(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", name).split())


def _key(name: str) -> str:
    return unicodedata.normalize("NFKC", _tidy(name)).casefold().replace("’", "'").rstrip(".")


def _find(name: str, names: Sequence[str]) -> int | None:
    key = _key(name)
    return next((index for index, own in enumerate(names) if _key(own) == key), None)


def read_graph(path: Path) -> NamedGraph:
    """Edges are directed. Repeated rows are dropped, and the order of rows does not matter."""
    ends: dict[tuple[str, str], tuple[str, int]] = {}
    nodes, edges = dict[str, str](), dict[str, str]()
    for cells, line in table_rows(read_text(path), path, _COLUMNS):
        where = f"{path.name}, line {line}"
        source, edge, destination = names = [_tidy(cell) for cell in cells]
        if source.startswith("#") and not edge and not destination:
            continue
        for column, name, known in zip(_COLUMNS.names, names, (nodes, edges, nodes), strict=True):
            if not name:
                raise UserError(f"{where}: the {column} is empty; name it, or remove the row")
            if (other := known.setdefault(_key(name), name)) != name:
                raise UserError(f"{where}: {name!r} was written {other!r} before; use one form")
        first, first_line = ends.setdefault((source, edge), (destination, line))
        if first != destination:
            raise UserError(
                f"{where}: {edge!r} from {source} leads to {destination}, but to {first} on line "
                f"{first_line}; give the two edges different names, such as a direction"
            )
        if len(ends) > MAX_EDGES or max(len(nodes), len(edges)) > MAX_NAMES:
            raise UserError(
                f"{where}: past the limit of {MAX_EDGES:,} edges, {MAX_NAMES} nodes "
                f"or {MAX_NAMES} edge names; use a smaller graph"
            )
    if not ends:
        raise UserError(f"{path.name} has no edges; add rows below its header")
    node_at, edge_at = (
        {own[key]: i for i, key in enumerate(sorted(own))} for own in (nodes, edges)
    )
    outgoing: list[list[tuple[int, int]]] = [[] for _ in nodes]
    for (source, edge), (destination, _) in ends.items():
        outgoing[node_at[source]].append((edge_at[edge], node_at[destination]))
    ordered = tuple(tuple(sorted(own)) for own in outgoing)
    return NamedGraph(path.name, tuple(node_at), tuple(edge_at), ordered)
