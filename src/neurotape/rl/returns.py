"""Returns and advantages. Time is the first axis."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float


def discounted_returns(
    rewards: Float[Array, "time *batch"], discounts: Float[Array, "time *batch"]
) -> Float[Array, "time *batch"]:
    """G_t = r_t + γ_t G_{t+1}, for t in [0, T), with G_T = 0 (Lin 2020, eqs. 2.27 and 2.60)."""

    def earlier(later: Array, step: tuple[Array, Array]) -> tuple[Array, Array]:
        reward, discount = step
        total = reward + discount * later
        return total, total

    last = jnp.zeros_like(rewards[0])
    return jax.lax.scan(earlier, last, (rewards, discounts), reverse=True)[1]


def generalised_advantages(
    rewards: Float[Array, "time *batch"],
    discounts: Float[Array, "time *batch"],
    values: Float[Array, "time+1 *batch"],
    trace_decay: Float[Array, ""] | float,
) -> Float[Array, "time *batch"]:
    """A_t = δ_t + γ_t λ A_{t+1}, with δ_t = r_t + γ_t V_{t+1} − V_t (Schulman et al. 2016).

    Rewards and discounts cover [0, T) and values [0, T]. A discount of 0 ends an episode.
    """
    errors = rewards + discounts * values[1:] - values[:-1]
    return discounted_returns(errors, discounts * trace_decay)
