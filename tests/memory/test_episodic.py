import jax.numpy as jnp
import numpy as np

from neurotape.memory import episodic

STATES = np.random.default_rng(0).normal(size=(5, 2)).astype(np.float32)


def filled(rows, count, discount):
    memory = episodic.Episodes.empty(rows, 4)
    for state in STATES[:count]:
        memory = episodic.write(memory, jnp.asarray(state), discount)
    return memory


def test_a_row_holds_its_state_and_the_discounted_states_after_it():
    matrix = filled(6, 5, 0.8).matrix
    for row, state in enumerate(STATES):
        later = sum(0.2 * 0.8**n * each for n, each in enumerate(STATES[row + 1 :])) + np.zeros(2)
        np.testing.assert_allclose(matrix[row], [*state, *later], atol=1e-6)
    assert not matrix[5].any()


def test_empty_rows_go_first_however_they_were_read_and_then_the_least_read():
    memory = episodic.note_reads(filled(3, 2, 0.8), jnp.array([[0.3, 0.1, 0.6]]))
    memory = episodic.write(memory, jnp.asarray(STATES[2]), 0.8)
    memory = episodic.note_reads(memory, jnp.array([[0.0, 0.0, 1.0]]))
    memory = episodic.write(memory, jnp.asarray(STATES[3]), 0.8)
    np.testing.assert_array_equal(memory.matrix[:, :2], STATES[[0, 3, 2]])
    assert memory.usage.argmin() == 0  # not the new row
    assert not memory.matrix[1, 2:].any() and memory.trace[1] == np.float32(0.2)
