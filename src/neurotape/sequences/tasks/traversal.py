"""Following a list of edges through a graph that was shown once."""

from typing import final

import numpy as np

from neurotape.sequences.tasks.graph_task import GraphTask
from neurotape.sequences.tasks.graphs import (
    ANSWERING,
    BLANK,
    END,
    NEW_PHASE,
    Graphs,
    Places,
    decode,
    encode,
    phase,
)
from neurotape.sequences.tasks.task import Answer, Batch, Lesson, Player, draw, pick, play

_LONGEST = (1, 2, 3, 4, 4, 5, 5, 6, 6, 7, 8, 9, 10, 20)
_NODES = [(3, 10)] * 2 + [(5, 10)] * 2 + [(10, 15)] * 2 + [(10, 20)] * 2 + [(10, 30)] * 4


@final
class Traversal(GraphTask):
    """See a graph's edges, then a start and a list of edge labels, and give each edge taken."""

    lessons = (
        *(Lesson((1, most), nodes, (2, 4)) for most, nodes in zip(_LONGEST, _NODES, strict=False)),
        *(Lesson((1, most), (10, 40), (2, 6)) for most in _LONGEST[len(_NODES) :]),
    )
    quick_lessons = (
        Lesson((1, 4), (3, 6), (2, 3)),
        Lesson((2, 6), (5, 8), (2, 3)),
        Lesson((2, 8), (6, 12), (2, 4)),
        Lesson((2, 10), (8, 14), (2, 5)),
    )

    def batch(self, rng: np.random.Generator, lesson: Lesson, count: int, player: Player) -> Batch:
        graphs = self.graphs(rng, lesson, count)
        return self.journey(rng, graphs, *self.walk(rng, graphs, draw(rng, lesson.length)))

    def walk(self, rng: np.random.Generator, graphs: Graphs, length: int) -> tuple[Places, Places]:
        """The nodes and slots of a random walk, which never enters a dead end too early."""
        episodes, onward = graphs.episodes, []
        alive = np.ones(graphs.node_labels.shape, bool)
        for _ in range(length):
            onward.append(alive[episodes[:, None, None], graphs.destinations] & graphs.filled)
            alive = onward[-1].any(axis=-1)
        if not alive.any():
            raise self.too_long(length)
        nodes, slots = [pick(rng, alive)], []
        for usable in reversed(onward):
            slots.append(pick(rng, usable[episodes, nodes[-1]]))
            nodes.append(graphs.destinations[episodes, nodes[-1], slots[-1]])
        return np.array(nodes[:-1]), np.array(slots)

    def journey(
        self, rng: np.random.Generator, graphs: Graphs, nodes: Places, slots: Places
    ) -> Batch:
        path = graphs.triples(nodes, slots)
        query = path.copy()
        query[1:, :, 0] = query[..., 2] = BLANK
        question = np.concatenate([graphs.description(rng), phase(query)])
        answer = encode(np.concatenate([path, np.full_like(path[:1], END)]))
        batch = Batch.asking(question, answer, cue=ANSWERING)
        batch.inputs[len(question), :, NEW_PHASE] = 1
        return batch._replace(source=graphs)

    def longest(self, lesson: Lesson) -> int:
        return self.most_edges(lesson) + 2 * lesson.length[1] + 1

    def answer(self, question: str, player: Player) -> Answer:
        graph, rng = self.own_graph(), np.random.default_rng(0)
        nodes, slots = (np.array(part)[:, None] for part in graph.read_journey(question))
        graphs = Graphs.named(rng, graph, 1)
        reached = decode(play(player, self.journey(rng, graphs, nodes, slots)))[:-1, 2]
        right = [graph.nodes[node] for node in graphs.destinations[0, nodes[:, 0], slots[:, 0]]]
        return Answer.against(right, graph.names_of(reached, graphs.node_labels[0]), "step")
