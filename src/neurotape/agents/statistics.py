"""A second, finer view of each real reading, scaled by all that training has seen of it.

The first view is scaled by random play, which may never move a reading, or may mostly see a
placeholder in it. Either way the resting value becomes exactly 0, and so it is left out here.
"""

from typing import final

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

Reals = Float[Array, " reals"]
_FARTHEST = 5.0  # standard deviations
_RESOLUTION = 2e-6  # of float32, as a share of the mean; anything finer is rounding


@final
class RunningStatistics(eqx.Module):
    count: Reals
    mean: Reals
    variance: Reals

    @staticmethod
    def empty(size: int) -> "RunningStatistics":
        return RunningStatistics(*jnp.zeros((3, size)))

    def __call__(self, reals: Reals) -> Reals:
        count, mean, variance = jax.lax.stop_gradient((self.count, self.mean, self.variance))
        spread = jnp.sqrt(variance) + _RESOLUTION * jnp.abs(mean) + 1e-30
        standard = jnp.clip((reals - mean) / spread, -_FARTHEST, _FARTHEST)
        return jnp.where((reals != 0) & (count > 1), standard, 0)

    def updated(self, batch: Float[Array, "steps reals"]) -> "RunningStatistics":
        """Chan et al.'s (1979) merge of two means and variances."""
        moved = batch != 0
        count = jnp.sum(moved, axis=0, dtype=float)

        def mean_of(values: Array) -> Reals:
            return jnp.sum(values, axis=0, where=moved) / jnp.maximum(count, 1)

        shift = mean_of(batch - self.mean[None])
        shift += mean_of(batch - (self.mean + shift)[None])  # the first sum's rounding
        variance = mean_of((batch - (self.mean + shift)[None]) ** 2)
        share = count / jnp.maximum(self.count + count, 1)
        merged = (1 - share) * (self.variance + share * shift**2) + share * variance
        return RunningStatistics(self.count + count, self.mean + share * shift, merged)
