"""What agents see and do, and the protocol of a compiled environment."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Integer, PRNGKeyArray, UInt8, UInt32

from neurotape.rl.actions import Action
from neurotape.rl.spaces import Observation, Outcome, Pixels, Spaces


def planes_of(image: Pixels) -> Integer[Array, "channels height width"]:
    if image.dtype == jnp.uint32:
        return image[None] >> jnp.arange(0, 24, 8, dtype=jnp.uint32)[:, None, None] & 255
    return jnp.moveaxis(image, -1, 0)


def rgb_of(packed: UInt32[ArrayLike, "*shape"]) -> UInt8[np.ndarray, "*shape 3"]:
    return (np.asarray(packed)[..., None] >> np.arange(0, 24, 8)).astype(np.uint8)


class World(eqx.Module):
    """One episode at a time, as pure functions. The learner batches it, and resets it."""

    times_out: ClassVar[bool] = True  # False spares a look at each last observation
    may_fail: ClassVar[bool] = False  # whether a fault shows as a reward that is not finite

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


class JaxEnvironment(ABC):
    """Your own environment as pure functions, which neurotape compiles with the agent.

    It plays one episode: neurotape batches it, and resets it when an episode ends. The state is any
    PyTree of arrays. Observations are read as a Gymnasium environment's are.

    Attributes:
        action_space: A Gymnasium space.
        observation_space: One too. Without it, each array is taken for an unbounded Box.
    """

    action_space: Any
    observation_space: Any = None

    @abstractmethod
    def reset(self, key: PRNGKeyArray) -> tuple[Any, Any]:
        """The state and the observation."""

    @abstractmethod
    def step(self, state: Any, action: Array, key: PRNGKeyArray) -> tuple[Any, Any, Any, Any, Any]:
        """The state, observation and reward, and whether it has terminated or is truncated."""
