"""What there is to see: a square grid with thin walls between its cells, and sprites.

Lengths are in cells. x runs east and y north, and headings turn anticlockwise from east.
"""

from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Bool, Float, Int, UInt32

Point = Float[Array, " 2"]
Colour = UInt32[Array, "*shape"]  # red in the lowest byte, then green and blue
Walls = Bool[Array, "2 lines cells"]  # [0, i, j] is at x = i, from y = j; [1, i, j] at y = i

BALL, DIAMOND, CONE, BLOCK = range(4)


class Decor(NamedTuple):
    wall: Colour
    floor: Colour
    pattern: Int[Array, ""]  # any number; it picks stripes or checks


class Sprites(NamedTuple):
    """They stand on the floor, and face the viewer."""

    places: Float[Array, "sprites 2"]
    sizes: Float[Array, " sprites"]  # half of the width and the height; 0 if absent
    colours: UInt32[Array, " sprites"]
    shapes: Int[Array, " sprites"]

    @staticmethod
    def of(places: Array, sizes: ArrayLike, colours: ArrayLike, shapes: ArrayLike) -> "Sprites":
        parts = (jnp.broadcast_to(part, len(places)) for part in (sizes, colours, shapes))
        return Sprites(places, *parts)


class Scene(NamedTuple):
    walls: Walls
    decor: Decor
    sprites: Sprites
    picture: UInt32[Array, "2 2"] | None = None  # a mosaic on the north wall


def open_room(cells: int) -> Walls:
    return jnp.zeros((2, cells + 1, cells), bool).at[:, ::cells].set(True)


def colour(hue: ArrayLike, saturation: ArrayLike = 1.0, value: ArrayLike = 1.0) -> Colour:
    """Each from 0 to 1."""

    def channel(sixths: int) -> Colour:
        turned = (sixths + 6 * jnp.asarray(hue)) % 6
        dimmed = saturation * jnp.clip(jnp.minimum(turned, 4 - turned), 0, 1)
        return (255 * value * (1 - dimmed)).astype(jnp.uint32)

    return channel(5) | channel(3) << 8 | channel(1) << 16


def shaded(colours: Colour, light: Float[Array, "*shape"] | float) -> Colour:
    """Red and blue are multiplied at once."""
    light = jnp.asarray(256 * light).astype(jnp.uint32)
    return (
        (colours & 0xFF00FF) * light & jnp.uint32(0xFF00FF00)
        | ((colours & 0xFF00) * light & 0xFF0000)
    ) >> 8


def grey_decor() -> Decor:
    return Decor(colour(0.0, 0.0, 0.65), colour(0.0, 0.0, 0.35), jnp.array(4))
