"""A memory's matrix times each head's vector, from either side."""

from jaxtyping import Array, Float

Matrix = Float[Array, "rows width"]
Vectors = Float[Array, "heads width"]
Weights = Float[Array, "heads rows"]


def match(matrix: Matrix, vectors: Vectors) -> Weights:
    """M v for each head."""
    return vectors @ matrix.T


def read(matrix: Matrix, weights: Weights) -> Vectors:
    """Mᵀ w for each head."""
    return weights @ matrix
