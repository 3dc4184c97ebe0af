"""The records of acting. Each is of one environment, unless its arrays have been stacked."""

from typing import Any, NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from neurotape.nn.mlp import Vector, joined
from neurotape.rl.actions import Action, Parameters, Scalar
from neurotape.rl.spaces import Observation


class TimeStep(NamedTuple):
    observation: Observation
    last_action: Float[Array, " encoded"]  # zeros, like the reward, when an episode begins
    last_reward: Scalar
    first: Bool[Array, ""]

    @property
    def feedback(self) -> Vector:
        """The last action, and the reward's sign and logarithmic size, which suit any scale."""
        sign = jnp.sign(self.last_reward)
        return joined(self.last_action, sign, sign * jnp.log1p(jnp.abs(self.last_reward)))


class PolicyOutput(NamedTuple):
    policy: Parameters
    value: Scalar
    short_value: Any = None  # a guess at the next few rewards, if the agent makes one
    error: Any = None  # of anything else that it learns along with its values


class Decision(NamedTuple):
    action: Action
    log_prob: Scalar
    value: Scalar
    noise: Any = None  # that z was sampled with
    signature: Any = None
    record: Any = ()  # whatever else the agent's replay needs
    short_value: Any = None
    fields: Any = ()  # the observation as patches, which are costly to cut again


class Step(NamedTuple):
    timestep: TimeStep
    decision: Decision
    reward: Scalar
    ended: Bool[Array, ""]
    final_value: Scalar  # of the last observation if the episode was cut short, else 0


class Trajectory(NamedTuple):
    """A window of steps, which may span several episodes."""

    start: Any  # the agent's state before it
    steps: Step  # over time
    next_value: Scalar
