import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest

from neurotape.errors import UserError
from neurotape.nn.controllers import Gru, Lstm
from neurotape.nn.user_cell import UserCell, is_cell
from neurotape.runs import checkpoint

KEY = jax.random.key(3)
X = jnp.arange(3.0)


class Awkward(eqx.Module):
    """Holds everything that is not a float32 array."""

    layer: eqx.nn.Linear
    dropout: eqx.nn.Dropout
    poles: jax.Array
    order: jax.Array
    large: jax.Array
    mask: np.ndarray
    noise_key: jax.Array
    activation: object
    units: int
    shift: object = eqx.field(static=True)

    def __init__(self, inputs, units, *, key):
        self.layer, self.dropout = eqx.nn.Linear(inputs, units, key=key), eqx.nn.Dropout(0.5)
        self.poles = 0.5 * jax.random.normal(key, (units,), jnp.complex64)
        self.order, self.large = jax.random.permutation(key, units), jax.random.bits(key, ())
        self.mask, self.noise_key = np.arange(units) % 2 == 0, key
        offset = jnp.ones(units)
        self.activation, self.units, self.shift = lambda x: x**2, units, lambda x: x + offset

    def initial_state(self):
        return {"sum": jnp.zeros(self.units, jnp.complex64), "count": 0}

    def __call__(self, state, x):
        new = self.shift(self.activation(self.dropout(self.layer(x))))[self.order] * self.mask
        total = self.poles * (state["sum"] + new)
        return {"sum": total, "count": state["count"] + 1}, total.real


@pytest.mark.parametrize("make", [Lstm, Gru, eqx.nn.GRUCell, eqx.nn.LSTMCell, Awkward])
def test_a_cell_is_float_arrays_that_jit_grad_and_checkpoints_take(make):
    like = jax.eval_shape(lambda key: UserCell(make, 3, 5, key=key), KEY)
    cell = jax.jit(lambda key: UserCell(make, 3, 5, key=key))(KEY)
    assert is_cell(make) and cell.size == 5
    assert jax.tree.structure(cell) == jax.tree.structure(like)
    assert {leaf.dtype for leaf in jax.tree.leaves(cell)} == {np.dtype("float32")}

    def loss(cell):
        steps = jax.lax.scan(lambda *pair: cell(*pair), cell.initial_state(), jnp.stack([X, X]))
        return steps[1].sum()

    gradient = jax.jit(jax.grad(loss))(cell)
    assert all(leaf.any() for leaf in jax.tree.leaves(gradient.weights))
    assert not any(leaf.any() for leaf in gradient.buffers)
    assert loss(checkpoint.load(checkpoint.dump(cell, {}), like)) == pytest.approx(loss(cell))


def test_random_buffers_come_back_exactly():
    like = UserCell(Awkward, 3, 9, key=jax.random.key(1))
    stored = checkpoint.dump(UserCell(Awkward, 3, 9, key=KEY), {})
    module, original = checkpoint.load(stored, like).module, Awkward(3, 9, key=KEY)
    for name in ["order", "large", "mask", "noise_key", "poles"]:
        assert jnp.all(getattr(module, name) == getattr(original, name))


def test_our_gru_computes_what_equinoxs_does():
    ours, hidden = Gru(3, 4, key=KEY), jnp.linspace(-1, 1, 4)
    (layer,), (recurrent,) = ours.layers, ours.recurrent
    bias = layer.bias.at[:8].add(recurrent.bias[:8])
    stock = eqx.tree_at(
        lambda cell: (cell.weight_ih, cell.weight_hh, cell.bias, cell.bias_n),
        eqx.nn.GRUCell(3, 4, key=KEY),
        (layer.weight, recurrent.weight, bias, recurrent.bias[8:]),
    )
    np.testing.assert_allclose(ours((hidden,), X)[1], stock(X, hidden), atol=1e-6)
    deep = Gru(3, 4, 2, key=KEY)
    assert deep(deep.initial_state(), X)[1].shape == (8,)


def stepping(step):
    class Broken(eqx.Module):
        def initial_state(self):
            return jnp.zeros(2)

        __call__ = step

    return lambda inputs, units, *, key: Broken()


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (Gru(3, 4, key=KEY), "instance of Gru; give its class"),
        (lambda units: None, r"cannot be made from \(inputs, units, \*, key\): TypeError"),
        (lambda inputs, units, key: {}, "not an equinox.Module"),
        (eqx.nn.Linear, r"needs the methods initial_state\(\)"),
        (lambda *sizes, key: Gru(*sizes, int(jax.random.bits(key)) % 1 + 1, key=key), "jax.jit"),
        (stepping(lambda self, x, state: (state, x)), "takes .* the state comes first"),
        (stepping(lambda self, state: state), "fails in __call__"),
        (stepping(lambda self, state, x: (state + x, x)), r"x of shape \(3,\)"),
        (stepping(lambda self, state, x: state), r"must return \(state, output\)"),
        (stepping(lambda self, state, x: (x, state)), r"returns \(output, state\)"),
        (stepping(lambda self, state, x: (x, x)), r"from float32\[2\] to float32\[3\]"),
        (stepping(lambda self, state, x: (state > 0, x)), r"to bool\[2\]"),
        (stepping(lambda self, state, x: (state, x[None])), "must be a float vector"),
    ],
)
def test_a_broken_cell_is_explained_in_one_line(make, message):
    with pytest.raises(UserError, match=message) as caught:
        jax.eval_shape(lambda key: UserCell(make, 3, 4, key=key), KEY)
    assert "\n" not in str(caught.value)
