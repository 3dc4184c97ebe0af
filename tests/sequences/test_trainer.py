import equinox as eqx
import jax
import numpy as np
import pytest
from nn.mock_cells import Attention, Shared

from neurotape.sequences.learner import SequenceLearner
from neurotape.sequences.settings import Settings
from neurotape.sequences.tasks.bits import Copy


def test_a_bad_update_is_skipped_and_counted():
    task = Copy()
    learner = SequenceLearner("lstm", task, Settings(units=4))
    before = learner.init(jax.random.key(0)).training
    batch = task.batch(np.random.default_rng(0), task.lessons[0].at(length=2), 1, None)
    good, _ = learner.trainer.update(before, batch)
    assert good.skipped == 0 and not eqx.tree_equal(good.cell, before.cell)
    batch.inputs[0, 0, 0] = np.nan
    after, _ = learner.trainer.update(good, batch)
    assert after.skipped == 1 and eqx.tree_equal(after[:2], good[:2])


@pytest.mark.parametrize("optimizer", ["soap", "adam"])
@pytest.mark.parametrize("make", [eqx.nn.GRUCell, Attention, Shared])
def test_every_parameter_of_a_users_cell_learns(make, optimizer):
    settings = Settings(units=4, length=2, steps=3, optimizer=optimizer, learning_rate=0.01)
    learner = SequenceLearner("cell", Copy(), settings, make)
    before = learner.init(jax.random.key(0))
    cells = [state.training.cell for state in (before, learner.advance(before)[0])]
    weights = [jax.tree.leaves((cell.controller.weights, cell.output)) for cell in cells]
    assert all(np.any(old != new) for old, new in zip(*weights, strict=True))


def test_weight_decay_leaves_a_cells_integers_alone():
    settings = Settings(units=4, length=2, steps=3, learning_rate=0.1, weight_decay=1.0)
    learner = SequenceLearner("cell", Copy(), settings, Attention)
    before = learner.init(jax.random.key(0))
    after = learner.advance(before)[0]
    np.testing.assert_array_equal(*(s.training.cell.controller.buffers for s in (before, after)))
