"""What agents see and do, and the protocol of a compiled environment."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Bool, Float, Int, Integer, PRNGKeyArray, UInt8, UInt32

from neurotape.rl.actions import Action, Actions

# Or red, green and blue packed from the lowest byte up, which a CPU handles far faster.
Pixels = UInt8[Array, "height width channels"] | UInt32[Array, "height width"]


def planes_of(image: Pixels) -> Integer[Array, "channels height width"]:
    if image.dtype == jnp.uint32:
        return image[None] >> jnp.arange(0, 24, 8, dtype=jnp.uint32)[:, None, None] & 255
    return jnp.moveaxis(image, -1, 0)


def rgb_of(packed: UInt32[ArrayLike, "*shape"]) -> UInt8[np.ndarray, "*shape 3"]:
    return (np.asarray(packed)[..., None] >> np.arange(0, 24, 8)).astype(np.uint8)


class Observation(NamedTuple):
    images: tuple[Pixels, ...]
    categories: Int[Array, " categories"]
    reals: Float[Array, " reals"]
    allowed: Bool[Array, " choices"] | None = None  # the action mask, if there is one


@dataclass(frozen=True)
class Spaces:
    actions: Actions
    images: tuple[tuple[int, int, int], ...] = ()
    categories: tuple[int, ...] = ()  # how many values each can take
    reals: int = 0


class Outcome(NamedTuple):
    """Of an action. If the episode has ended, the observation is its last."""

    observation: Observation
    reward: Float[Array, ""]
    terminated: Bool[Array, ""]
    truncated: Bool[Array, ""]


class World(eqx.Module):
    """One episode at a time, as pure functions. The learner batches it, and resets it."""

    times_out: ClassVar[bool] = True  # False spares a look at each last observation

    @property
    @abstractmethod
    def spaces(self) -> Spaces: ...

    @property
    def shortest(self) -> int:
        """The fewest steps in an episode. A window no longer than this needs only one reset."""
        return 1

    @abstractmethod
    def reset(self, key: PRNGKeyArray) -> tuple[Any, Observation]: ...

    def first_reset(self, key: PRNGKeyArray) -> tuple[Any, Observation]:
        return self.reset(key)

    @abstractmethod
    def step(self, state: Any, action: Action, key: PRNGKeyArray) -> tuple[Any, Outcome]: ...
