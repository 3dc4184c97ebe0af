import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import stats
from scipy.special import softmax

from neurotape.rl.actions import Choices, Gaussian

PARAMETERS = jnp.array([0.5, -1.0, 0.2, 0.4])
UNIFORM = jnp.asarray(np.random.default_rng(0).random((20_000, 4)))


def samples(actions):
    draw = jax.vmap(lambda own: actions.sample(PARAMETERS, own[: actions.width], 1.0))
    return np.asarray(draw(UNIFORM))


def test_choices_are_independent_categoricals():
    actions, chances = Choices((2, 2)), softmax(np.reshape(PARAMETERS, (2, 2)), axis=1)
    np.testing.assert_allclose(samples(actions).mean(axis=0), chances[:, 1], atol=0.01)
    expected = np.log(chances[0, 1] * chances[1, 0])
    assert actions.log_prob(PARAMETERS, jnp.array([1, 0])) == pytest.approx(expected)
    assert actions.entropy(PARAMETERS) == pytest.approx(stats.entropy(chances, axis=1).sum())
    assert actions.sample(PARAMETERS, UNIFORM[0], 0.0).tolist() == [0, 1]


def test_continuous_actions_are_normal():
    actions = Gaussian(2)
    normal = stats.norm(PARAMETERS[:2], np.exp(actions.normalised(PARAMETERS)[2:]))
    np.testing.assert_allclose(samples(actions).std(axis=0), normal.std(), rtol=0.02)
    assert actions.log_prob(PARAMETERS, jnp.ones(2)) == pytest.approx(normal.logpdf(1).sum())
    assert actions.entropy(PARAMETERS) == pytest.approx(normal.entropy().sum())
