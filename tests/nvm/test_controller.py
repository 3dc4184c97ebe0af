import jax
import jax.numpy as jnp
import numpy as np
import pytest

from neurotape.nvm.controller import Controller


def test_one_tick_is_equation_2_45():
    own = Controller(5, 4, 3, input_scale=0.5, key=jax.random.key(0))
    seen, before = np.linspace(-1, 1, 5), np.linspace(0, 1, 4)
    net = 0.5 * own.input_weight @ seen + own.recurrent_weight @ before + own.biases.sum(axis=1)
    hidden, readouts = own(jnp.array(seen), jnp.array(before))
    np.testing.assert_allclose(hidden, np.tanh(net), atol=1e-6)
    expected = own.readout_weight @ np.tanh(net) + own.readout_bias
    np.testing.assert_allclose(readouts, expected, atol=1e-6)
    assert jax.vmap(own)(jnp.ones((7, 5)), jnp.ones((7, 4)))[1].shape == (7, 3)


@pytest.mark.parametrize(
    ("activation", "recurrent"), [("tanh", True), ("relu", True), ("tanh", False)]
)
def test_written_out_backpropagation_matches_autodiff(activation, recurrent):
    rng = np.random.default_rng(0)
    controller = Controller(
        5, 8, 3, activation=activation, recurrent=recurrent, key=jax.random.key(0)
    )
    cell = controller.cell(jnp.eye(5))
    features, upstream = (
        jnp.array(rng.normal(size=(4, 6, 7))),
        jnp.array(rng.normal(size=(4, 3, 7))),
    )
    expected = jax.grad(lambda own: (own.replay(features)[1] * upstream).sum())(cell)
    gradient = cell.backpropagate(features, cell.replay(features)[0], upstream.swapaxes(0, 1))
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, atol=1e-4), gradient, expected)
