"""A body that walks, turns and slides along walls, and how a script steers it."""

import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float, Int

from neurotape.worlds.first_person.scene import Point, Walls

ACTIONS = ("forward", "forward and left", "forward and right", "left", "right")
STRIDE, TURN = 0.5, math.pi / 4  # in one step at a pace of 1

_STRIDES, _TURNS = (1, 1, 1, 0, 0), (0, 1, -1, 1, -1)
_GIRTH = 0.2  # how near a wall the eye can come


class Body(NamedTuple):
    place: Point
    heading: Float[Array, ""]
    velocity: Float[Array, " 3"]  # ahead, to the left and turning, as shares of the most

    @staticmethod
    def standing(place: ArrayLike, heading: ArrayLike) -> "Body":
        return Body(jnp.asarray(place, float), jnp.asarray(heading, float), jnp.zeros(3))


def any_heading(uniform: Float[Array, ""]) -> Float[Array, ""]:
    return jnp.floor(uniform * 2 * math.pi / TURN) * TURN


def facing(heading: Float[Array, ""]) -> Float[Array, "2 2"]:
    """Unit vectors ahead and to the left."""
    cos, sin = jnp.cos(heading), jnp.sin(heading)
    return jnp.array([[cos, sin], [-sin, cos]])


def move(walls: Walls, body: Body, action: Int[Array, ""], pace: float) -> Body:
    turn = jnp.array(_TURNS, float)[action]
    heading = (body.heading + pace * TURN * turn) % (2 * math.pi)
    axes, place = facing(heading), list(body.place)
    stride = pace * STRIDE * jnp.array(_STRIDES, float)[action] * axes[0]
    for axis in range(2):
        cell, beside = place[axis].astype(int), place[1 - axis].astype(int)
        low = jnp.where(walls[axis, cell, beside], cell + _GIRTH, -jnp.inf)
        high = jnp.where(walls[axis, cell + 1, beside], cell + 1 - _GIRTH, jnp.inf)
        # Having come round a wall's end, a body is not pushed away from it.
        low, high = jnp.minimum(low, place[axis]), jnp.maximum(high, place[axis])
        place[axis] = jnp.clip(place[axis] + stride[axis], low, high)
    moved = jnp.stack(place)
    velocity = jnp.sum(axes * (moved - body.place)[None], axis=1) / (pace * STRIDE)
    return Body(moved, heading, jnp.append(jnp.clip(velocity, -1, 1), turn))


def steer(walls: Walls, body: Body, target: Point, close: float, pace: float) -> Int[Array, ""]:
    """The first of the two actions that best lead to within `close` of a target in plain sight."""
    actions = jnp.arange(len(ACTIONS))

    def steps_left(after: Body) -> Float[Array, ""]:
        ahead, left = facing(after.heading) @ (target - after.place)
        gap, turns = jnp.hypot(ahead, left) - close, jnp.abs(jnp.arctan2(left, ahead)) / TURN
        # The last of the turns can be made while walking.
        return jnp.where(gap > 0, 1 + gap / STRIDE + jnp.maximum(turns - 0.9, 0.2 * turns), 0)

    def outlook(action: Int[Array, ""]) -> Float[Array, ""]:
        after = move(walls, body, action, pace)
        later = jax.vmap(lambda second: steps_left(move(walls, after, second, pace)))(actions)
        return later.min() + 0.3 * steps_left(after)

    return jnp.argmin(jax.vmap(outlook)(actions))
