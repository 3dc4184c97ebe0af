"""A policy and a critic with no memory, which PPO or cloning can train."""

import math
from typing import Any, final

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, PRNGKeyArray, PyTree

from neurotape.imitation.settings import PolicySettings
from neurotape.nn.mlp import Mlp, Vector, linear
from neurotape.nn.trees import marked
from neurotape.rl import noise
from neurotape.rl.actions import Action, Actions, Gaussian, Parameters, Scalar, masked
from neurotape.rl.spaces import Spaces
from neurotape.rl.trajectory import Decision, PolicyOutput, TimeStep

LEAST_SPREAD, FARTHEST = 0.03, 10.0  # of a standardised input: its scale, and its size after


@final
class Standardiser(eqx.Module):
    """Scales inputs by the mean and variance of all that it has been shown."""

    mean: Vector
    variance: Vector
    batches: Scalar
    spaces: Spaces = eqx.field(static=True)

    def scaled(self, seen: Vector) -> Vector:
        spread = jnp.sqrt(self.variance + LEAST_SPREAD**2)
        return jnp.clip((seen - self.mean) / spread, -FARTHEST, FARTHEST)

    def shown(self, batch: Float[np.ndarray, "count inputs"]) -> "Standardiser":
        """Every batch counts equally."""
        mean, variance, batches = jax.device_get((self.mean, self.variance, self.batches))
        share, shift = 1 / (batches + 1), batch.mean(axis=0) - mean
        variance = (1 - share) * (variance + share * shift**2) + share * batch.var(axis=0)
        return Standardiser(mean + share * shift, variance, batches + 1, self.spaces)


@final
class Policy(eqx.Module):
    """Its input is one vector: what is seen, then the context, one-hot."""

    encoder: Standardiser
    actor: Mlp
    critic: Mlp
    spread: eqx.nn.Linear | None  # only its bias matters: a layer is what SOAP can train

    def __init__(
        self, inputs: int, actions: Actions, settings: PolicySettings, key: PRNGKeyArray
    ) -> None:
        spaces = Spaces(actions, reals=inputs)
        self.encoder = Standardiser(jnp.zeros(inputs), jnp.ones(inputs), jnp.zeros(()), spaces)
        sizes, keys = [inputs] + [settings.units] * settings.layers, jax.random.split(key)
        self.actor = Mlp([*sizes, actions.width], 0.01, key=keys[0])
        self.critic = Mlp([*sizes, 1], 0.1, key=keys[1])
        self.spread = None
        if isinstance(actions, Gaussian):
            first = jnp.full(actions.width, actions.spread_for(math.log(settings.noise)), float)
            layer = linear(1, actions.width, 0.0, key=key)
            self.spread = eqx.tree_at(lambda linear: linear.bias, layer, first)

    def parameters(self, scaled: Vector) -> Parameters:
        spreads = [self.spread(jnp.zeros(1))] if self.spread else []
        return jnp.concatenate([self.actor(scaled), *spreads])

    def __call__(self, seen: Vector, allowed: Any = None) -> Action:
        """The likeliest action, of those that the action mask `allowed` leaves."""
        parameters = masked(self.parameters(self.encoder.scaled(seen)), allowed)
        return self.actions.sample(parameters, jnp.full(self.actions.width, 0.5), jnp.zeros(()))

    @property
    def actions(self) -> Actions:
        return self.encoder.spaces.actions

    def heads(self, seen: Vector) -> PolicyOutput:
        scaled = self.encoder.scaled(seen)
        return PolicyOutput(self.parameters(scaled), self.critic(scaled)[0])

    def policy_outputs(self, start: Any, timesteps: TimeStep, decisions: Decision) -> PolicyOutput:
        return jax.vmap(self.heads)(timesteps.observation.reals)

    def learned_by_reward(self) -> PyTree:
        fixed = marked(self.encoder, False)
        return eqx.tree_at(lambda policy: policy.encoder, marked(self, True), fixed)

    def having_seen(self, batch: Float[np.ndarray, "count inputs"]) -> "Policy":
        return eqx.tree_at(lambda policy: policy.encoder, self, self.encoder.shown(batch))


Inputs = Float[Array, "count inputs"]
Allowed = Bool[Array | np.ndarray, "count choices"] | None  # action masks


@jax.jit
def likeliest(policy: Policy, seen: Inputs, allowed: Allowed = None) -> Array:
    return jax.vmap(policy)(seen, allowed)


@jax.jit
def sampled(policy: Policy, seen: Inputs, seed: noise.Seed, allowed: Allowed = None) -> Decision:
    def of_one(inputs: Vector, uniform: Vector, mask: Any) -> Decision:
        parameters, value, *_ = policy.heads(inputs)
        parameters = masked(parameters, mask)
        action = policy.actions.sample(parameters, jnp.maximum(uniform, 2.0**-25), jnp.ones(()))
        return Decision(action, policy.actions.log_prob(parameters, action), value)

    return jax.vmap(of_one)(seen, noise.uniform(seed, (len(seen), policy.actions.width)), allowed)


@jax.jit
def values(policy: Policy, seen: Inputs) -> Float[Array, " count"]:
    return jax.vmap(policy.heads)(seen).value


def policy_shape(inputs: int, actions: Actions, settings: PolicySettings) -> Policy:
    return jax.eval_shape(lambda: Policy(inputs, actions, settings, jax.random.key(0)))


def with_context(seen: np.ndarray, contexts: np.ndarray, count: int) -> np.ndarray:
    return np.hstack([seen, np.eye(count)[contexts]], dtype=np.float32)


def likeliest_in(policy: Policy, seen: np.ndarray, contexts: np.ndarray) -> np.ndarray:
    count = policy.encoder.spaces.reals - seen.shape[1]
    return np.asarray(likeliest(policy, with_context(seen, contexts, count)))
