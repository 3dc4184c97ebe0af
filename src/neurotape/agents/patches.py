"""Images and large grids, seen as cells that all share their first weights.

One dense layer on thousands of inputs is too wide for SOAP to whiten. Their common part then moves
it at every update by far more than a small object does.
"""

from typing import final

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from neurotape.agents.vision import resized
from neurotape.nn.mlp import Vector, joined, linear, normed, through
from neurotape.rl.spaces import Grid, Observation, Pixels
from neurotape.worlds.world import planes_of

Field = Float[Array, "cells inputs"]
Likenesses = Float[Array, "cells likeness"]

LIKENESS = 12
_PATCHES = 8  # a side
_TINY = 256  # pixels
_PLACED, _POOLED = 6, 24  # features of a cell: those that keep their place, and those that do not
_FAINTEST = 0.02  # a contrast, below which it is not stretched
_GAIN, _PEAK_GAIN, _REAL_GAIN = 4.0, 3.0, 0.3


def patches_of(pixels: Pixels, side: int) -> Field:
    """Of the image at that many pixels a side. A tiny one is a grid, whose pixels are its cells."""
    if pixels.shape[0] * pixels.shape[1] <= _TINY:
        return jax.lax.collapse(planes_of(pixels), 1).T / 255 - 0.5
    size = side // _PATCHES
    patches = (resized(pixels, side) - 0.5).reshape(-1, _PATCHES, size, _PATCHES, size)
    return patches.transpose(1, 3, 0, 2, 4).reshape(_PATCHES**2, -1)


def cells_of(grid: Grid, seen: Observation) -> Field:
    def by_cell(values: Array, own: range) -> Array:
        return values[own.start : own.stop].reshape(grid.shape).swapaxes(0, 1)

    parts = [_REAL_GAIN * by_cell(seen.reals, grid.reals)] if grid.reals else []
    parts.append(jax.nn.one_hot(by_cell(seen.categories, grid.categories), grid.codes))
    return jnp.hstack([jax.lax.collapse(part, 1) for part in parts])


def contrast_of(field: Field) -> Field:
    """Each cell's difference from the usual one, scaled to suit sparse and busy views alike."""
    apart = field - field.mean(axis=0, keepdims=True)
    return apart * jax.lax.rsqrt(jnp.mean(apart**2) + _FAINTEST**2)


@final
class PatchEncoder(eqx.Module):
    """A code of what is where, and each cell's likeness, which says only what is there."""

    placed: eqx.nn.Linear
    last: eqx.nn.Linear
    pooled: eqx.nn.Linear
    keyer: eqx.nn.Linear

    def __init__(self, cells: int, inputs: int, embedding: int, key: PRNGKeyArray) -> None:
        keys, placed = jax.random.split(key, 4), min(_PLACED, inputs)
        self.placed = linear(inputs, placed, key=keys[0])
        self.last = linear(cells * placed + _POOLED + inputs, embedding, key=keys[1])
        self.pooled = linear(inputs, _POOLED, _GAIN, key=keys[2])
        keyer = linear(_POOLED, LIKENESS, key=keys[3])
        # The features are all positive, so their sum would make every view like every other.
        centred = keyer.weight - keyer.weight.mean(axis=1, keepdims=True)
        self.keyer = eqx.tree_at(lambda layer: layer.weight, keyer, centred)

    def __call__(self, field: Field) -> tuple[Vector, Likenesses]:
        contrast, usual = contrast_of(field), field.mean(axis=0)
        pooled = jax.nn.relu(through(self.pooled, field))
        anywhere = _PEAK_GAIN * pooled.max(axis=0)
        code = self.last(joined(through(self.placed, contrast), anywhere, usual))
        # The power lets a few striking cells outweigh a plain background.
        return normed(jax.nn.silu(code)), through(self.keyer, pooled**3)
