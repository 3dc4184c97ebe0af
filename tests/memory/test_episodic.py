import functools

import jax.numpy as jnp
import numpy as np

from neurotape.memory import episodic

STATES = np.random.default_rng(0).normal(size=(5, 2)).astype(np.float32)


def written(memory, state):
    return episodic.write(memory, jnp.asarray(state), 0.8, episodic.least_used(memory))


def filled(rows, count):
    return functools.reduce(written, STATES[:count], episodic.Episodes.empty(rows, 4))


def test_a_row_holds_its_state_and_the_discounted_states_after_it():
    matrix = filled(6, 5).matrix
    for time, state in enumerate(STATES):
        later = sum(0.2 * 0.8**n * each for n, each in enumerate(STATES[time + 1 :])) + np.zeros(2)
        np.testing.assert_allclose(matrix[4 - time], [*state, *later], atol=1e-6)
    assert not matrix[5].any()


def test_empty_rows_go_first_however_they_were_read_and_then_the_least_read():
    memory = written(episodic.note_reads(filled(3, 2), jnp.array([[0.1, 0.3, 0.6]])), STATES[2])
    memory = written(episodic.note_reads(memory, jnp.array([[1.0, 0.0, 0.0]])), STATES[3])
    np.testing.assert_array_equal(memory.matrix[:, :2], STATES[[3, 2, 0]])
    assert episodic.least_used(memory) == 2  # not the new row
    assert not memory.matrix[0, 2:].any() and memory.trace[0] == np.float32(0.2)


def test_weights_follow_their_rows_through_a_write():
    memory, weights = filled(4, 4), jnp.array([[0.1, 0.0, 0.2, 0.7]])
    after = episodic.write(memory, jnp.asarray(STATES[4]), 0.8, jnp.array(1))
    read = episodic.moved(weights, jnp.array(1)) @ after.matrix[:, :2]
    np.testing.assert_allclose(read, weights @ memory.matrix[:, :2], atol=1e-6)
