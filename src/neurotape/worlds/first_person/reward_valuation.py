"""Rapid reward valuation (Wayne et al. 2018)."""

from typing import ClassVar, NamedTuple, final

import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from neurotape.rl import noise
from neurotape.worlds.first_person.motion import Body, any_heading, facing
from neurotape.worlds.first_person.scene import Point, Scene, Sprites, colour, grey_decor, open_room
from neurotape.worlds.first_person.task import FirstPerson, State, Verdict, distance

_SIZE, _MARGIN = 0.25, 0.5
_AWAY = 24  # steps, which is longer than the gradient window
_BERTH = 0.75  # that the oracle gives an object known to be bad


class Larder(NamedTuple):
    places: Float[Array, "objects 2"]
    hues: Float[Array, " objects"]
    shapes: Int[Array, " objects"]
    values: Float[Array, " objects"]
    tasted: Bool[Array, " objects"]
    touching: Bool[Array, " objects"]
    away: Int[Array, " objects"]  # steps until each reappears


@final
class RewardValuation(FirstPerson):
    """Taste objects that reappear; half are worth 1 and half -1, anew each episode."""

    reach: ClassVar[float] = 0.5

    @property
    def cells(self) -> int:
        return 7 if self.paper else 5

    @property
    def objects(self) -> int:
        return 10 if self.paper else 8

    @property
    def longest(self) -> int:
        return 1350 if self.paper else 240

    def _scattered(self, body: Body, seed: noise.Seed) -> Float[Array, "objects 2"]:
        """A place too near the body moves half a room away."""
        span, uniform = self.cells - 2 * _MARGIN, noise.uniform(seed, (self.objects, 2))
        near = distance(_MARGIN + span * uniform, body.place) < 2 * self.reach
        return _MARGIN + span * ((uniform + 0.5 * near[:, None]) % 1)

    def begin(self, seed: noise.Seed) -> tuple[Body, Larder]:
        order, shapes, other = noise.uniform(noise.derive(seed, 0), (3, self.objects))
        body = Body.standing(jnp.full(2, self.cells / 2), any_heading(other[0]))
        hues = (jnp.arange(self.objects) + other[1]) / self.objects
        values, none = 1.0 - 2 * (noise.ranks(order) % 2), jnp.zeros(self.objects, bool)
        places = self._scattered(body, noise.derive(seed, 1))
        away = jnp.zeros(self.objects, int)
        return body, Larder(places, hues, (4 * shapes).astype(int), values, none, none, away)

    def scene(self, facts: Larder) -> Scene:
        sprites = Sprites.of(
            facts.places, _SIZE * (facts.away == 0), colour(facts.hues), facts.shapes
        )
        return Scene(open_room(self.cells), grey_decor(), sprites)

    def judge(self, state: State) -> Verdict:
        """What is tasted is held up in front of the eye."""
        larder, body = state.facts, state.body
        larder = larder._replace(away=jnp.maximum(larder.away - 1, 0))
        distances = jnp.where(state.facts.away > 0, jnp.inf, distance(larder.places, body.place))
        touching = (jnp.arange(self.objects) == jnp.argmin(distances)) & (distances < self.reach)
        held = body.place + self.reach * facing(body.heading)[0]
        held = jnp.clip(held, 0.05, self.cells - 0.05)
        places = jnp.where(touching[:, None], held[None], larder.places)
        larder = larder._replace(places=places, tasted=larder.tasted | touching, touching=touching)
        return Verdict(larder, jnp.sum(larder.values * touching), touching.any())

    def next_trip(self, state: State, seed: noise.Seed) -> tuple[Body, Larder]:
        larder, elsewhere = state.facts, self._scattered(state.body, seed)
        places = jnp.where(larder.touching[:, None], elsewhere, larder.places)
        away = jnp.where(larder.touching, round(_AWAY / self.pace), jnp.maximum(larder.away - 1, 0))
        none = jnp.zeros(self.objects, bool)
        return state.body, larder._replace(places=places, touching=none, away=away)

    def waypoint(self, state: State, remembers: bool) -> Point:
        """The nearest object that may be good, by way of a point beside a bad one in the way."""
        larder, place = state.facts, state.body.place
        present, offsets = (larder.away == 0) & ~larder.touching, larder.places - place[None]
        bad = present & larder.tasted & (larder.values < 0) & remembers
        lengths = distance(larder.places, place)
        units = offsets / jnp.maximum(lengths, 1e-6)[:, None]
        lefts = jnp.stack([-units[:, 1], units[:, 0]], axis=1)
        along, aside = units @ offsets.T, lefts @ offsets.T  # of each object, on the way to each
        blocks = bad[None] & (along > 0) & (along < lengths[:, None]) & (jnp.abs(aside) < _BERTH)
        turning = 0.5 * (1 - units @ facing(state.body.heading)[0])
        costs = lengths + 1.5 * turning + 2 * blocks.sum(axis=1)
        chosen = jnp.argmin(jnp.where(present & ~bad, costs, jnp.inf))
        first = jnp.argmin(jnp.where(blocks[chosen], along[chosen], jnp.inf))
        away = jnp.where(aside[chosen, first] > 0, -1, 1) * lefts[chosen]
        detour = larder.places[first] + 1.3 * _BERTH * away
        # Where there is no way round, it pays to eat what is in the way.
        passable = (jnp.abs(detour - self.cells / 2).max() < self.cells / 2) & (
            distance(detour, place) > self.reach
        )
        way = jnp.where(blocks[chosen].any() & passable, detour, larder.places[chosen])
        waiting = place - self.reach * 0.9 * facing(state.body.heading)[0]  # it turns on the spot
        return jnp.where(jnp.any(present & ~bad), way, waiting)

    def goals(self, facts: Larder) -> Float[Array, "goals 2"]:
        shown = jnp.where(facts.away[:, None] > 0, -9, facts.places)  # off the map
        return shown[jnp.argsort(-facts.values)[: self.objects // 2]]
