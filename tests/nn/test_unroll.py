import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from nn.mock_cells import Attention, Shared

from neurotape.nn.controllers import Gru
from neurotape.nn.unroll import unroll
from neurotape.nn.user_cell import UserCell

INPUTS = np.random.default_rng(0).normal(size=(2, 6, 3)).astype(np.float32)
FIRST = np.arange(6) == 3  # an episode begins


def step(cell, state, now):
    first, x = now
    state = jax.tree.map(lambda new, old: jnp.where(first, new, old), cell.initial_state(), state)
    state, output = cell(state, x)
    return state, (output, output.argmax())


def scan(step, model, start, constants, inputs, *, length):
    now = (constants[:length], inputs[:length])
    return jax.lax.scan(lambda state, x: step(model, state, x), start, now)[1]


def gradients(loop, cell, length):
    def loss(cell, inputs):
        def of_episode(xs):
            return loop(step, cell, cell.initial_state(), FIRST, xs, length=length)[0]

        return jnp.sin(jax.vmap(of_episode)(inputs)).sum()

    return jax.jit(jax.value_and_grad(loss, (0, 1)))(cell, INPUTS)


@pytest.mark.parametrize("make", [Gru, eqx.nn.GRUCell, Attention, Shared])
def test_gradients_equal_plain_autodiffs(make):
    cell = UserCell(make, 3, 4, key=jax.random.key(0))
    ours, plain = gradients(unroll, cell, 5), gradients(scan, cell, 5)
    assert all(leaf.any() for leaf in jax.tree.leaves(ours[1][0].weights))
    for mine, expected in zip(jax.tree.leaves(ours), jax.tree.leaves(plain), strict=True):
        np.testing.assert_allclose(mine, expected, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("make", [Gru, eqx.nn.GRUCell])
def test_a_weights_gradient_is_one_product_after_the_loops(make):
    """A change in how JAX traces `weight @ x` would lose the speed, and fail no other test."""
    cell = UserCell(make, 3, 4, key=jax.random.key(0))

    def loss(cell):
        return unroll(step, cell, cell.initial_state(), FIRST, INPUTS[0], length=5)[0].sum()

    equations = jax.make_jaxpr(jax.grad(loss))(cell).eqns
    sizes = {e.outvars[0].aval.size for e in equations if e.primitive.name == "dot_general"}
    assert {12 * 3, 12 * 4} <= sizes
