import pytest

from neurotape.runs.learners import borrowed, close_learners
from neurotape.runs.spec import Spec


class Closable:
    def __init__(self, spec):
        self.closed = 0

    def close(self):
        self.closed += 1


def lend(task, seed=0):
    return borrowed(Closable, Spec("model", task, "default", (seed,), {}))


def test_a_learner_is_reused_but_never_shared():
    with lend("a") as first, lend("a") as second:
        assert first is not second
    with lend("a", seed=1) as again:
        assert again is first
    close_learners()
    assert first.closed == second.closed == 1


def test_a_learner_is_closed_when_it_is_dropped_or_fails():
    made = []
    for task in "abcdefghij":
        with lend(task) as learner:
            made.append(learner)
    assert [learner.closed for learner in made] == [1, 1] + [0] * 8
    with pytest.raises(ZeroDivisionError), lend("j"):
        raise ZeroDivisionError
    assert made[-1].closed
    close_learners()
    assert [learner.closed for learner in made] == [1] * 10
