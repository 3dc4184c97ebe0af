"""A large matrix times a few vectors, from either side.

On a CPU it is several times faster to transpose the vectors than the matrix. The compiler does not
know that, so barriers hold the order, and the gradients are written out to hold it too.
"""

import jax
from jaxtyping import Array, Float

Matrix = Float[Array, "rows width"]
Vectors = Float[Array, "heads width"]
Weights = Float[Array, "heads rows"]


def outer(weights: Weights, vectors: Vectors) -> Matrix:
    """Σ w vᵀ over the heads."""
    return jax.lax.optimization_barrier(weights.T) @ vectors


@jax.custom_vjp
def match(matrix: Matrix, vectors: Vectors) -> Weights:
    """M v for each head."""
    return jax.lax.optimization_barrier(matrix @ jax.lax.optimization_barrier(vectors.T)).T


@jax.custom_vjp
def read(matrix: Matrix, weights: Weights) -> Vectors:
    """Mᵀ w for each head."""
    return weights @ matrix


match.defvjp(
    lambda matrix, vectors: (match(matrix, vectors), (matrix, vectors)),
    lambda saved, d_weights: (outer(d_weights, saved[1]), read(saved[0], d_weights)),
)
read.defvjp(
    lambda matrix, weights: (read(matrix, weights), (matrix, weights)),
    lambda saved, d_vectors: (outer(saved[1], d_vectors), match(saved[0], d_vectors)),
)
