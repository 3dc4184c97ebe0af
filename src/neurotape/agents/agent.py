"""What the learner needs of an agent. Its methods handle one environment."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, PyTree

from neurotape.agents.senses import Encoder, Encoding
from neurotape.agents.settings import Settings
from neurotape.nn.mlp import Vector
from neurotape.nn.trees import marked
from neurotape.nn.unroll import unroll
from neurotape.rl.actions import Actions, Scalar
from neurotape.rl.trajectory import Decision, PolicyOutput, Step, TimeStep


class Agent(eqx.Module):
    """A step is `core_step`, `heads` and `commit`. Only the first and last depend on the past, so a
    replay runs the encoder and `heads` on all of its steps at once."""

    encoder: eqx.AbstractVar[Encoder]
    noise_size: eqx.AbstractVar[int]

    @property
    def actions(self) -> Actions:
        return self.encoder.spaces.actions

    @property
    def span(self) -> int | None:
        """How many steps its episodic memory can hold, if it has one."""
        return None

    @abstractmethod
    def initial_state(self) -> Any: ...

    @abstractmethod
    def core_step(
        self, state: Any, encoded: Encoding, first: Bool[Array, ""], noise: Vector
    ) -> tuple[Any, Any]:
        """The state before acting, and the activations to act on. The noise is standard normal.

        If an episode begins, everything is forgotten first.
        """

    @abstractmethod
    def heads(self, activations: Any) -> PolicyOutput: ...

    def commit(self, state: Any, activations: Any, encoded_action: Vector) -> tuple[Any, Any]:
        """The state after acting, and the decision's record."""
        return state, ()

    def replay(
        self, start: Any, timesteps: TimeStep, decisions: Decision, needed: Callable[[Any], Any]
    ) -> Any:
        """What is `needed` of a window's activations, from its first state, which is a constant."""

        def step(agent: Agent, state: Any, inputs: tuple[Any, Any]) -> tuple[Any, Any]:
            (first, noise, action, signature, feedback), code = inputs
            state, activations = agent.core_step(
                state, Encoding(signature, code, feedback), first, noise
            )
            return agent.commit(state, activations, action)[0], needed(activations)

        _, code, feedback, *_ = jax.vmap(self.encoder)(timesteps)
        actions = jax.vmap(self.actions.encode)(decisions.action)
        constants = (timesteps.first, decisions.noise, actions, decisions.signature, feedback)
        return unroll(step, self, start, constants, code)

    def policy_outputs(self, start: Any, timesteps: TimeStep, decisions: Decision) -> PolicyOutput:
        """Over a window."""
        activations = self.replay(
            start, timesteps, decisions, lambda tree: tree._replace(read_weights=None)
        )
        return jax.vmap(self.heads)(activations)

    def prediction_loss(self, start: Any, steps: Step, returns: Vector) -> Scalar:
        """The mean over a window, for an agent with a predictor."""
        return jnp.zeros(())

    def learned(self) -> PyTree:
        """For each array, whether it is a weight."""
        mask, statistics = marked(self, True), marked(self.encoder.statistics, False)
        if statistics is None:
            return mask
        return eqx.tree_at(lambda agent: agent.encoder.statistics, mask, statistics)

    def learned_by_reward(self) -> PyTree:
        """For each weight, whether the policy's optimiser trains it."""
        masks = self.learned(), self.learned_by_prediction()
        return jax.tree.map(lambda learned, predicted: learned and not predicted, *masks)

    def learned_by_prediction(self) -> PyTree:
        """For each weight, whether the predictor's optimiser trains it."""
        nothing = marked(self, False)
        if not self.encoder.signers:
            return nothing
        signers = marked(self.encoder.signers, True)
        return eqx.tree_at(lambda tree: tree.encoder.signers, nothing, signers)


class PredictiveAgent(Agent):
    """Either MERLIN. Prediction trains all but its policy, and reward is stopped from the rest."""

    policy: eqx.AbstractVar[Any]
    settings: eqx.AbstractVar[Settings]

    @property
    def span(self) -> int | None:
        return self.settings.rows if self.settings.memory else None

    def learned_by_reward(self) -> PyTree:
        return super().learned_by_reward() if self.settings.gradient_stop else self.learned()

    def learned_by_prediction(self) -> PyTree:
        return eqx.tree_at(lambda agent: agent.policy, self.learned(), marked(self.policy, False))
