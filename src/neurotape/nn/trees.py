"""Choosing between PyTrees, and masks over their leaves."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, PyTree


def where(condition: Bool[Array, ""], chosen: PyTree, otherwise: PyTree) -> PyTree:
    return jax.tree.map(lambda yes, no: jnp.where(condition, yes, no), chosen, otherwise)


def marked(tree: PyTree, mark: bool) -> PyTree:
    return jax.tree.map(lambda _: mark, tree)
