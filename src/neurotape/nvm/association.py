"""Associative recall and the store-erase rule. Weights with one episode serve every episode."""

import jax
import jax.numpy as jnp
from jax.scipy.linalg import solve_triangular
from jaxtyping import Array, Float

from neurotape.nvm.codec import RHO, Codes, net_input

Weights = Float[Array, "target source #episodes"]


def drive(
    weights: Weights, source: Float[Array, "source episodes"]
) -> Float[Array, "target episodes"]:
    """W x: what a pathway contributes to its target's net input (Lin 2020, eq. 2.42)."""
    if weights.shape[-1] == 1:
        return weights[..., 0] @ source
    return (weights * source[None]).sum(axis=1)


def store_erase(
    weights: Weights,
    source: Float[Array, "source episodes"],
    target: Float[Array, "target episodes"],
) -> Float[Array, "target source episodes"]:
    """ΔW = (tanh⁻¹ y − W x) xᵀ / (N ρ²), which binds x to y and unbinds what x had (eq. 2.44)."""
    error = net_input(target) - drive(weights, source)
    return error[:, None] * source[None] / (source.shape[0] * RHO**2)


def store_all(
    weights: Float[Array, "target source"],
    sources: Float[Array, "source values"],
    targets: Float[Array, "target values"],
) -> Float[Array, "target source"]:
    """The weights after `store_erase` of each pair in turn, computed all at once.

    A pair's error is what it would be now, less what the earlier pairs' updates recall from it.
    """
    scaled = sources / (len(sources) * RHO**2)
    alone = net_input(targets) - weights @ sources
    errors = solve_triangular(sources.T @ scaled, alone.T, lower=True, unit_diagonal=True)
    return weights + (scaled @ errors).T


def associate(
    sources: Codes, targets: Float[Array, "target values episodes"], *, orthogonal: bool
) -> Weights:
    """Store each source pattern with its target in turn, from zero (Algorithms 2.1 and 2.2)."""
    neurons = sources.shape[0]
    if orthogonal:
        # Nothing is ever erased, so the updates sum to one product.
        return jnp.einsum("tve,sv->tse", net_input(targets), sources) / (neurons * RHO**2)
    episodes = targets.shape[-1]

    def store(weights: Weights, pair: tuple[Array, Array]) -> tuple[Weights, None]:
        source, target = pair
        return weights + store_erase(weights, jnp.tile(source[:, None], episodes), target), None

    blank = jnp.zeros((targets.shape[0], neurons, episodes))
    return jax.lax.scan(store, blank, (sources.T, targets.swapaxes(0, 1)))[0]
