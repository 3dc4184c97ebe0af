"""The targets and losses of an actor-critic, from one environment's trajectory."""

from typing import Any, NamedTuple, Protocol

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Float, PyTree

from neurotape.rl.actions import Actions, Scalar, masked
from neurotape.rl.losses import clipped_ppo_loss, policy_gradient_loss
from neurotape.rl.returns import generalised_advantages
from neurotape.rl.settings import PpoSettings
from neurotape.rl.trajectory import Decision, PolicyOutput, TimeStep, Trajectory

PerStep = Float[Array, " time"]
_VALUE_WEIGHT = 0.5


class ActorCritic(Protocol):
    @property
    def actions(self) -> Actions: ...

    def policy_outputs(self, start: Any, timesteps: TimeStep, decisions: Decision) -> PolicyOutput:
        """The policy and value at each step of a trajectory, from the state before it."""

    def learned_by_reward(self) -> PyTree:
        """For each weight, whether the policy's optimiser trains it."""


class Targets(NamedTuple):
    advantages: PerStep
    values: PerStep  # λ-returns, for a critic
    returns: PerStep  # discounted to the trajectory's end, for MERLIN's return decoder
    short_returns: Any = None  # of `rl/short_horizon.py`


class Losses(NamedTuple):
    """Means over steps. r is the ratio π / π_old."""

    policy: Scalar
    value: Scalar
    entropy: Scalar
    barrier: Scalar
    kl: Scalar  # r − 1 − log r, which estimates KL(π_old ‖ π) (Schulman 2020)
    clip_fraction: Scalar  # |r − 1| > ε

    def total(self, settings: PpoSettings, bonus: Scalar | float) -> Scalar:
        """`bonus` is the share of the bonuses that is still paid."""
        bonuses = settings.entropy * self.entropy + settings.barrier * self.barrier
        return (
            self.policy
            + (1.0 if settings.track_scale else _VALUE_WEIGHT) * self.value
            - bonus * bonuses
        )


def targets_of(
    trajectory: Trajectory,
    reward_scale: Scalar | float,
    discount: float,
    trace_decay: float,
    bootstrap: bool = True,
) -> Targets:
    """With `bootstrap`, the value of an episode that is cut short goes on."""
    steps, values = trajectory.steps, trajectory.steps.decision.value
    rewards = steps.reward * reward_scale
    if bootstrap:
        rewards += discount * steps.final_value
    terms = (rewards, discount * ~steps.ended, jnp.append(values, trajectory.next_value))
    advantages = generalised_advantages(*terms, trace_decay)
    return Targets(advantages, advantages + values, generalised_advantages(*terms, 1.0) + values)


def losses_of(
    agent: ActorCritic, trajectory: Trajectory, targets: Targets, settings: PpoSettings
) -> Losses:
    value_loss = optax.huber_loss if settings.track_scale else optax.l2_loss

    def of_step(output: PolicyOutput, taken: Decision, target: Targets, allowed: Any) -> Losses:
        log_prob = agent.actions.log_prob(output.policy, taken.action)
        if settings.algo == "ppo":
            policy = clipped_ppo_loss(log_prob, taken.log_prob, target.advantages, settings.clip)
        else:
            policy = policy_gradient_loss(log_prob, target.advantages)
        errors = value_loss(output.value, target.values)
        if target.short_returns is not None:
            errors += value_loss(output.short_value, target.short_returns)
        if output.error is not None:
            errors += output.error
        log_ratio = jax.lax.stop_gradient(log_prob) - taken.log_prob
        return Losses(
            policy,
            errors,
            agent.actions.entropy(output.policy),
            agent.actions.barrier(output.policy, allowed),
            jnp.expm1(log_ratio) - log_ratio,
            (jnp.abs(jnp.expm1(log_ratio)) > settings.clip).astype(float),
        )

    timesteps, decisions = trajectory.steps.timestep, trajectory.steps.decision
    outputs = agent.policy_outputs(trajectory.start, timesteps, decisions)
    outputs = outputs._replace(policy=masked(outputs.policy, timesteps.observation.allowed))
    return jax.tree.map(
        jnp.mean, jax.vmap(of_step)(outputs, decisions, targets, timesteps.observation.allowed)
    )


def explained_variance(values: Float[Array, "*steps"], targets: Float[Array, "*steps"]) -> Scalar:
    """1 − Var(target − value) / Var(target), or 0 if the targets do not vary."""
    variance = jnp.var(targets)
    return jnp.where(variance > 0, 1 - jnp.var(targets - values) / variance, 0)
