"""Following relations, whose meanings as chains of edges must be learned, through a graph."""

from typing import final

import numpy as np
from jaxtyping import Int

from neurotape.errors import UserError
from neurotape.sequences.tasks.graph_task import MOST_DRAWS, SPARE, GraphTask, planning
from neurotape.sequences.tasks.graphs import (
    ANSWERING,
    BLANK,
    END,
    NEW_PHASE,
    Graphs,
    Triples,
    decode,
    encode,
)
from neurotape.sequences.tasks.task import Answer, Batch, Lesson, Player, draw, pick, play

_EDGE_LABELS, _PER_LENGTH, _LENGTHS = 10, 100, range(2, 6)
_NODES = [(3, 3), (3, 4), (4, 6), *[(5, 10)] * 4, *[(10, 15)] * 4, *[(15, 20)] * 5, (20, 25)]
_LONGEST = [2, 2, 2, 2, 2, 3, 3, 3, 3, 4, 4, 4, 4, 5, 5, 5, 5]
_DEGREES = [*[(2, 2)] * 4, *[(2, 3)] * 6, *[(2, 4)] * 7]


def _relations() -> dict[int, tuple[Int[np.ndarray, " 100"], Int[np.ndarray, "100 length"]]]:
    """By length, the relations' labels and chains. They are part of the task, so never change."""
    legacy = np.random.RandomState(0)  # its stream is the same in every NumPy
    labels = (_EDGE_LABELS + legacy.permutation(END - _EDGE_LABELS))[:400].reshape(-1, _PER_LENGTH)
    chains = (legacy.permutation(10**length)[:_PER_LENGTH] for length in _LENGTHS)
    return {
        length: (names, numbers[:, None] // 10 ** np.arange(length) % 10)
        for length, names, numbers in zip(_LENGTHS, labels, chains, strict=True)
    }


RELATIONS = _relations()
RELATIONS[1] = (np.arange(_EDGE_LABELS), np.arange(_EDGE_LABELS)[:, None])  # for first lessons


def _ends(
    graphs: Graphs, chains: Int[np.ndarray, "chains length"]
) -> Int[np.ndarray, "b n chains"]:
    """Where each chain leads from each node, or BLANK."""
    count, nodes = graphs.node_labels.shape
    episodes, (sources, slots) = graphs.episodes[:, None], np.nonzero(graphs.filled)
    following = np.full((count, nodes + 1, _EDGE_LABELS), BLANK)  # the last row is BLANK's
    following[episodes, sources, graphs.edge_labels[:, sources, slots]] = graphs.destinations[
        :, sources, slots
    ]
    at = np.arange(nodes)[None, :, None]
    for labels in chains.T:
        at = following[episodes[..., None], at, labels]
    return at


@final
class Inference(GraphTask):
    """See a graph's edges, then a node and a relation (a chain of edges), and give its end."""

    lessons = tuple(map(Lesson, ((2, most) for most in _LONGEST), _NODES, _DEGREES))
    quick_lessons = (
        Lesson((1, 1), (3, 6), (2, 3)),
        *(Lesson((1, 2), (5, 6), (3, 4), relations=(1, most)) for most in (3, 10, 30)),
        *lessons,
    )
    edge_labels, lengths, reach, test_length = _EDGE_LABELS, (2, 5), 1, 4

    def batch(self, rng: np.random.Generator, lesson: Lesson, count: int, player: Player) -> Batch:
        length = draw(rng, lesson.length)
        labels, chains = (part[: lesson.relations[1] or None] for part in RELATIONS[length])
        for _ in range(MOST_DRAWS):
            graphs = self.graphs(rng, lesson, SPARE * count)
            ends = _ends(graphs, chains).reshape(SPARE * count, -1)
            if np.any(ends != BLANK):
                usable = np.resize(np.flatnonzero(np.any(ends != BLANK, axis=1)), count)
                chosen, names = pick(rng, ends[usable] != BLANK), graphs.node_labels
                starts, relations = np.divmod(chosen, len(chains))
                facts = [
                    names[usable, starts],
                    labels[relations],
                    names[usable, ends[usable, chosen]],
                ]
                return self._of(rng, graphs.take(usable), np.stack(facts, axis=-1))
        raise self.too_long(length)

    def _of(self, rng: np.random.Generator, graphs: Graphs, facts: Triples) -> Batch:
        query = np.where([True, True, False], facts, BLANK)
        question = np.concatenate([graphs.description(rng), planning(query)])
        batch = Batch.asking(question, encode(facts[None]), cue=ANSWERING)
        batch.inputs[-1, :, NEW_PHASE] = 1
        return batch._replace(source=graphs)

    def longest(self, lesson: Lesson) -> int:
        return self.planned_steps(lesson) + 1

    def answer(self, question: str, player: Player) -> Answer:
        """The edges are labelled so that the chain asked for is one of the relations."""
        graph, rng = self.own_graph(), np.random.default_rng(0)
        nodes, slots = graph.read_journey(question)
        graphs = self.graphs(rng, self.lessons[-1], 1)
        asked = graphs.edge_labels[0, nodes, slots]
        for label, chain in zip(
            *RELATIONS[len(asked)] if len(asked) in _LENGTHS else (), strict=True
        ):
            if np.array_equal(asked[:, None] == asked, chain[:, None] == chain):
                renamed = np.full(_EDGE_LABELS, BLANK)
                renamed[asked] = chain
                renamed[renamed == BLANK] = np.setdiff1d(np.arange(_EDGE_LABELS), chain)
                graphs = graphs._replace(edge_labels=renamed[graphs.edge_labels])
                facts = np.array([[graphs.node_labels[0, nodes[0]], label, END]])
                end = decode(play(player, self._of(rng, graphs, facts)))[:, 2]
                right = [graph.nodes[graphs.destinations[0, nodes[-1], slots[-1]]]]
                return Answer.against(right, graph.names_of(end, graphs.node_labels[0]), "answer")
        raise UserError("none of the model's relations, of 2 to 5 edges, has this chain's pattern")
