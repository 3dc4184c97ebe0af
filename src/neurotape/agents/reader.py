"""Read heads on an episodic memory."""

from typing import final

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import PRNGKeyArray

from neurotape.agents.networks import Vector, joined, linear
from neurotape.agents.settings import Settings
from neurotape.memory.addressing import content_scores
from neurotape.memory.products import Matrix, Weights, read

_LEARNED_TERM = 0.1  # its first size, beside a query


@final
class Reader(eqx.Module):
    """w = softmax(β cos(k, M)) and m = Mᵀw, with k and β linear in a controller's output."""

    layer: eqx.nn.Linear
    heads: int = eqx.field(static=True)
    queried: bool = eqx.field(static=True)
    match_strength: bool = eqx.field(static=True)
    strength_scale: float = eqx.field(static=True)
    size: int = eqx.field(static=True)

    def __init__(
        self,
        inputs: int,
        heads: int,
        width: int,
        settings: Settings,
        queried: bool,
        key: PRNGKeyArray,
    ) -> None:
        """If `queried`, every key is the query, plus a term that is linear in the query too."""
        inputs, gain = inputs + settings.width * queried, _LEARNED_TERM if queried else 1.0
        self.layer = linear(inputs, heads * (width + 1), gain, key=key)
        self.heads, self.queried, self.size = (
            heads,
            queried,
            heads * (width + settings.match_strength),
        )
        self.match_strength, self.strength_scale = settings.match_strength, settings.strength_scale

    def __call__(self, matrix: Matrix, features: Vector, query: Vector) -> tuple[Vector, Weights]:
        controls = self.layer(joined(features, query) if self.queried else features)
        keys = controls[self.heads :].reshape(self.heads, -1)
        if self.queried:
            keys += jnp.pad(query, (0, keys.shape[1] - len(query)))[None]
        cosines = content_scores(matrix, keys, jnp.ones(self.heads))
        strengths = self.strength_scale * jax.nn.softplus(controls[: self.heads])
        weights = jax.nn.softmax(strengths[:, None] * cosines, axis=1)
        reads = read(matrix, weights).ravel()
        if self.match_strength:
            reads = joined(reads, 8 * jnp.sum(weights * cosines, axis=1) - 4)
        return reads, weights
