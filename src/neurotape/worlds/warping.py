"""Turning, shifting and magnifying an image about its middle."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int, UInt8, UInt32

Plane = UInt8[Array, "height width"]


def warp(
    image: Plane, turn: Float[Array, ""], shift: Float[Array, " 2"], zoom: Float[Array, ""]
) -> Plane:
    """Bilinear, with black beyond the edges."""
    height, width = image.shape
    y = jnp.arange(height)[:, None] - (height - 1) / 2 - shift[0]
    x = jnp.arange(width)[None] - (width - 1) / 2 - shift[1]
    cos, sin = jnp.cos(turn) / zoom, jnp.sin(turn) / zoom
    down = jnp.clip(cos * y - sin * x + (height + 1) / 2, 0, height + 1)
    across = jnp.clip(sin * y + cos * x + (width + 1) / 2, 0, width + 1)
    row, column = down.astype(int), across.astype(int)
    near = _neighbours(jnp.pad(image.astype(jnp.uint32), ((1, 2), (1, 2))), row, column)
    upper, lower = (near[n] + (across - column) * (near[n + 1] - near[n]) for n in (0, 2))
    return (upper + (down - row) * (lower - upper)).astype(jnp.uint8)


def _neighbours(
    image: UInt32[Array, "height width"], row: Int[Array, "*shape"], column: Int[Array, "*shape"]
) -> list[Float[Array, "*shape"]]:
    """The four pixels from each place, looked up as one word.

    A CPU cannot vectorise look-ups. A loop over two halves keeps the arithmetic apart from them.
    """
    pairs = image[:, :-1] | image[:, 1:] << 8
    packed = (pairs[:-1] | pairs[1:] << 16).ravel()
    places = (row * pairs.shape[1] + column).astype(jnp.uint32).reshape(2 - row.size % 2, -1)
    words = jax.lax.map(lambda at: packed.at[at].get(mode="promise_in_bounds"), places)
    return [(words >> 8 * n & 255).astype(int).astype(float).reshape(row.shape) for n in range(4)]
