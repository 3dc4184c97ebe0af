import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import special

from neurotape.agents.reader import Reader, RowShape
from neurotape.agents.settings import Settings

RNG, KEY = np.random.default_rng(0), jax.random.key(0)
MATRIX, HIDDEN = RNG.normal(size=(5, 8)).astype(np.float32), jnp.ones(3)


def test_the_papers_read_is_a_softmax_of_cosines():
    reader = Reader(3, 2, RowShape(0, 8, 8, 8), Settings(rows=5), False, KEY)
    controls = np.asarray(reader.content(HIDDEN))
    keys = controls[2:].reshape(2, 8)
    cosines = keys @ MATRIX.T / np.outer(*(np.linalg.norm(own, axis=1) for own in (keys, MATRIX)))
    weights = special.softmax(np.logaddexp(0, controls[:2, None]) * cosines, axis=1)
    values = reader(MATRIX, reader.nothing(), HIDDEN, MATRIX[0]).values
    np.testing.assert_allclose(values, (weights @ MATRIX).ravel(), atol=1e-5)


@pytest.mark.parametrize(("control", "row"), [(1, 3), (2, 2), (3, 1), (4 + 4, 4)])
def test_a_head_moves_from_its_last_read_or_reads_by_age(control, row):
    reader = Reader(3, 1, RowShape(0, 8, 8, 8), Settings(rows=5, order_reads=True), False, KEY)
    bias = jnp.zeros(9).at[0].set(5 * (control > 3)).at[control].set(5)
    reader = eqx.tree_at(lambda own: own.order.bias, reader, bias)
    before = reader.nothing()._replace(weights=jnp.eye(5)[2:3])
    np.testing.assert_allclose(
        reader(MATRIX, before, HIDDEN, MATRIX[0]).values, MATRIX[row], atol=1e-4
    )


def test_recognition_reads_the_row_with_this_signature_or_nothing():
    reader = Reader(3, 1, RowShape(6, 2, 8, 8), Settings(rows=5, recognition=True), True, KEY)
    matrix = np.hstack([np.eye(5, 6), MATRIX[:, :2]]).astype(np.float32)
    known, new = (reader(matrix, reader.nothing(), HIDDEN, jnp.eye(8)[n]).values for n in (3, 5))
    np.testing.assert_allclose(known[2:], [*matrix[3, 6:], 2], atol=0.02)
    np.testing.assert_allclose(new[2:], [0, 0, -2], atol=0.02)


def test_reward_recall_reads_only_like_rows_that_came_with_a_reward():
    reader = Reader(3, 1, RowShape(6, 1, 8, 8), Settings(rows=4, reward_recall=True), True, KEY)
    contents = [[1, 0], [2, -0.7], [3, 0.7], [4, 0]]
    matrix = np.hstack([np.eye(6)[[0, 0, 1, 2]], contents]).astype(np.float32)
    for like, wanted in enumerate([[2, -0.7], [3, 0.7], [0, 0]]):
        values = reader(matrix, reader.nothing(), HIDDEN, jnp.eye(8)[like]).values
        np.testing.assert_allclose(values[2:4], wanted, atol=0.02)
