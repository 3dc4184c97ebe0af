import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.special import expit

from neurotape import AppendMemory, Cell, DncMemory, NtmMemory
from neurotape.nn.unroll import unroll as tapped_unroll
from neurotape.sequences.playing import player

KEY = jax.random.key(0)
INPUTS = np.random.default_rng(0).normal(size=(70, 3, 5)).astype(np.float32)
CELLS = {
    "lstm": lambda: Cell(5, 2, units=6, layers=2, key=KEY),
    "ntm": lambda: Cell(5, 2, NtmMemory(4, 2), controller="feedforward", units=6, key=KEY),
    "dnc": lambda: Cell(5, 2, DncMemory(4, 2), units=6, shortcuts=True, key=KEY),
    "append": lambda: Cell(5, 2, AppendMemory(4), units=6, key=KEY),
}


@pytest.fixture(params=CELLS)
def cell(request):
    return CELLS[request.param]()


def unroll(cell, inputs, rows=8):
    return jax.vmap(lambda xs: cell.unroll(cell.initial_state(rows), xs)[1], 1, 1)(inputs)


def test_every_lstm_layer_sees_the_input_and_the_layer_below():
    cell = CELLS["lstm"]()
    hidden, memory, expected = np.zeros((2, 6)), np.zeros((2, 6)), []
    for x in INPUTS[:5, 0]:
        for depth, layer in enumerate(jax.device_get(cell.controller.layers)):
            seen = np.concatenate([x, hidden[depth], *hidden[:depth]])
            admit, forget, emit, new = np.split(layer.weight @ seen + layer.bias, 4)
            memory[depth] = expit(forget) * memory[depth] + expit(admit) * np.tanh(new)
            hidden[depth] = expit(emit) * np.tanh(memory[depth])
        expected.append(cell.output(hidden.ravel()))
    np.testing.assert_allclose(unroll(cell, INPUTS[:5])[:, 0], expected, atol=1e-5)


def test_chunks_and_batches_change_nothing(cell):
    whole = unroll(cell, INPUTS, rows=80)
    feed = player(cell, 80)(len(INPUTS))
    np.testing.assert_allclose(
        np.concatenate([feed(INPUTS[:3]), feed(INPUTS[3:])]), whole, atol=1e-4
    )
    state, first = cell.unroll(cell.initial_state(80), INPUTS[:35, 1])
    rest = cell.unroll(state, INPUTS[35:, 1])[1]
    np.testing.assert_allclose(np.concatenate([first, rest]), whole[:, 1], atol=1e-4)


def test_our_backpropagation_equals_autodiff(cell):
    inputs, length = jnp.asarray(INPUTS[:8]), 6

    def tapped(cell):
        start = jax.vmap(lambda: cell.initial_state(8), axis_size=3)()
        return tapped_unroll(step, cell, start, (), inputs, length=length)

    def step(cell, state, now):
        return jax.vmap(cell)(state, now[1])

    def loss_and_gradient(outputs_of):
        return jax.jit(jax.value_and_grad(lambda cell: jnp.sin(outputs_of(cell)).sum()))(cell)

    loss, ours = loss_and_gradient(tapped)
    expected, theirs = loss_and_gradient(lambda cell: unroll(cell, inputs[:length]))
    np.testing.assert_allclose(loss, expected, rtol=1e-5)
    for mine, other in zip(jax.tree.leaves(ours), jax.tree.leaves(theirs), strict=True):
        np.testing.assert_allclose(mine, other, atol=1e-4)


@pytest.mark.parametrize("memory", [NtmMemory(4), DncMemory(4, masking=True), AppendMemory(4)])
@pytest.mark.parametrize("made_with_64", [False, True])
def test_a_cell_has_gradients_in_a_host_with_64_bits(memory, made_with_64):
    with jax.enable_x64(made_with_64):
        cell = eqx.filter_eval_shape(Cell, 3, 2, memory, units=4, key=jax.random.key(0))
    assert len({leaf.dtype for leaf in jax.tree.leaves(cell)}) == 1

    def total(cell):
        return cell.unroll(cell.initial_state(4), jnp.ones((2, 3), jnp.float32))[1].sum()

    with jax.enable_x64(True):
        assert jax.eval_shape(jax.grad(total), cell) == cell
