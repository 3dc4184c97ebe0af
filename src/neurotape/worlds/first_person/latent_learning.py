"""Latent learning in a T-maze (Wayne et al. 2018, after Tolman 1948)."""

import math
from typing import NamedTuple, final

import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from neurotape.rl import noise
from neurotape.worlds.first_person.motion import Body, any_heading
from neurotape.worlds.first_person.scene import (
    BALL,
    Decor,
    Point,
    Scene,
    Sprites,
    colour,
    grey_decor,
    open_room,
)
from neurotape.worlds.first_person.task import FirstPerson, State, Verdict, distance

_EXPLORING, _DISTRACTED, _TESTED = range(3)
_REWARD, _SIZE, _APPLE = 10.0, 0.3, 0.15


class Tee(NamedTuple):
    phase: Int[Array, ""]
    hues: Float[Array, " 2"]  # of the objects in the west and east arms
    shapes: Int[Array, " 2"]
    cued: Int[Array, ""]
    apples: Float[Array, "apples 2"]
    uneaten: Bool[Array, " apples"]


@final
class LatentLearning(FirstPerson):
    """See two objects in a T-maze, unrewarded; gather apples; then go to a cued one's arm."""

    @property
    def cells(self) -> int:
        return 5 if self.paper else 3

    @property
    def phases(self) -> tuple[int, int, int]:
        """The steps in each."""
        return (300, 450, 150) if self.paper else (15, 30, 20)

    @property
    def longest(self) -> int:
        return sum(self.phases)

    @property
    def shortest(self) -> int:
        return sum(self.phases[:2])

    @property
    def _junction(self) -> Point:
        return jnp.array([self.cells / 2, self.cells - 0.5])

    @property
    def _ends(self) -> Float[Array, "2 2"]:
        return jnp.array([[0.1, self.cells - 0.5], [self.cells - 0.1, self.cells - 0.5]])

    def begin(self, seed: noise.Seed) -> tuple[Body, Tee]:
        hue, apart, cued, heading, *shapes = noise.uniform(noise.derive(seed, 0), (6,))
        count = 10 if self.paper else 3
        apples = 0.4 + (self.cells - 0.8) * noise.uniform(noise.derive(seed, 1), (count, 2))
        tee = Tee(
            jnp.array(_EXPLORING),
            jnp.stack([hue, hue + 0.25 + 0.5 * apart]),
            (4 * jnp.stack(shapes)).astype(int),
            (2 * cued).astype(int),
            apples,
            jnp.ones(count, bool),
        )
        return Body.standing(self._junction, any_heading(heading)), tee

    def scene(self, facts: Tee) -> Scene:
        """In the test the arms are empty, and the cue stands in the stem."""
        cells, middle, distracted = self.cells, self.cells // 2, facts.phase == _DISTRACTED
        stem = open_room(cells).at[0, middle : middle + 2, :-1].set(True)
        tee = stem.at[1, cells - 1].set(jnp.arange(cells) != middle)
        cue = (facts.phase == _TESTED) & (jnp.arange(2) == facts.cued)
        in_stem = self._junction - jnp.array([0, 0.6])
        objects = jnp.where(cue[:, None], in_stem[None], self._ends)
        shown = cue | (facts.phase == _EXPLORING)
        sprites = Sprites(
            jnp.concatenate([objects, facts.apples]),
            jnp.concatenate([_SIZE * shown, _APPLE * (facts.uneaten & distracted)]),
            jnp.concatenate([colour(facts.hues), colour(jnp.zeros(len(facts.apples)))]),
            jnp.concatenate([facts.shapes, jnp.full(len(facts.apples), BALL)]),
        )
        grey = grey_decor()
        decor = Decor(
            grey.wall, jnp.where(distracted, colour(0.3, 0.4, 0.4), grey.floor), grey.pattern
        )
        return Scene(jnp.where(distracted, open_room(cells), tee), decor, sprites)

    def judge(self, state: State) -> Verdict:
        tee, place = state.facts, state.body.place
        eaten = (
            tee.uneaten & (distance(tee.apples, place) < self.reach) & (tee.phase == _DISTRACTED)
        )
        chose = (tee.phase == _TESTED) & (jnp.abs(place[0] - self.cells / 2) > self.cells / 2 - 0.7)
        right = chose & ((place[0] > self.cells / 2) == tee.cued)
        over = (state.time + 1 == self.phases[0]) | (state.time + 1 == self.shortest)
        tee = tee._replace(uneaten=tee.uneaten & ~eaten)
        return Verdict(tee, eaten.sum() + _REWARD * right, over, chose)

    def next_trip(self, state: State, seed: noise.Seed) -> tuple[Body, Tee]:
        body = Body.standing(jnp.array([self.cells / 2, 0.9]), math.pi / 2)
        return body, state.facts._replace(phase=state.facts.phase + 1)

    def waypoint(self, state: State, remembers: bool) -> Point:
        """Both scripts look down each arm at first. Without memory, the test goes west."""
        tee, place = state.facts, state.body.place
        explored = self._ends[(3 * state.time > self.phases[0]).astype(int)]
        apple = tee.apples[jnp.argmin(distance(tee.apples, place) + 99 * ~tee.uneaten)]
        arm = self._ends[tee.cued * remembers]
        tested = jnp.where(place[1] < self.cells - 0.9, self._junction, arm)
        return jnp.stack([explored, apple, tested])[tee.phase]

    def goals(self, facts: Tee) -> Float[Array, "goals 2"]:
        return self._ends[facts.cued][None]
