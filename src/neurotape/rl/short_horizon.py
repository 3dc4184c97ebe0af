"""What guides early learning beside the user's own horizon: the next few rewards, and rare sights.

Their sum has no bootstrap, so no critic's error can bias it. The user's horizon always has a say,
or the policy would settle on choices that pay only at once, and never try the others.
"""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from neurotape.rl import noise
from neurotape.rl.actions import Scalar
from neurotape.rl.objective import Targets
from neurotape.rl.returns import discounted_returns
from neurotape.rl.spaces import Observation
from neurotape.rl.trajectory import Step

PerStep = Float[Array, "environments time"]
_DISCOUNT, _WEIGHT, _RARITY_WEIGHT = 0.5, 5.0, 2.0
_FEW_TO_MANY = (2.0, 10.0)  # rewards in an episode that are not the usual one


def standardised(values: PerStep) -> PerStep:
    return jax.nn.standardize(values, axis=(0, 1), epsilon=1e-8)


def rarity(seen: Observation) -> PerStep:
    """1/√n of an observation that the batch holds n times, less the mean.

    If none repeats, as with most reals, it is 0 throughout.
    """
    hashes = noise.hashed([jax.lax.collapse(part, 0, 2) for part in jax.tree.leaves(seen)])
    ordered = jnp.sort(hashes)
    counts = jnp.searchsorted(ordered, hashes, "right") - jnp.searchsorted(ordered, hashes)
    rare = jax.lax.rsqrt(counts.astype(float))
    return (rare - rare.mean()).reshape(seen.reals.shape[:2])


def with_short_horizon(targets: Targets, steps: Step, share: Scalar) -> Targets:
    """Of a batch. `share` is how much of the short horizon's weight is left."""

    def summed(rewards: PerStep) -> PerStep:
        return jax.vmap(discounted_returns)(rewards, _DISCOUNT * ~steps.ended)

    # Only many rewards to an episode drown each other; one or two would just make it short-sighted.
    events = jnp.sum(steps.reward != jnp.median(steps.reward)) / jnp.maximum(steps.ended.sum(), 1)
    crowded = jnp.interp(events, jnp.array(_FEW_TO_MANY), jnp.arange(2.0))
    led_to = jnp.pad(rarity(steps.timestep.observation)[:, 1:], ((0, 0), (0, 1))) * ~steps.ended
    returns = crowded * standardised(summed(steps.reward)) + _RARITY_WEIGHT * summed(led_to)
    short = share * _WEIGHT * (returns - steps.decision.short_value)
    advantages = standardised(targets.advantages) + short
    return targets._replace(advantages=advantages, short_returns=returns)
