"""Batches of labelled graphs, and how their triples are shown to a model (Graves et al. 2016)."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from neurotape.data.graph_files import NamedGraph
from neurotape.sequences.tasks.codings import Digits
from neurotape.sequences.tasks.task import Lesson, Steps, draw

BLANK = -1
END = 999  # a triple of this label ends an answer, so no node or edge has it
DIGITS = Digits(10)
TRIPLE = 90  # three labels of three one-hot digits
NEW_PHASE, ANSWERING = TRIPLE, TRIPLE + 1
CHANNELS = TRIPLE + 2

Triples = Int[np.ndarray, "*steps 3"]
Places = Int[np.ndarray, "*steps batch"]

_PLACES = np.array([100, 10, 1])
_ONE_HOT = np.eye(10, dtype=np.float32)[np.arange(1000)[:, None] // _PLACES % 10].reshape(-1, 30)
_CODES = np.pad(_ONE_HOT, ((0, 1), (0, 0)))  # the last, BLANK, is all zeros


def encode(triples: Triples) -> Float[np.ndarray, "*steps 90"]:
    return _CODES[triples].reshape(*triples.shape[:-1], TRIPLE)


def decode(outputs: Float[np.ndarray, "*steps 90"]) -> Triples:
    return outputs.reshape(*outputs.shape[:-1], 3, 3, 10).argmax(axis=-1) @ _PLACES


def phase(triples: Triples, *, answering: bool = False) -> Steps:
    steps = np.pad(encode(triples), ((0, 0), (0, 0), (0, 2)))
    steps[0, :, NEW_PHASE], steps[..., ANSWERING] = 1, answering
    return steps


class Graphs(NamedTuple):
    """A node's edges fill the first `degrees[node]` of its slots, alike in every graph."""

    degrees: Int[np.ndarray, " nodes"]
    destinations: Int[np.ndarray, "batch nodes slots"]
    node_labels: Int[np.ndarray, "batch nodes"]
    edge_labels: Int[np.ndarray, "batch nodes slots"]

    @staticmethod
    def random(
        rng: np.random.Generator, lesson: Lesson, count: int, labels: int | None = None
    ) -> "Graphs":
        """Points in the unit square, each linked to its nearest. Edge labels are the first
        `labels` numbers, or else come from a pool as large as the graph."""
        nodes = draw(rng, lesson.nodes)
        degrees = np.minimum(rng.integers(*lesson.degree, nodes, endpoint=True), nodes - 1)
        points = rng.random((count, nodes, 2))
        distances = np.sum((points[:, :, None] - points[:, None]) ** 2, axis=-1)
        nearest = np.argsort(distances, axis=-1)[..., 1 : degrees.max() + 1]
        pool = _labels(rng, count, labels or nodes, labels or END)
        picks = np.argsort(rng.random((count, nodes, pool.shape[1])))[..., : degrees.max()]
        edge_labels = pool[np.arange(count)[:, None, None], picks]
        return Graphs(degrees, nearest, _labels(rng, count, nodes, END), edge_labels)

    @staticmethod
    def named(
        rng: np.random.Generator, graph: NamedGraph, count: int, labels: int | None = None
    ) -> "Graphs":
        """A user's graph, with new labels in every episode."""
        degrees = np.array([len(edges) for edges in graph.outgoing])
        table = np.zeros((len(degrees), degrees.max(), 2), int)
        for node, edges in enumerate(graph.outgoing):
            table[node, : len(edges)] = np.reshape(edges, (-1, 2))
        return Graphs(
            degrees,
            np.tile(table[..., 1], (count, 1, 1)),
            _labels(rng, count, len(degrees), END),
            _labels(rng, count, len(graph.edges), labels or END)[:, table[..., 0]],
        )

    @property
    def episodes(self) -> Int[np.ndarray, " batch"]:
        return np.arange(len(self.node_labels))

    @property
    def slots(self) -> int:
        return self.destinations.shape[-1]

    def take(self, episodes: Int[np.ndarray, " taken"]) -> "Graphs":
        return Graphs(self.degrees, *(part[episodes] for part in self[1:]))

    @property
    def filled(self) -> Bool[np.ndarray, "nodes slots"]:
        """Which slots of each node hold an edge."""
        return np.arange(self.slots) < self.degrees[:, None]

    def triples(self, nodes: Places, slots: Places) -> Triples:
        episodes = self.episodes
        ends = self.node_labels[episodes, self.destinations[episodes, nodes, slots]]
        labels = (self.node_labels[episodes, nodes], self.edge_labels[episodes, nodes, slots], ends)
        return np.stack(np.broadcast_arrays(*labels), axis=-1)

    def description(self, rng: np.random.Generator) -> Steps:
        """Every edge, in an order of its own for each episode."""
        nodes, slots = np.nonzero(self.filled)
        order = np.argsort(rng.random((len(nodes), len(self.episodes))), axis=0)
        return phase(self.triples(nodes[order], slots[order]))


def _labels(rng: np.random.Generator, count: int, size: int, limit: int) -> np.ndarray:
    return np.stack([rng.choice(limit, size, replace=False) for _ in range(count)])
