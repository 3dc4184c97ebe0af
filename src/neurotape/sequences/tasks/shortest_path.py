"""Finding a shortest path through a graph that was shown once, a move at a time."""

from collections.abc import Iterator
from typing import final

import numpy as np
from jaxtyping import Float, Int

from neurotape.errors import NoAnswerError, UserError
from neurotape.sequences.tasks.codings import Moves
from neurotape.sequences.tasks.graph_task import MOST_DRAWS, SPARE, GraphTask, planning
from neurotape.sequences.tasks.graphs import BLANK, DIGITS, NEW_PHASE, Graphs, encode, phase
from neurotape.sequences.tasks.task import TEST_BATCH, Answer, Batch, Lesson, Player, draw, pick

_TEACHING = 0.8  # how often training follows a best move instead of the model's (DAgger)
_DETOUR = 10  # the most extra moves in an answer to a user
_NODES = [(5, 10), (5, 20), *[(10, 20)] * 6, *[(10, 25)] * 3, *[(15, 25)] * 3, (20, 25)]
_DEGREES = [
    *[(1, 2)] * 4,
    (1, 3),
    (2, 3),
    (2, 3),
    *[(2, 4)] * 3,
    *[(2, 5)] * 2,
    (3, 5),
    *[(2, 6)] * 2,
]
_LONGEST = [2, 2, 2, 3, 3, 3, 4, 4, 4, 5, 5, 5, 5, 5, 5]

Nodes = Int[np.ndarray, " batch"]


def distances_to(graphs: Graphs, goals: Nodes) -> Float[np.ndarray, "batch nodes"]:
    episodes, distances = graphs.episodes, np.full(graphs.node_labels.shape, np.inf)
    distances[episodes, goals] = 0
    while True:
        onward = np.where(
            graphs.filled, distances[episodes[:, None, None], graphs.destinations], np.inf
        )
        shorter = np.minimum(distances, 1 + onward.min(axis=-1))
        if np.array_equal(shorter, distances):
            return distances
        distances = shorter


@final
class ShortestPath(GraphTask):
    """See a graph's edges, then two nodes, and walk a shortest path from one to the other."""

    coding = Moves(DIGITS)
    lessons = tuple(map(Lesson, ((2, most) for most in _LONGEST), _NODES, _DEGREES))
    quick_lessons = (
        Lesson((1, 2), (4, 7), (2, 2)),
        Lesson((2, 2), (5, 8), (2, 3)),
        Lesson((2, 3), (6, 10), (2, 3)),
        Lesson((2, 4), (8, 14), (2, 4)),
        lessons[-1],
    )
    pass_mark, review, reach, test_length = 0.8, 0.0, 1, 4

    def batch(self, rng: np.random.Generator, lesson: Lesson, count: int, player: Player) -> Batch:
        return self._draw(rng, lesson, count, player, teaching=True)

    def tests(
        self, rng: np.random.Generator, lesson: Lesson, count: int, player: Player
    ) -> Iterator[Batch]:
        for _ in range(0, count, TEST_BATCH):
            yield self._draw(rng, lesson, TEST_BATCH, player, teaching=False)

    def _draw(
        self, rng: np.random.Generator, lesson: Lesson, count: int, player: Player, teaching: bool
    ) -> Batch:
        length = draw(rng, lesson.length)
        for _ in range(MOST_DRAWS):
            graphs = self.graphs(rng, lesson, SPARE * count)
            goals = rng.integers(len(graphs.degrees), size=SPARE * count)
            starts = distances_to(graphs, goals) == length
            if starts.any():
                usable = np.resize(np.flatnonzero(starts.any(axis=1)), count)
                ends = (pick(rng, starts[usable]), goals[usable])
                return self._route(rng, graphs.take(usable), *ends, length, player, teaching)[0]
        raise self.too_long(length)

    def _route(
        self,
        rng: np.random.Generator,
        graphs: Graphs,
        nodes: Nodes,
        goals: Nodes,
        moves: int,
        player: Player,
        teaching: bool,
    ) -> tuple[Batch, list[Nodes]]:
        """Let the model walk, seeing each move it made. Also returns the nodes that it reached."""
        episodes, distances, labels = (
            graphs.episodes,
            distances_to(graphs, goals),
            graphs.node_labels,
        )
        query = np.stack(
            [labels[episodes, nodes], np.full_like(nodes, BLANK), labels[episodes, goals]], -1
        )
        question = np.concatenate([graphs.description(rng), planning(query)])
        feed = player(len(question) + moves)
        feed(question)
        inputs, targets, scored, reached = [question], [], [], []
        seen, going = np.full_like(query, BLANK), np.ones(len(episodes), bool)
        for move in range(moves):
            inputs.append(phase(seen[None], answering=True))
            inputs[-1][..., NEW_PHASE] = move == 0
            triples = graphs.triples(nodes[None], np.arange(graphs.slots)[:, None]).swapaxes(0, 1)
            legal, left = graphs.filled[nodes], distances[episodes, nodes]
            best = legal & (
                distances[episodes[:, None], graphs.destinations[episodes, nodes]] < left[:, None]
            )
            going = going & best.any(axis=1)
            scores = np.einsum("bo,bmo->bm", feed(inputs[-1])[0], encode(triples))
            noise = rng.gumbel(size=scores.shape) * teaching  # which turns argmax into sampling
            slots = np.argmax(np.where(legal, scores + noise, -np.inf), axis=1)
            slots = np.where(
                rng.random(len(episodes)) < _TEACHING * teaching, pick(rng, best), slots
            )
            targets.append(np.dstack([encode(triples), legal, best]))
            scored.append(going)
            seen, nodes = triples[episodes, slots], graphs.destinations[episodes, nodes, slots]
            reached.append(np.where(legal.any(axis=1), nodes, BLANK))
        # Every batch lists the same number of moves, so that it compiles once.
        asked, most = len(question), max(self.lessons[-1].degree[1], graphs.slots)
        listed = np.zeros((asked + moves, len(episodes), most, self.outputs + 2), np.float32)
        listed[asked:, :, : graphs.slots] = targets
        batch = Batch(np.concatenate(inputs), listed, np.pad(scored, ((asked, 0), (0, 0))), graphs)
        return batch, reached

    def longest(self, lesson: Lesson) -> int:
        return self.planned_steps(lesson) + lesson.length[1]

    def answer(self, question: str, player: Player) -> Answer:
        graph, rng = self.own_graph(), np.random.default_rng(0)
        start, goal = graph.read_ends(question)
        graphs, nodes, goals = Graphs.named(rng, graph, 1), np.array([start]), np.array([goal])
        distance = distances_to(graphs, goals)[0, start]
        if start == goal:
            raise UserError(f"the path would start and end at {graph.nodes[goal]}; name two nodes")
        if distance == np.inf:
            raise UserError(f"no path leads from {graph.nodes[start]} to {graph.nodes[goal]}")
        _, reached = self._route(rng, graphs, nodes, goals, int(distance) + _DETOUR, player, False)
        path = [int(node[0]) for node in reached]
        if goal not in path or BLANK in path[: path.index(goal)]:
            raise NoAnswerError(f"the model did not reach {graph.nodes[goal]} in {len(path)} moves")
        names = [graph.nodes[node] for node in path[: path.index(goal) + 1]]
        if len(names) > distance:
            return Answer(names, f"the model took {len(names)} moves, where {distance:.0f} will do")
        return Answer(names)
