import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax

from neurotape.nn import soap
from neurotape.sequences.learner import SequenceLearner
from neurotape.sequences.settings import Settings
from neurotape.sequences.tasks.bits import Copy

LAYER = eqx.nn.Linear(3, 2, key=jax.random.key(0))


def as_layer(matrix):
    parts = (jnp.asarray(matrix[:, :-1]), jnp.asarray(matrix[:, -1]))
    return eqx.tree_at(lambda own: (own.weight, own.bias), LAYER, parts)


def test_soap_is_adam_in_the_eigenbasis_of_the_gradients():
    gradients = np.random.default_rng(0).normal(size=(8, 2, 4))
    optimizer, adam = soap.scale_by_soap(), optax.scale_by_adam(0.9, 0.99)
    state = optimizer.init(LAYER)
    for gradient in gradients:
        _, state = optimizer.update(as_layer(gradient), state)
    weighted = gradients * np.sqrt(0.99 ** np.arange(8)[::-1, None, None])
    left = np.linalg.eigh(sum(each @ each.T for each in weighted))[1]
    right = np.linalg.eigh(sum(each.T @ each for each in weighted))[1]
    (moments,) = soap.refresh(state).layers
    np.testing.assert_allclose(np.abs(moments.bases[1].T @ right), np.eye(4), atol=1e-4)
    carried = moments.bases[0] @ moments.mean @ moments.bases[1].T
    np.testing.assert_allclose(carried, state.layers[0].mean, atol=1e-5)

    state = optimizer.init(LAYER)
    state = state._replace(layers=[state.layers[0]._replace(bases=moments.bases)])
    plain = adam.init(jnp.zeros((2, 4)))
    for gradient in gradients:
        step, state = optimizer.update(as_layer(gradient), state)
        rotated, plain = adam.update(jnp.asarray(left.T @ gradient @ right), plain)
        ours = np.column_stack([step.weight, step.bias])
        np.testing.assert_allclose(ours, left @ rotated @ right.T, atol=1e-3)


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
