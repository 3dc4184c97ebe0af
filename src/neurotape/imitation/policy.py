"""A policy and a critic with no memory, as an agent that the agents' PPO can train."""

import math
from typing import Any, ClassVar, final

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, PRNGKeyArray, PyTree

from neurotape.agents.agent import Agent, Decision, PolicyOutput, marked
from neurotape.agents.senses import Encoding, TimeStep
from neurotape.imitation.settings import Settings
from neurotape.nn.mlp import Mlp, Vector, linear
from neurotape.rl import noise
from neurotape.rl.actions import Action, Actions, Gaussian, Parameters, Scalar, masked
from neurotape.worlds.world import Spaces

LEAST_SPREAD, FARTHEST = 0.03, 10.0  # of a standardised input: its scale, and its size after


@final
class Standardiser(eqx.Module):
    """Scales inputs by the mean and variance of all that it has been shown."""

    mean: Vector
    variance: Vector
    batches: Scalar
    spaces: Spaces = eqx.field(static=True)
    signers: ClassVar[tuple[()]] = ()

    def scaled(self, seen: Vector) -> Vector:
        spread = jnp.sqrt(self.variance + LEAST_SPREAD**2)
        return jnp.clip((seen - self.mean) / spread, -FARTHEST, FARTHEST)

    def __call__(self, timestep: TimeStep) -> Encoding:
        return Encoding(jnp.zeros(0), self.scaled(timestep.observation.reals), jnp.zeros(0))

    def shown(self, batch: Float[np.ndarray, "count inputs"]) -> "Standardiser":
        """Every batch counts equally."""
        mean, variance, batches = jax.device_get((self.mean, self.variance, self.batches))
        share, shift = 1 / (batches + 1), batch.mean(axis=0) - mean
        variance = (1 - share) * (variance + share * shift**2) + share * batch.var(axis=0)
        return Standardiser(mean + share * shift, variance, batches + 1, self.spaces)


@final
class Policy(Agent):
    """Its input is one vector: what is seen, then the context, one-hot."""

    encoder: Standardiser  # type: ignore[assignment]
    actor: Mlp
    critic: Mlp
    spread: eqx.nn.Linear | None  # only its bias matters: a layer is what SOAP can train
    noise_size: int = eqx.field(static=True)

    def __init__(
        self, inputs: int, actions: Actions, settings: Settings, key: PRNGKeyArray
    ) -> None:
        spaces = Spaces(actions, reals=inputs)
        self.encoder = Standardiser(jnp.zeros(inputs), jnp.ones(inputs), jnp.zeros(()), spaces)
        sizes, keys = [inputs] + [settings.units] * settings.layers, jax.random.split(key)
        self.actor = Mlp([*sizes, actions.width], 0.01, key=keys[0])
        self.critic = Mlp([*sizes, 1], 0.1, key=keys[1])
        self.spread, self.noise_size = None, 0
        if isinstance(actions, Gaussian):
            first = jnp.full(actions.width, actions.spread_for(math.log(settings.noise)), float)
            layer = linear(1, actions.width, 0.0, key=key)
            self.spread = eqx.tree_at(lambda own: own.bias, layer, first)

    def parameters(self, scaled: Vector) -> Parameters:
        spreads = [self.spread(jnp.zeros(1))] if self.spread else []
        return jnp.concatenate([self.actor(scaled), *spreads])

    def __call__(self, seen: Vector, allowed: Any = None) -> Action:
        """The likeliest action, of those that the action mask `allowed` leaves."""
        parameters = masked(self.parameters(self.encoder.scaled(seen)), allowed)
        return self.actions.sample(parameters, jnp.full(self.actions.width, 0.5), jnp.zeros(()))

    def initial_state(self) -> tuple[()]:
        return ()

    def perceive(self, state: Any, encoded: Encoding, noise: Vector) -> tuple[Any, Vector]:
        return state, encoded.code

    def heads(self, thought: Vector) -> PolicyOutput:
        return PolicyOutput(self.parameters(thought), self.critic(thought)[0])

    def policy_outputs(self, start: Any, timesteps: TimeStep, decisions: Decision) -> PolicyOutput:
        return jax.vmap(lambda own: self.heads(self.encoder(own).code))(timesteps)

    def learned_by_reward(self) -> PyTree:
        fixed = marked(self.encoder, False)
        return eqx.tree_at(lambda own: own.encoder, marked(self, True), fixed)

    def having_seen(self, batch: Float[np.ndarray, "count inputs"]) -> "Policy":
        return eqx.tree_at(lambda own: own.encoder, self, self.encoder.shown(batch))


Inputs = Float[Array, "count inputs"]
Allowed = Bool[Array | np.ndarray, "count choices"] | None  # action masks


@jax.jit
def likeliest(policy: Policy, seen: Inputs, allowed: Allowed = None) -> Array:
    return jax.vmap(policy)(seen, allowed)


@jax.jit
def sampled(
    policy: Policy, seen: Inputs, seed: noise.Seed, allowed: Allowed = None
) -> tuple[Array, Array]:
    """Actions, and their log probabilities."""

    def of_one(own: Vector, uniform: Vector, mask: Any) -> tuple[Action, Scalar]:
        parameters = masked(policy.parameters(policy.encoder.scaled(own)), mask)
        action = policy.actions.sample(parameters, jnp.maximum(uniform, 2.0**-25), jnp.ones(()))
        return action, policy.actions.log_prob(parameters, action)

    return jax.vmap(of_one)(seen, noise.uniform(seed, (len(seen), policy.actions.width)), allowed)


@jax.jit
def values(policy: Policy, seen: Inputs) -> Float[Array, " count"]:
    return jax.vmap(lambda own: policy.critic(policy.encoder.scaled(own))[0])(seen)


def with_context(seen: np.ndarray, contexts: np.ndarray, count: int) -> np.ndarray:
    return np.hstack([seen, np.eye(count)[contexts]], dtype=np.float32)


def likeliest_in(policy: Policy, seen: np.ndarray, contexts: np.ndarray) -> np.ndarray:
    count = policy.encoder.spaces.reals - seen.shape[1]
    return np.asarray(likeliest(policy, with_context(seen, contexts, count)))
