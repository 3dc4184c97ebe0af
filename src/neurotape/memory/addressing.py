"""Weightings over the rows of a memory, and writing through them."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from neurotape.memory.products import Matrix, Vectors, Weights, match

EPSILON = 1e-6


def oneplus(x: Float[Array, "*shape"]) -> Float[Array, "*shape"]:
    return 1 + jax.nn.softplus(x)


def content_scores(
    matrix: Matrix,
    keys: Vectors,
    strengths: Float[Array, " heads"],
    masks: Vectors | None = None,
    norm_floor: float = EPSILON,
) -> Weights:
    """β cos(k, M[i]), with key and rows multiplied by the mask first. C(M, k, β) is its softmax.

    `norm_floor` is added to each squared norm. It keeps gradients finite at zero, and a large
    one stops a row that holds only a faint trace from matching like a full one.
    """
    if masks is None:
        weighted, row_squares = keys, jnp.sum(matrix**2, axis=1)[None]
    else:
        weighted, row_squares = keys * masks**2, match(matrix**2, masks**2)
    scales = strengths * jax.lax.rsqrt(jnp.sum(weighted * keys, axis=1) + norm_floor)
    return match(matrix, weighted * scales[:, None]) * jax.lax.rsqrt(row_squares + norm_floor)


def shift(weights: Weights, shifts: Float[Array, "heads 3"]) -> Weights:
    """Circular convolution with a distribution over moves of -1, 0 and +1 rows."""
    back, stay, ahead = (shifts[:, move, None] for move in range(3))
    return back * jnp.roll(weights, -1, 1) + stay * weights + ahead * jnp.roll(weights, 1, 1)


def sharpen(weights: Weights, powers: Float[Array, " heads"]) -> Weights:
    """w^γ / Σ w^γ, in logarithms so that no power underflows."""
    return jax.nn.softmax(powers[:, None] * jnp.log(jnp.maximum(weights, 0) + EPSILON), axis=1)


def write(matrix: Matrix, weights: Weights, erase: Vectors, add: Vectors) -> Matrix:
    """M ∘ Π(1 - w eᵀ) + Σ w aᵀ: every head erases before any adds, so their order is no matter."""
    for weight, vector in zip(weights, erase, strict=True):
        matrix = matrix * (1 - weight[:, None] @ vector[None])
    return matrix + weights.T @ add
