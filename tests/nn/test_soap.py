import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

from neurotape.nn import soap

LAYER = eqx.nn.Linear(3, 2, key=jax.random.key(0))


def as_layer(matrix):
    parts = (jnp.asarray(matrix[:, :-1]), jnp.asarray(matrix[:, -1]))
    return eqx.tree_at(lambda layer: (layer.weight, layer.bias), LAYER, parts)


def test_soap_is_adam_in_the_eigenbasis_of_the_gradients():
    gradients = np.random.default_rng(0).normal(size=(8, 2, 4))
    optimizer, adam = soap.scale_by_soap(), optax.scale_by_adam(0.9, 0.99)
    state = optimizer.init(LAYER)
    for gradient in gradients:
        _, state = optimizer.update(as_layer(gradient), state)
    weighted = gradients * np.sqrt(0.99 ** np.arange(8)[::-1, None, None])
    left = np.linalg.eigh(sum(g @ g.T for g in weighted))[1]
    right = np.linalg.eigh(sum(g.T @ g for g in weighted))[1]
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


@pytest.mark.parametrize("both_sides", [True, False])
def test_soap_minimises_over_any_pytree(both_sides):
    key = jax.random.key(0)
    model = {
        "arrays": [jnp.ones(shape) for shape in [(), (3,), (3, 2), (2, 3, 2), (0, 2), (2, 700)]],
        "layers": [eqx.nn.Linear(3, 2, use_bias=False, key=key), eqx.nn.Conv1d(2, 2, 3, key=key)],
        "others": [eqx.nn.Embedding(4, 2, key=key), eqx.nn.LayerNorm(3), None],
    }
    optimizer = optax.chain(soap.scale_by_soap(both_sides), optax.scale(-0.05))
    state = optimizer.init(model)

    @jax.jit
    def step(model, state):
        updates, state = optimizer.update(jax.tree.map(lambda leaf: leaf - 0.5, model), state)
        return optax.apply_updates(model, updates), state

    for number in range(200):
        model, state = step(model, soap.refresh(state) if number % 20 == 5 else state)
    for leaf in jax.tree.leaves(model):
        np.testing.assert_allclose(leaf, 0.5, atol=0.1)
