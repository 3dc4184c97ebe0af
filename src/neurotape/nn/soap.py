"""SOAP (Vyas et al. 2024): Adam, run in the eigenbasis of each layer's gradient covariances."""

from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Float, Int, PyTree
from threadpoolctl import ThreadpoolController

_MOMENTUM, _SQUARES, _COVARIANCES = 0.9, 0.99, 0.99
_EPSILON = 1e-8
_LONGEST_SIDE = 640  # a longer side of a matrix is not rotated, as the cost grows with its cube
_THREADS = ThreadpoolController()

Matrix = Float[Array, "outputs inputs"]
Sides = tuple[Float[Array, "outputs outputs"] | None, Float[Array, "inputs inputs"] | None]


class Moments(NamedTuple):
    """Of an array, or a layer with its bias as a last column. The first two are in `bases`."""

    mean: Matrix
    square: Matrix
    covariances: Sides
    bases: Sides


class SoapState(NamedTuple):
    updates: Int[Array, ""]
    layers: list[Moments]


def _is_layer(node: Any) -> bool:
    """Whether it holds a weight and a bias for each output, and nothing else."""
    return (
        isinstance(node, eqx.nn.Linear | eqx.nn.Conv)
        and node.weight is not None
        and node.bias is not None
        and len(jax.tree.leaves(node)) == 2
        and node.bias.size == len(node.weight)
    )


def _as_matrix(block: Any) -> Matrix:
    """Of a layer or a bare array."""
    if _is_layer(block):
        return jnp.column_stack([block.weight.reshape(len(block.weight), -1), block.bias.ravel()])
    return jax.lax.collapse(jnp.atleast_2d(block), 1)


def _shaped_like(block: Any, matrix: Matrix) -> Any:
    parts = (matrix[:, :-1], matrix[:, -1]) if _is_layer(block) else (matrix,)
    tree = jax.tree.unflatten(jax.tree.structure(block), parts)
    return jax.tree.map(lambda part, like: part.reshape(jnp.shape(like)), tree, block)


def _between(left: Any, matrix: Any, right: Any) -> Any:
    """leftᵀ matrix right, where None stands for the identity."""
    matrix = matrix if left is None else left.T @ matrix
    return matrix if right is None else matrix @ right


def _init(model: PyTree, both_sides: bool) -> SoapState:
    def moments(block: Any) -> Moments:
        zeros = jnp.zeros(_as_matrix(block).shape)
        longest = _LONGEST_SIDE if _is_layer(block) or jnp.ndim(block) > 1 else -1
        left, right = (jnp.eye(size) if size <= longest else None for size in zeros.shape)
        left = left if both_sides else None
        return Moments(zeros, zeros, optax.tree.zeros_like((left, right)), (left, right))

    blocks = jax.tree.leaves(model, is_leaf=_is_layer)
    return SoapState(jnp.zeros((), int), [moments(block) for block in blocks])


def _update(gradients: PyTree, state: SoapState, _: PyTree = None) -> tuple[PyTree, SoapState]:
    blocks, structure = jax.tree.flatten(gradients, is_leaf=_is_layer)
    count, steps, updated = state.updates + 1, [], []
    for block, old in zip(blocks, state.layers, strict=True):
        gradient, (left, right) = _as_matrix(block), old.bases
        rotated = _between(left, gradient, right)
        mean = optax.incremental_update(rotated, old.mean, 1 - _MOMENTUM)
        square = optax.incremental_update(rotated**2, old.square, 1 - _SQUARES)
        scale = jnp.sqrt(square / (1 - _SQUARES**count)) + _EPSILON
        back = jax.tree.map(jnp.transpose, old.bases)
        step = _between(back[0], mean / (1 - _MOMENTUM**count) / scale, back[1])
        products = (
            None if left is None else gradient @ gradient.T,
            None if right is None else gradient.T @ gradient,
        )
        covariances = optax.incremental_update(products, old.covariances, 1 - _COVARIANCES)
        updated.append(Moments(mean, square, covariances, old.bases))
        steps.append(_shaped_like(block, step))
    return jax.tree.unflatten(structure, steps), SoapState(count, updated)


def scale_by_soap(both_sides: bool = True) -> optax.GradientTransformation:
    """For any PyTree of real arrays. Call `refresh` every few updates.

    An array of higher rank is a matrix of its first axis by the rest. Vectors and scalars get Adam.
    Rotating only a layer's inputs, and not `both_sides`, takes a third of the time for an LSTM.
    """
    return optax.GradientTransformation(lambda model: _init(model, both_sides), _update)


def refresh(optimizer_state: PyTree) -> PyTree:
    """Recompute the eigenbases of any SOAP state inside, and carry the moments over to them.

    It is not part of `update`, because compiled code cannot limit LAPACK's threads, whose number
    changes the eigenvectors, and JAX's persistent cache refuses code that calls back to Python.
    """

    def refreshed(old: Any) -> Any:
        if not isinstance(old, Moments):
            return old
        mean, square, covariances, bases = jax.device_get(old)
        fresh = jax.tree.map(lambda matrix: np.linalg.eigh(matrix)[1], covariances)
        turns = jax.tree.map(lambda before, after: before.T @ after, bases, fresh)
        left, right = jax.tree.map(np.square, turns)
        mean, square = _between(turns[0], mean, turns[1]), _between(left, square, right)
        return Moments(mean, square, old.covariances, fresh)

    with _THREADS.limit(limits=1):
        return jax.tree.map(refreshed, optimizer_state, is_leaf=lambda x: isinstance(x, Moments))
