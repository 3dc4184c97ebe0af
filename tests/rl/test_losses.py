import jax
import jax.numpy as jnp
import numpy as np

from neurotape.rl.losses import clipped_ppo_loss, policy_gradient_loss


def test_ppo_clips_only_where_the_change_helps():
    ratios, advantages = jnp.array([1.5, 1.5, 0.5, 0.5]), jnp.array([1.0, -1, 1, -1])
    loss = clipped_ppo_loss(jnp.log(ratios), jnp.zeros(4), advantages, clip=0.2)
    np.testing.assert_allclose(loss, [-1.2, 1.5, -0.5, 0.8], rtol=1e-6)


def test_ppo_starts_with_the_standard_gradient():
    old, advantage = jnp.array(-0.7), jnp.array(3.0)
    ppo = jax.grad(clipped_ppo_loss)(old, old, advantage, 0.2)
    assert ppo == jax.grad(policy_gradient_loss)(old, advantage) == -3
