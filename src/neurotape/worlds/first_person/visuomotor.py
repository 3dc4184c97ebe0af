"""Arbitrary visuomotor mapping (Wayne et al. 2018, after Wise and Murray 2000)."""

import math
from typing import ClassVar, NamedTuple, final

import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from neurotape.rl import noise
from neurotape.worlds.first_person.motion import Body
from neurotape.worlds.first_person.scene import (
    CONE,
    Point,
    Scene,
    Sprites,
    colour,
    grey_decor,
    open_room,
)
from neurotape.worlds.first_person.task import FirstPerson, Flag, State, Verdict

_CELLS, _START, _LINE = 3, (1.5, 0.7), 1.9  # crossing the line answers
_LANES, _LANE = 4, 0.6  # the outer two reach to the walls
_MOST_TRIALS, _MOST_PICTURES = 60, 16  # so many trials cannot use up the pictures


class Lesson(NamedTuple):
    seed: noise.Seed  # of every picture and answer
    trials: Int[Array, ""]
    pictures: Int[Array, ""]  # in this pass
    taught: Int[Array, ""]  # those shown in earlier passes
    position: Int[Array, ""]  # in the pass
    flawless: Flag
    showing: Int[Array, ""]


def _posts() -> Float[Array, "lanes 2"]:
    across = _CELLS / 2 + _LANE * (jnp.arange(_LANES) - (_LANES - 1) / 2)
    return jnp.stack([across, jnp.full(_LANES, _LINE + 0.2)], axis=1)


def _drawn(lesson: Lesson) -> Float[Array, " 5"]:
    """The present picture's answer, and its four hues."""
    return noise.uniform(noise.derive(lesson.seed, 2 * lesson.showing), (5,))


def _answer(lesson: Lesson) -> Int[Array, ""]:
    return (_LANES * _drawn(lesson)[0]).astype(int)


def _shown(lesson: Lesson) -> tuple[Body, Lesson]:
    """Each pass has its own order."""
    of_pass = noise.derive(lesson.seed, 2 * (lesson.trials - lesson.position) + 1)
    unused = jnp.arange(_MOST_PICTURES) >= lesson.pictures
    order = noise.ranks(noise.uniform(of_pass, (_MOST_PICTURES,)) + unused)
    return Body.standing(jnp.array(_START), math.pi / 2), lesson._replace(
        showing=order[lesson.position]
    )


@final
class Visuomotor(FirstPerson):
    """Walk in the direction that a picture stands for, which is marked only the first time."""

    reach: ClassVar[float] = 0.0

    @property
    def longest(self) -> int:
        return 2700 if self.paper else 160

    @property
    def shortest(self) -> int:
        return min(self.longest, _MOST_TRIALS * 3)

    def begin(self, seed: noise.Seed) -> tuple[Body, Lesson]:
        zero, pictures = jnp.array(0), jnp.array(1 if self.paper else 8)
        return _shown(Lesson(seed, zero, pictures, zero, zero, jnp.array(True), zero))

    def scene(self, facts: Lesson) -> Scene:
        marked = (facts.showing >= facts.taught) & (jnp.arange(_LANES) == _answer(facts))
        posts = Sprites.of(_posts(), 0.18, colour(0.0, 0.0, 1.0 * marked), CONE)
        picture = colour(_drawn(facts)[1:].reshape(2, 2))
        return Scene(open_room(_CELLS), grey_decor(), posts, picture)

    def judge(self, state: State) -> Verdict:
        lesson, (east, north) = state.facts, state.body.place
        arrived = north > _LINE
        right = jnp.argmin(jnp.abs(_posts()[:, 0] - east)) == _answer(lesson)
        lesson = lesson._replace(flawless=lesson.flawless & (right | ~arrived))
        over = arrived & (lesson.trials + 1 == _MOST_TRIALS)
        return Verdict(lesson, (arrived & right).astype(float), arrived, over)

    def next_trip(self, state: State, seed: noise.Seed) -> tuple[Body, Lesson]:
        lesson = state.facts
        passed = lesson.position + 1 == lesson.pictures
        return _shown(
            lesson._replace(
                trials=lesson.trials + 1,
                pictures=lesson.pictures + (passed & lesson.flawless),
                taught=jnp.where(passed, lesson.pictures, lesson.taught),
                position=jnp.where(passed, 0, lesson.position + 1),
                flawless=lesson.flawless | passed,
            )
        )

    def waypoint(self, state: State, remembers: bool) -> Point:
        known = remembers | (state.facts.showing >= state.facts.taught)
        return _posts()[jnp.where(known, _answer(state.facts), state.facts.trials % _LANES)]

    def goals(self, facts: Lesson) -> Float[Array, "goals 2"]:
        return _posts()[_answer(facts)][None]
