"""Episodic water mazes (Wayne et al. 2018, after Morris 1984)."""

import math
from typing import ClassVar, NamedTuple, final

import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from neurotape.rl import noise
from neurotape.worlds.first_person.motion import Body, any_heading, facing
from neurotape.worlds.first_person.scene import (
    BALL,
    Decor,
    Point,
    Scene,
    Sprites,
    colour,
    open_room,
)
from neurotape.worlds.first_person.task import FirstPerson, State, Verdict, distance

_CELLS, _RING = 5, 1.8  # platforms lie on a ring of this radius
_LEAD = 0.7  # radians round the ring by which a search looks ahead


class Pools(NamedTuple):
    hues: Float[Array, " rooms"]
    patterns: Int[Array, " rooms"]
    angles: Float[Array, " rooms"]  # of the platforms
    found: Bool[Array, " rooms"]
    room: Int[Array, ""]


def _on_ring(angle: Float[Array, ""]) -> Point:
    return _CELLS / 2 + _RING * facing(angle)[0]


def _dropped(seed: noise.Seed) -> Body:
    uniform = noise.uniform(seed, (3,))
    return Body.standing(_CELLS // 2 + uniform[:2], any_heading(uniform[2]))


@final
class WaterMazes(FirstPerson):
    """Visit rooms of different colours in turn, and find each one's hidden platform again."""

    reach: ClassVar[float] = 0.6  # a platform's radius
    returns_to_goals: ClassVar[bool] = True

    @property
    def rooms(self) -> int:
        return 8 if self.paper else 6

    @property
    def longest(self) -> int:
        return 5400 if self.paper else 360

    def begin(self, seed: noise.Seed) -> tuple[Body, Pools]:
        order, shift, patterns, angles = noise.uniform(noise.derive(seed, 0), (4, self.rooms))
        hues, unfound = (noise.ranks(order) + shift[0]) / self.rooms, jnp.zeros(self.rooms, bool)
        pools = Pools(hues, (6 * patterns).astype(int), 2 * math.pi * angles, unfound, jnp.array(0))
        return _dropped(noise.derive(seed, 1)), pools

    def scene(self, facts: Pools) -> Scene:
        hue = facts.hues[facts.room]
        decor = Decor(colour(hue, 0.7, 0.9), colour(hue, 0.5, 0.45), facts.patterns[facts.room])
        return Scene(open_room(_CELLS), decor, Sprites.of(jnp.zeros((0, 2)), 0.0, 0, BALL))

    def judge(self, state: State) -> Verdict:
        pools = state.facts
        arrived = distance(self.goals(pools)[0], state.body.place) < self.reach
        found = pools.found | (arrived & (jnp.arange(self.rooms) == pools.room))
        return Verdict(pools._replace(found=found), arrived.astype(float), arrived)

    def next_trip(self, state: State, seed: noise.Seed) -> tuple[Body, Pools]:
        return _dropped(seed), state.facts._replace(room=(state.facts.room + 1) % self.rooms)

    def waypoint(self, state: State, remembers: bool) -> Point:
        """A search swims straight to the ring, and then round it."""
        pools, body = state.facts, state.body
        east, north = body.place - _CELLS / 2
        inside = jnp.hypot(east, north) < _RING / 2
        ahead = facing(body.heading)[0]
        lead = jnp.where(east * ahead[1] < north * ahead[0], -_LEAD, _LEAD)  # the way it is going
        searched = jnp.where(
            inside, body.place + _RING * ahead, _on_ring(jnp.arctan2(north, east) + lead)
        )
        return jnp.where(pools.found[pools.room] & remembers, self.goals(pools)[0], searched)

    def goals(self, facts: Pools) -> Float[Array, "goals 2"]:
        return _on_ring(facts.angles[facts.room])[None]
