"""A user's graph: its nodes and edges by name, and questions about them."""

import hashlib
import json
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from neurotape.data.edge_lists import Edge, EdgeList, read_edges
from neurotape.data.tables import read_text
from neurotape.errors import UserError, unknown

MAX_NAMES = 999  # of nodes, and of edges: each needs a three-digit label
MAX_EDGES = 2000


@dataclass(frozen=True)
class NamedGraph:
    name: str
    nodes: tuple[str, ...]
    edges: tuple[str, ...]
    outgoing: tuple[tuple[tuple[int, int], ...], ...]  # each node's (edge, destination) pairs
    note: str = field(default="", compare=False)  # what the file left open, and how it was read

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
    """Repeated rows are dropped, and the order of rows does not matter."""
    listed = read_edges(read_text(path), path)
    if not listed.edges:
        raise UserError(f"{path.name} has no edges; add rows below its header")
    rows, notes = _one_way(listed)
    if listed.has_weights:
        notes.append("weights are ignored, so a path's length is its number of edges")
    ends: dict[tuple[str, str], tuple[str, int]] = {}
    nodes, edges = dict[str, str](), dict[str, str]()
    for source, destination, edge, _, line in rows:
        where = f"{path.name}, line {line}"
        columns = (
            ("source", source, nodes),
            ("destination", destination, nodes),
            ("edge", edge, edges),
        )
        for column, name, known in columns:
            if not name:
                raise UserError(f"{where}: the {column} is empty; name it, or remove the row")
            if any(unicodedata.category(letter) == "Cc" for letter in name):
                raise UserError(f"{where}: {name!r} holds a control character; remove it")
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
    node_at, edge_at = (
        {own[key]: i for i, key in enumerate(sorted(own))} for own in (nodes, edges)
    )
    outgoing: list[list[tuple[int, int]]] = [[] for _ in nodes]
    for (source, edge), (destination, _) in ends.items():
        outgoing[node_at[source]].append((edge_at[edge], node_at[destination]))
    ordered = tuple(tuple(sorted(own)) for own in outgoing)
    note = f"{path.name}: {'; '.join(notes)}" if notes else ""
    return NamedGraph(path.name, tuple(node_at), tuple(edge_at), ordered, note)


def _one_way(listed: EdgeList) -> tuple[list[Edge], list[str]]:
    """Each edge in each of its directions, with a name of its own at its source; and any notes.

    NetworkX writes an undirected edge once, and unmarked. So a list that never gives an edge both
    ways is taken as undirected, as NetworkX takes it.
    """
    rows = [
        Edge(_tidy(source), _tidy(destination), _tidy(name), directed, line)
        for source, destination, name, directed, line in listed.edges
    ]
    pairs = {(row.source, row.destination) for row in rows}
    directed = listed.is_ours or any(a != b and (b, a) in pairs for a, b in pairs)
    guessed = not directed and any(row.directed is None for row in rows)
    notes = ["edges are taken to go both ways; if not, add the line: # directed"] * guessed
    back = [
        row._replace(source=row.destination, destination=row.source)
        for row in rows
        if not (directed if row.directed is None else row.directed)
    ]
    if listed.is_ours and not back:
        return rows, notes
    rows += back
    ways = Counter((source, name) for source, _, name in {row[:3] for row in rows})

    def named(row: Edge) -> Edge:
        if not row.name:
            return row._replace(name=row.destination)
        shared = ways[row.source, row.name] > 1
        return row._replace(name=f"{row.name} to {row.destination}") if shared else row

    return [named(row) for row in rows], notes
