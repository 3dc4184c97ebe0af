"""Each task tells a wrong answer from a right one, given by a scripted model."""

import numpy as np
import pytest

from neurotape.data.graph_files import NamedGraph
from neurotape.sequences.curriculum import TASKS
from neurotape.sequences.tasks.graphs import END, Graphs, encode

A, B, C = "00000001", "00000010", "00000100"
ITEMS = [" ".join([word[2:]] * 3) for word in (A, B, C)]
# From a, x leads to b and y to c; from b, y leads to c.
GRAPH = NamedGraph("g", tuple("abc"), tuple("xy"), (((0, 1), (1, 2)), ((1, 2),), ()))


def ending_with(rows):
    """A model whose last outputs are these."""
    rows = np.array(rows, float)[:, None]
    return lambda steps: lambda inputs: np.pad(rows, ((len(inputs) - len(rows), 0), (0, 0), (0, 0)))


def triples(task, nodes):
    labels = task.graphs(np.random.default_rng(0), None, 1).node_labels[0]
    return encode(np.array([[END, END, labels["abc".index(node)]] for node in nodes]))


@pytest.mark.parametrize(
    ("name", "question", "right", "wrong"),
    [
        ("copy", f"{A} {B}", f"{A} {B}", f"{A} {A}"),
        ("repeat-copy", f"{A} x2", f"{A}0 {A}0 {B}1", f"{A}0 {A}1 {B}1"),
        ("repeat-copy", f"{A} x1", f"{A}0 {A}1", f"{A}0 {A}0"),
        ("associative-recall", " ".join(ITEMS[i] for i in (0, 1, 0, 2, 0)), ITEMS[2], ITEMS[0]),
        ("priority-sort", f"{A}:0 {B}:1 {C}:0", f"{B} {C} {A}", f"{B} {C} {C}"),
    ],
)
def test_wrong_bits_are_told(name, question, right, wrong):
    for words in (right, wrong):
        model = ending_with([list(map(int, word)) for word in words.split()])
        assert bool(TASKS[name]().answer(question, model).fault) == (words is wrong)


@pytest.mark.parametrize(
    ("name", "right", "wrong"), [("traversal", "bca", "bba"), ("inference", "c", "b")]
)
def test_a_wrong_journey_is_told(name, right, wrong):
    task = TASKS[name](GRAPH)
    assert not task.answer("from a: x, y", ending_with(triples(task, right))).fault
    fault = task.answer("from a: x, y", ending_with(triples(task, wrong))).fault
    assert "gave b" in fault and "where c is right" in fault


def test_a_detour_is_no_shortest_path():
    task = TASKS["shortest-path"](GRAPH)
    graphs = Graphs.named(np.random.default_rng(0), GRAPH, 1)

    def first_taking(slot):
        move = encode(graphs.triples(np.array([[0]]), np.array([[slot]])))
        return task.answer("from a to c", lambda steps: lambda inputs: move)

    assert first_taking(1) == (["c"], "")
    assert first_taking(0) == (["b", "c"], "the model took 2 moves, where 1 will do")
