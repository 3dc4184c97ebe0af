import jax.numpy as jnp
import numpy as np

from neurotape.rl.returns import discounted_returns, generalised_advantages


def test_returns_stop_at_a_zero_discount():
    returns = discounted_returns(jnp.array([1.0, 2, 4, 8]), jnp.array([0.5, 0, 0.5, 1]))
    np.testing.assert_allclose(returns, [2, 2, 8, 8])


def test_advantages_by_hand():
    rewards, discounts, values = jnp.array([1.0, 0]), jnp.array([0.5, 0.5]), jnp.array([2.0, 4, 6])
    # The errors are 1 + 2 − 2 = 1 and 0 + 3 − 4 = −1.
    np.testing.assert_allclose(generalised_advantages(rewards, discounts, values, 0.5), [0.75, -1])
