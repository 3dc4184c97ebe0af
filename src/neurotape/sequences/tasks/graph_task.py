"""What the graph tasks share: random graphs to train on, and a user's graph to be tested on."""

import numpy as np

from neurotape.data.graph_files import NamedGraph
from neurotape.errors import UserError
from neurotape.sequences.tasks.codings import Coding
from neurotape.sequences.tasks.graphs import BLANK, CHANNELS, DIGITS, TRIPLE, Graphs, Triples, phase
from neurotape.sequences.tasks.task import Lesson, Steps, Task

_PLANNING_STEPS = 10
SPARE = 4  # graphs drawn for each one needed, since some hold no question of the length wanted
MOST_DRAWS = 200  # of graphs or labels, in search of a question of the length wanted


def planning(query: Triples) -> Steps:
    """A query of one step, and blank steps in which to think."""
    blank = np.full((_PLANNING_STEPS, *query.shape), BLANK)
    return np.concatenate([phase(query[None]), phase(blank)])


class GraphTask(Task):
    inputs, outputs = CHANNELS, TRIPLE
    coding: Coding = DIGITS
    sizes = ("length", "nodes")
    unit = "path length"
    edge_labels: int | None = None  # how many there are, if they are fixed
    test_length = 7  # on a user's graph, unless they choose

    def __init__(self, graph: NamedGraph | None = None) -> None:
        self.graph = graph

    def graphs(self, rng: np.random.Generator, lesson: Lesson, count: int) -> Graphs:
        if self.graph is None:
            return Graphs.random(rng, lesson, count, self.edge_labels)
        if self.edge_labels and len(self.graph.edges) > self.edge_labels:
            raise UserError(
                f"{self.graph.name} has {len(self.graph.edges)} kinds of edge, and this task "
                f"has labels for {self.edge_labels}; use a graph with fewer"
            )
        return Graphs.named(rng, self.graph, count, self.edge_labels)

    def describe(self, lesson: Lesson) -> str:
        if self.graph:
            return f"{self.graph.name}, {Lesson(lesson.length).describe(self.unit)}"
        return f"random graphs, {lesson.describe(self.unit)}"

    def most_edges(self, lesson: Lesson) -> int:
        if self.graph:
            return sum(map(len, self.graph.outgoing))
        return lesson.nodes[1] * min(lesson.degree[1], lesson.nodes[1] - 1)

    def planned_steps(self, lesson: Lesson) -> int:
        return self.most_edges(lesson) + 1 + _PLANNING_STEPS

    def own_graph(self) -> NamedGraph:
        if self.graph is None:
            raise UserError("a question needs a graph; give one with --graph edges.csv")
        return self.graph

    def too_long(self, length: int) -> UserError:
        where = self.graph.name if self.graph else "graphs of this size"
        return UserError(f"found no path of {length} steps in {where}; lower --path-length")
