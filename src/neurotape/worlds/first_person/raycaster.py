"""A view of a scene. Each column's ray meets every grid line at once, so nothing loops or gathers.

A pixel is one packed integer, which keeps all the work on pixels in one fused pass.
"""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, UInt32

from neurotape.worlds.first_person.motion import Body, facing
from neurotape.worlds.first_person.scene import (
    BALL,
    CONE,
    DIAMOND,
    Colour,
    Point,
    Scene,
    Walls,
    shaded,
)

Rays = Float[Array, "2 rays"]
Depths = Float[Array, " rays"]
Painter = Callable[[Colour, Array, Array], Colour]  # of a surface, at places on it

_EYE, _WALL, _BOUNDARY = 0.45, 0.65, 1.2  # heights
_SKY = 0xF0D8B8
_BANDS = ((0x281818, 0xF8F8F8), (0x5890C0, 0xA87060))  # west, east; south, north
_PICTURE = (0.3, 1.2)  # its bottom and top
_FAR, _NEAREST = 1e3, 0.05


class Hits(NamedTuple):
    depth: Depths  # in lengths of the ray
    along: Float[Array, " rays"]  # the wall
    level: Bool[Array, " rays"]  # whether the wall runs east and west


def _nearer(place: Point, rays: Rays, to_x: Depths, to_y: Depths) -> Hits:
    depth, level = jnp.minimum(to_x, to_y), to_y < to_x
    along = jnp.where(level, place[0] + depth * rays[0], place[1] + depth * rays[1])
    return Hits(depth, along, level)


def cast(walls: Walls, place: Point, rays: Rays) -> tuple[Hits, Hits]:
    """Where each ray meets its first wall, and where it meets the boundary."""
    cells, first, last = walls.shape[2], [], []
    masks = jnp.sum(walls << jnp.arange(cells)[None, None], axis=2)
    for axis in range(2):
        pace = 1 / jnp.where(jnp.abs(rays[axis]) < 1e-6, 1e-6, rays[axis])
        last.append((cells * (pace > 0) - place[axis]) * pace)
        first.append(last[axis])
        for line in range(1, cells):
            depth = (line - place[axis]) * pace
            cell = jnp.clip(place[1 - axis] + depth * rays[1 - axis], 0, cells - 1).astype(int)
            solid = (masks[axis, line] >> cell & 1 == 1) & (depth > 0)
            first[axis] = jnp.minimum(first[axis], jnp.where(solid, depth, _FAR))
    return _nearer(place, rays, *first), _nearer(place, rays, *last)


def in_view(walls: Walls, body: Body, target: Point) -> Bool[Array, ""]:
    offset = target - body.place
    ahead, left = facing(body.heading) @ offset
    return (jnp.abs(left) <= ahead) & (cast(walls, body.place, offset[:, None])[0].depth[0] > 1)


def _odd(one: Array, other: Array) -> Bool[Array, "*shape"]:
    return (jnp.floor(one).astype(int) + jnp.floor(other).astype(int)) & 1 == 1


def _inside(shape: Int[Array, ""], across: Array, up: Array) -> Bool[Array, "side side"]:
    """Both coordinates run from -1 to 1 over the sprite."""
    choices = [jnp.sqrt(jnp.maximum(1 - up**2, 0)), 1 - jnp.abs(up), (1 - up) / 2]
    width = jnp.ones_like(up)
    for kind, choice in zip((BALL, DIAMOND, CONE), choices, strict=True):
        width = jnp.where(shape == kind, choice, width)
    width, across = jax.lax.optimization_barrier((width * (jnp.abs(up) < 1), jnp.abs(across)))
    return across[None] < width[:, None]


def _plain(paint: Colour, across: Array, up: Array) -> Colour:
    return paint


def _striped(paint: Colour, across: Array, up: Array) -> Colour:
    """Greys of its brightest and darkest channel, in stripes whose slant stands for its hue."""
    red, green, blue = ((paint >> shift & 255).astype(float) for shift in (0, 8, 16))
    slant = jnp.arctan2(3**0.5 * (green - blue), 2 * red - green - blue) / 2
    light = (across * jnp.cos(slant) + up * jnp.sin(slant)) % 1 < 0.5
    channels = jnp.stack([red, green, blue])
    return (
        jnp.where(light, channels.max(axis=0), channels.min(axis=0)).astype(jnp.uint32) * 0x010101
    )


def _rooms(
    scene: Scene, place: Point, rays: Rays, rise: Array, painted: Painter
) -> tuple[Colour, Depths]:
    """The floor, walls and sky, and how far each column's wall is."""
    wall, boundary = cast(scene.walls, place, rays)
    panel = jnp.floor(wall.along) * 0.618 % 1
    light = (0.8 + 0.2 * wall.level) * (1 - 0.15 * panel)
    bands = jnp.array(_BANDS, jnp.uint32)[..., None]
    bands = jnp.where(rays > 0, bands[:, 1], bands[:, 0])
    columns = (
        wall.depth,
        boundary.depth,
        wall.along * 2 * (scene.decor.pattern % 3),
        shaded(scene.decor.wall, light),
        shaded(scene.decor.wall, 0.8 * light),
        jnp.where(boundary.level, bands[1], bands[0]),
        *rays,
    )
    depth, far, stripe, bright, dark, band, east, north = (
        column[None] for column in jax.lax.optimization_barrier(columns)
    )
    height, ground = _EYE + rise * depth, -_EYE / rise
    spot = place[0] + ground * east, place[1] + ground * north
    floor = jnp.where(_odd(*spot), scene.decor.floor, shaded(scene.decor.floor, 0.88))
    courses = height * 3 * (1 + scene.decor.pattern // 3 % 2)
    above = jnp.where(_EYE + rise * far < _BOUNDARY, band, jnp.uint32(_SKY))
    paint = jnp.where(_odd(stripe, courses), dark, bright)
    pixels = jnp.where(height < _WALL, painted(paint, 2 * wall.along[None], 2 * height), above)
    if scene.picture is not None:
        across = (wall.along - scene.walls.shape[2] / 2)[None]
        hung = (wall.level & (rays[1] > 0))[None] & (height > _PICTURE[0]) & (height < _PICTURE[1])
        halves = [jnp.where(across < 0, west, east) for west, east in scene.picture]
        mosaic = jnp.where(height > sum(_PICTURE) / 2, halves[0], halves[1])
        mosaic = painted(mosaic, 2 * across, 2 * height)
        pixels = jnp.where(hung & (jnp.abs(across) < 1.2), mosaic, pixels)
    return jnp.where(height < 0, painted(floor, 2 * spot[0], 2 * spot[1]), pixels), wall.depth


def render(
    scene: Scene, body: Body, side: int, patterned: bool = False
) -> UInt32[Array, "side side"]:
    """The view spans 90° each way. If it is `patterned`, only the sky and landmarks have colour."""
    painted = _striped if patterned else _plain
    screen = jnp.asarray(1 - (2 * np.arange(side, dtype=np.float32) + 1) / side)  # left, or up
    axes, sprites = facing(body.heading), scene.sprites
    rays = axes[0][:, None] + screen[None] * axes[1][:, None]
    pixels, walls = _rooms(scene, body.place, rays, screen[:, None], painted)
    nearest = walls[None]
    offsets = jnp.sum((sprites.places - body.place[None])[:, None] * axes[None], axis=2)
    for (ahead, left), *sprite in zip(offsets, *sprites[1:], strict=True):
        size, paint, shape = sprite
        scale = 1 / jnp.maximum(size, 1e-6)
        across, up = (screen * ahead - left) * scale, (_EYE + screen * ahead) * scale - 1
        shown = _inside(shape, across, up) & (ahead > _NEAREST) & (ahead < nearest)
        paint = painted(paint, across[None], up[:, None])
        pixels, nearest = jnp.where(shown, paint, pixels), jnp.where(shown, ahead, nearest)
    return pixels
