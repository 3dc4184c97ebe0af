"""Each task's targets, worked out again from its inputs alone."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse.csgraph import shortest_path

from neurotape import UserError
from neurotape.data.alphabet import Alphabet
from neurotape.data.graph_files import NamedGraph
from neurotape.sequences.curriculum import TASKS, lessons_for
from neurotape.sequences.settings import Settings
from neurotape.sequences.tasks import lists
from neurotape.sequences.tasks.inference import RELATIONS
from neurotape.sequences.tasks.task import Lesson
from neurotape.sequences.trainer import score_episodes

seeds = st.integers(0, 10**6)
few = settings(max_examples=15)
CHAIN = NamedGraph("chain", tuple("abcd"), ("on",), (((0, 1),), ((0, 2),), ((0, 3),), ()))


def guessing(steps):
    rng = np.random.default_rng(steps)
    return lambda inputs: rng.normal(size=(*inputs.shape[:2], 90))


def episodes(task, seed, lesson=None):
    lesson = lesson or task.lessons[seed % len(task.lessons)]
    batch = task.batch(np.random.default_rng(seed), lesson, 3, guessing)
    assert len(batch.inputs) <= task.longest(lesson)
    for inputs, targets, scored in zip(*(a.swapaxes(0, 1) for a in batch.arrays), strict=True):
        yield inputs[: scored.argmax()], inputs[scored], targets[scored]


def labels(step):
    digits = step[:90].reshape(3, 3, 10)
    return tuple(int("".join(map(str, own.argmax(1)))) if own.any() else None for own in digits)


def graph_and_query(question):
    starts = np.flatnonzero(question[:, 90])
    edges = {labels(step)[:2]: labels(step)[2] for step in question[: starts[1]]}
    assert len(edges) == starts[1]  # a node's edges have different labels
    return edges, [labels(step) for step in question[starts[1] :]]


@given(seeds)
def test_copy(seed):
    for question, meanwhile, answer in episodes(TASKS["copy"](), seed):
        assert question[:, 8].tolist() == [0] * len(answer) + [1]
        assert np.array_equal(answer, question[:-1, :8]) and not meanwhile.any()


@given(seeds)
def test_repeat_copy(seed):
    for question, meanwhile, answer in episodes(TASKS["repeat-copy"](), seed):
        copies = round(question[-1, 9] * np.std(range(1, 11)) + 5.5)
        assert np.array_equal(answer[:-1], np.tile(question[:-1, :9], (copies, 1)))
        assert answer[-1].tolist() == [0] * 8 + [1] and not meanwhile.any()


@given(seeds)
def test_associative_recall(seed):
    for question, _, answer in episodes(TASKS["associative-recall"](), seed):
        items = [question[mark + 1 : mark + 4, :6] for mark in np.flatnonzero(question[:, 6])]
        asked = [np.array_equal(item, question[-4:-1, :6]) for item in items].index(True)
        assert np.array_equal(answer, items[asked + 1])


@given(seeds)
def test_priority_sort(seed):
    for question, _, answer in episodes(TASKS["priority-sort"](), seed):
        ranked = sorted(question[:20].tolist(), key=lambda step: -step[8])
        assert answer.tolist() == [step[:8] for step in ranked[:16]]


@given(seeds)
@few
def test_traversal(seed):
    for question, meanwhile, answer in episodes(TASKS["traversal"](), seed):
        (edges, query), expected = graph_and_query(question), []
        node = query[0][0]
        for _, edge, _ in query:
            expected.append((node, edge, node := edges[node, edge]))
        assert list(map(labels, answer)) == [*expected, (999, 999, 999)]
        assert all(step[0] is None for step in query[1:]) and not meanwhile[:, :90].any()
        assert all(step[2] is None for step in query)


@given(seeds)
@few
def test_shortest_path(seed):
    for question, meanwhile, answer in episodes(TASKS["shortest-path"](), seed):
        edges, ((start, _, goal), *planning) = graph_and_query(question)
        assert planning == [(None, None, None)] * 10
        nodes = sorted({source for source, _ in edges})
        linked = np.zeros((len(nodes), len(nodes)))
        for (source, _), end in edges.items():
            linked[nodes.index(source), nodes.index(end)] = 1
        left = dict(zip(nodes, shortest_path(linked)[:, nodes.index(goal)], strict=True))
        for seen, moves in zip(meanwhile, answer, strict=True):
            node = labels(seen)[2] if seen[:90].any() else start
            legal = {(*way, end) for way, end in edges.items() if way[0] == node}
            assert {labels(move) for move in moves if move[90]} == legal
            best = {move for move in legal if left[move[2]] == left[node] - 1}
            assert {labels(move) for move in moves if move[91]} == best


@given(seeds)
@few
def test_inference(seed):
    chains = {n: chain for own in RELATIONS.values() for n, chain in zip(*own, strict=True)}
    assert sum(len(chain) > 1 for chain in chains.values()) == 400
    for question, _, (answer,) in episodes(TASKS["inference"](), seed):
        edges, ((start, relation, hidden), *_) = graph_and_query(question)
        node = start
        for edge in chains[relation]:
            node = edges[node, edge]
        assert labels(answer) == (start, relation, node) and hidden is None


def test_a_walk_avoids_dead_ends_or_says_that_it_cannot():
    task = TASKS["traversal"](CHAIN)
    assert all(len(answer) == 4 for *_, answer in episodes(task, 0, Lesson((3, 3))))
    with pytest.raises(UserError, match="no path of 4 steps in chain"):
        list(episodes(task, 0, Lesson((4, 4))))


@pytest.mark.parametrize("name", ["repeat-copy", "traversal"])
def test_one_wrong_output_fails_a_sequence_and_unscored_steps_count_for_nothing(name):
    task = TASKS[name]()
    _, targets, scored, _ = task.batch(np.random.default_rng(0), task.lessons[0], 2, guessing)
    outputs = np.where(scored[..., None], 40 * targets - 20, 7)
    outputs[scored[:, 1].argmax(), 1] *= -1
    bits, right = score_episodes(task.coding, outputs, targets, scored)
    assert right.tolist() == [True, False] and bits[0] < 1e-3 < 20 < bits[1]


def test_a_chosen_size_caps_every_lesson():
    lessons = lessons_for(TASKS["traversal"](), Settings(length=3, nodes=8))
    assert lessons[-1] == Lesson((1, 3), (8, 8), (2, 6))
    assert all(own.length[1] <= 3 and own.nodes[1] <= 8 for own in lessons)


def test_held_out_examples_are_never_trained_on():
    pairs = [([a, b], [b]) for a in range(1, 6) for b in range(1, 6)]
    trained, tested = lists.split(pairs, 0.2)
    assert sorted(trained + tested) == pairs and len(tested) == 5
    assert lists.split(pairs[::-1], 0.2) == (trained, tested)
    task = lists.Lists(Alphabet.numbered(5), trained, tested)
    for question, _, answer in episodes(task, 0):
        assert (question[:-1].argmax(1).tolist(), answer[:-1].argmax(1).tolist()) in trained
