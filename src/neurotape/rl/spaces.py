"""What an agent sees, and what an action leads to."""

from dataclasses import dataclass
from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, UInt8, UInt32

from neurotape.rl.actions import Actions

# Or red, green and blue packed from the lowest byte up, which a CPU handles far faster.
Pixels = UInt8[Array, "height width channels"] | UInt32[Array, "height width"]


class Observation(NamedTuple):
    images: tuple[Pixels, ...]
    categories: Int[Array, " categories"]
    reals: Float[Array, " reals"]
    allowed: Bool[Array, " choices"] | None = None  # the action mask, if there is one


@dataclass(frozen=True)
class Items:
    """A part of an observation with an entry for each choice: shaped (before, choices, after)."""

    start: int  # among the categories, or the reals
    before: int
    after: int
    categories: int  # how many values each can take; 0 for reals

    @property
    def features(self) -> int:
        """Of one entry, once it is one-hot."""
        return self.before * self.after * max(self.categories, 1)


@dataclass(frozen=True)
class Grid:
    """A large part of an observation that is rows and columns of categories, such as a map."""

    shape: tuple[int, int, int]  # before, cells, after
    reals: range  # its own, among all
    categories: range
    codes: int  # how many values each of those can take


@dataclass(frozen=True)
class Spaces:
    actions: Actions
    images: tuple[tuple[int, int, int], ...] = ()
    categories: tuple[int, ...] = ()  # how many values each can take
    reals: int = 0
    items: tuple[Items, ...] = ()  # for every combination of an action's parts
    grids: tuple[Grid, ...] = ()

    @property
    def blank(self) -> Observation:
        images = tuple(jnp.zeros(shape, jnp.uint8) for shape in self.images)
        return Observation(images, jnp.zeros(len(self.categories), int), jnp.zeros(self.reals))


class Outcome(NamedTuple):
    """Of an action. If the episode has ended, the observation is its last."""

    observation: Observation
    reward: Float[Array, ""]
    terminated: Bool[Array, ""]
    truncated: Bool[Array, ""]
