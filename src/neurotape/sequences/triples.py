"""Reading a graph episode back: a model's keys, rows and answers, as triples with names."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from jaxtyping import Float
from scipy.optimize import minimize
from scipy.special import log_softmax

from neurotape.data.graph_files import NamedGraph
from neurotape.sequences.recording import Recording
from neurotape.sequences.tasks.graphs import BLANK, END, NEW_PHASE, TRIPLE, Graphs, Triples, decode

_CLEAR = 0.6  # a key names a label whose margin is at least this share of the largest
_SURE = 0.5  # a row names a label whose every digit is at least this probable


def triples_in(steps: Float[np.ndarray, "time channels"]) -> Triples:
    present = steps[:, :TRIPLE].reshape(-1, 3, 30).any(axis=-1)
    return np.where(present, decode(steps[:, :TRIPLE]), BLANK)


def described(seen: Recording) -> Triples:
    """The graph's edges, in the order in which they were shown."""
    return triples_in(seen.inputs[: np.flatnonzero(seen.inputs[:, NEW_PHASE])[1]])


class Decoder(NamedTuple):
    """Fitted to what a model wrote when it saw each triple; the model never uses it."""

    writing: Float[np.ndarray, "digits width"]  # what each digit adds to a write vector
    reading: Float[np.ndarray, "width+1 digits"]  # logistic regression, as in Graves et al. 2016
    scale: float

    @staticmethod
    def fit(episodes: Sequence[Recording]) -> "Decoder":
        digits = np.concatenate([seen.inputs[:, :TRIPLE] for seen in episodes]).astype(float)
        vectors = np.concatenate([np.asarray(seen.write_vectors) for seen in episodes])
        shown = digits.any(axis=1)
        digits, vectors, scale = digits[shown], vectors[shown], float(vectors[shown].std())
        present = np.repeat(digits.reshape(-1, 9, 10).sum(axis=-1), 10, axis=1)
        wanted = digits + (1 - present) / 10  # a blank label leaves every digit as likely
        features = np.column_stack([vectors / scale, np.ones(len(vectors))])

        def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
            logits = (features @ flat.reshape(-1, TRIPLE)).reshape(-1, 9, 10)
            logs = log_softmax(logits, axis=-1).reshape(-1, TRIPLE)
            gradient = (features.T @ (np.exp(logs) - wanted)).ravel()
            return flat @ flat / 2 - np.sum(wanted * logs), flat + gradient

        start = np.zeros(features.shape[1] * TRIPLE)
        fitted = minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": 100})
        writing = np.linalg.lstsq(digits, vectors, rcond=None)[0]
        return Decoder(writing, fitted.x.reshape(-1, TRIPLE), scale)

    def rows(self, rows: Float[np.ndarray, "count width"]) -> Triples:
        logits = rows / self.scale @ self.reading[:-1] + self.reading[-1]
        surest = np.exp(log_softmax(logits.reshape(-1, 3, 3, 10), axis=-1)).max(axis=-1)
        return np.where(surest.min(axis=-1) >= _SURE, decode(logits), BLANK)

    def keys(self, keys: Float[np.ndarray, "count width"]) -> Triples:
        """The labels that each key would match best."""
        matches = keys / (np.linalg.norm(keys, axis=1, keepdims=True) + 1e-9) @ self.writing.T
        ranked = np.sort(matches.reshape(-1, 3, 3, 10), axis=-1)
        margins = (ranked[..., -1] - ranked.mean(axis=-1)).mean(axis=-1)
        return np.where(margins >= _CLEAR * margins.max(), decode(matches), BLANK)


@dataclass(frozen=True)
class Names:
    nodes: dict[int, str]
    edges: dict[int, str]

    @staticmethod
    def of(graph: NamedGraph, labelled: Graphs) -> "Names":
        """From the labels that the first episode gave the graph."""
        node_labels, edge_labels = labelled.node_labels[0], labelled.edge_labels[0]
        edges = {
            int(edge_labels[node, slot]): graph.edges[edge]
            for node, outgoing in enumerate(graph.outgoing)
            for slot, (edge, _) in enumerate(outgoing)
        }
        return Names(dict(zip(node_labels.tolist(), graph.nodes, strict=True)), edges)

    def triple(self, labels: Sequence[int]) -> str:
        """A label with no name is shown as its three digits."""
        if all(label == END for label in labels):
            return "(end)"
        if all(label == BLANK for label in labels):
            return ""
        named = zip((self.nodes, self.edges, self.nodes), labels, strict=True)
        return " · ".join("_" if n == BLANK else known.get(n, f"{n:03}") for known, n in named)


class Journey(NamedTuple):
    nodes: list[str]
    edges: list[tuple[int, int]]
    moves: list[tuple[int, int, bool]]  # from, to, and whether it was right

    @staticmethod
    def of(seen: Recording, answers: Triples, right: Iterable[bool], names: Names) -> "Journey":
        ends = described(seen)[:, [0, 2]].tolist()
        place = {label: index for index, label in enumerate(np.unique(ends).tolist())}
        moves = [
            (place[start], place[end], bool(good))
            for (start, _, end), good in zip(answers.tolist(), right, strict=True)
            if start in place and end in place
        ]
        nodes = [names.nodes.get(label, f"{label:03}") for label in place]
        return Journey(nodes, [(place[start], place[end]) for start, end in ends], moves)
