import jax
import jax.numpy as jnp
import numpy as np
import pytest

from neurotape import UserError
from neurotape.nvm.problem import from_tasks
from neurotape.nvm.settings import resolve
from neurotape.nvm.split import Table


def problem(task, preset="default", **chosen):
    return from_tasks(task, resolve(task, preset, chosen))


@pytest.mark.parametrize(
    ("task", "count", "ticks", "items", "answer"),
    [
        ("swap", 72, 3, [4, 2], [2, 4]),
        ("echo", 27, 6, [0, 7, 0], [7]),
        ("max", 9**5, 5, [5, 2, 8, 4, 3], [8]),
        ("filter", 6720, 5, [8, 4, 1, 5, 3], [8, 5]),
        ("recall", 480, 8, [1, 7, 4, 6, 1], [7]),
        ("reverse", 81, 8, [1, 1, 2, 3], [3, 2, 1, 1]),
        ("sort", 256, 8, [4, 1, 4, 2], [1, 2, 4, 4]),
    ],
)
def test_the_published_tasks(task, count, ticks, items, answer):
    (part,) = problem(task, "paper").parts
    answers = {tuple(x): list(y) for x, y in part.examples}
    assert (len(answers), part.frame.ticks, answers[tuple(items)]) == (count, ticks, answer)


@pytest.mark.parametrize("turn", [0, 777, 2**30 - 1])
def test_training_draws_every_training_input_and_no_held_out_one(turn):
    table = Table.of(problem("reverse+sort", length=3), holdout=0.25)
    numbered = table._replace(episodes=table.episodes._replace(task=np.arange(128)))
    numbered = jax.tree.map(jnp.asarray, numbered)
    uniform = jnp.append(jnp.arange(1000) / 1000, 1 - 2**-24)
    for held_out in (False, True):
        expected = {row for task in (0, 1) for row in table.rows(turn, task)[held_out]}
        assert set(numbered.draw(turn, uniform, held_out).task.tolist()) == expected
        assert len(expected) == (32 if held_out else 96)


@pytest.mark.parametrize(
    ("task", "chosen", "message"),
    [
        ("swap", {"length": 3}, "two symbols"),
        ("reverse", {"ticks": 5}, "at least 7"),
        ("reverse", {"length": 5, "repeats": False}, "raise --symbols"),
        ("reverse", {"holdout": 1}, "holdout cannot be 1"),
        ("reverse", {"learning_rate": float("inf")}, "finite"),
        ("reverse", {"algo": "dqn"}, "choose from"),
        ("reverse", {"epoch": 3}, "did you mean 'epochs'"),
        ("reverse", {"codes": "random", "engine": "symbolic"}, "orthogonal"),
        ("reverse", {"episodes": 10**6, "hidden": 4096}, "GB"),
    ],
)
def test_impossible_settings_are_refused(task, chosen, message):
    with pytest.raises(UserError, match=message):
        problem(task, **chosen)
