import gymnasium
import jax
import numpy as np
import pytest

TASK = "neurotape.envs:neurotape/latent-learning-v0"


def episode(environment, action):
    environment.reset(seed=3)
    return [environment.step(action)[0] for _ in range(3)][-1]


@pytest.mark.filterwarnings("ignore:.*fork")
def test_an_environment_is_the_same_in_a_forked_process_and_with_64_bits():
    alone = gymnasium.make(TASK, view=8)
    expected = episode(alone, 1)
    with jax.enable_x64(True):
        assert alone.observation_space.contains(episode(alone, 1))
    forked = gymnasium.make_vec(TASK, 1, "async", vector_kwargs={"context": "fork"}, view=8)
    try:
        forked.reset_async(seed=3)
        forked.reset_wait(timeout=60)
        seen = episode(forked, [1])
    finally:
        forked.close(timeout=10)
    for name, value in expected.items():
        np.testing.assert_array_equal(seen[name][0], value)
