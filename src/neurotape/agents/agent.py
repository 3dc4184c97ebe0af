"""What the learner needs of an agent. Each method handles one step of one episode."""

from abc import abstractmethod
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, PyTree

from neurotape.agents.networks import Vector
from neurotape.agents.senses import Encoder, Percept
from neurotape.rl.actions import Actions, Parameters, Scalar


class Verdict(NamedTuple):
    policy: Parameters
    value: Scalar


def where(condition: Bool[Array, ""], chosen: PyTree, otherwise: PyTree) -> PyTree:
    return jax.tree.map(lambda yes, no: jnp.where(condition, yes, no), chosen, otherwise)


class Agent(eqx.Module):
    """A step is `think`, `judge` and `commit`. Only the first and last depend on the past, so a
    replay runs the encoder and `judge` on all of its steps at once."""

    encoder: eqx.AbstractVar[Encoder]
    noise_size: eqx.AbstractVar[int]

    @property
    def actions(self) -> Actions:
        return self.encoder.spaces.actions

    @abstractmethod
    def initial_state(self) -> Any: ...

    @abstractmethod
    def perceive(self, state: Any, encoded: Vector, noise: Vector) -> tuple[Any, Any]:
        """The state before acting, and the thought to act on. The noise is standard normal."""

    def think(
        self, state: Any, encoded: Vector, first: Bool[Array, ""], noise: Vector
    ) -> tuple[Any, Any]:
        """The same, after forgetting everything if an episode begins."""
        return self.perceive(where(first, self.initial_state(), state), encoded, noise)

    @abstractmethod
    def judge(self, thought: Any) -> Verdict: ...

    def commit(self, state: Any, thought: Any, encoded_action: Vector) -> Any:
        """The state after acting."""
        return state

    def own_loss(
        self,
        thought: Any,
        percept: Percept,
        verdict: Verdict,
        encoded_action: Vector,
        return_: Scalar,
    ) -> Scalar:
        """Of anything that it learns besides its policy and value."""
        return jnp.zeros(())

    def in_predictor(self) -> PyTree:
        """For each weight, whether the predictor's optimiser trains it."""
        return jax.tree.map(lambda _: False, self)
