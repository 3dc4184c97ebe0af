"""Policy losses, one value per action taken. The caller masks and sums them."""

import jax.numpy as jnp
from jaxtyping import Array, Float


def policy_gradient_loss(
    log_prob: Float[Array, "*steps"], advantage: Float[Array, "*steps"]
) -> Float[Array, "*steps"]:
    """−log π(a_t) · A_t: the standard policy gradient (Lin 2020, eq. 2.61)."""
    return -log_prob * advantage


def clipped_ppo_loss(
    log_prob: Float[Array, "*steps"],
    old_log_prob: Float[Array, "*steps"],
    advantage: Float[Array, "*steps"],
    clip: float,
) -> Float[Array, "*steps"]:
    """−min(r_t A_t, clip(r_t, 1 − ε, 1 + ε) A_t), where r_t = π(a_t) / π_old(a_t) (eq. 2.39)."""
    ratio = jnp.exp(log_prob - old_log_prob)
    return -jnp.minimum(ratio * advantage, jnp.clip(ratio, 1 - clip, 1 + clip) * advantage)
