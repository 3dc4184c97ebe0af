"""What one environment's window teaches: targets and losses."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from neurotape.agents.acting import Trajectory
from neurotape.agents.agent import Agent, Decision, PolicyOutput
from neurotape.agents.settings import Settings
from neurotape.rl.actions import Scalar, masked
from neurotape.rl.losses import clipped_ppo_loss, policy_gradient_loss
from neurotape.rl.returns import generalised_advantages

PerStep = Float[Array, " time"]

_VALUE_WEIGHT = 0.5


class Targets(NamedTuple):
    advantages: PerStep
    values: PerStep  # λ-returns, for a critic
    returns: PerStep  # discounted to the window's end, for MERLIN's return decoder


class Losses(NamedTuple):
    """Means over steps."""

    policy: Scalar
    value: Scalar
    entropy: Scalar
    ratio_error: Scalar  # |π / π_old − 1|


def targets_of(window: Trajectory, reward_scale: Scalar, settings: Settings) -> Targets:
    steps, values = window.steps, window.steps.decision.value
    rewards = steps.reward * reward_scale
    if settings.timeouts == "bootstrap":
        rewards += settings.discount * steps.final_value
    given = (rewards, settings.discount * ~steps.ended, jnp.append(values, window.next_value))
    advantages = generalised_advantages(*given, settings.trace_decay)
    return Targets(advantages, advantages + values, generalised_advantages(*given, 1.0) + values)


def losses_of(agent: Agent, window: Trajectory, targets: Targets, settings: Settings) -> Losses:
    def of_step(output: PolicyOutput, taken: Decision, wanted: Targets) -> Losses:
        log_prob = agent.actions.log_prob(output.policy, taken.action)
        if settings.algo == "ppo":
            policy = clipped_ppo_loss(log_prob, taken.log_prob, wanted.advantages, settings.clip)
        else:
            policy = policy_gradient_loss(log_prob, wanted.advantages)
        return Losses(
            policy,
            (output.value - wanted.values) ** 2 / 2,
            agent.actions.entropy(output.policy),
            jnp.abs(jnp.expm1(log_prob - taken.log_prob)),
        )

    timesteps = window.steps.timestep
    policy_outputs = agent.policy_outputs(window.start, timesteps, window.steps.decision)
    policy_outputs = policy_outputs._replace(
        policy=masked(policy_outputs.policy, timesteps.observation.allowed)
    )
    return jax.tree.map(jnp.mean, jax.vmap(of_step)(policy_outputs, window.steps.decision, targets))


def total(losses: Losses, entropy_weight: Scalar | float) -> Scalar:
    return losses.policy + _VALUE_WEIGHT * losses.value - entropy_weight * losses.entropy


def prediction_loss(agent: Agent, window: Trajectory, targets: Targets) -> Scalar:
    steps = window.steps
    return agent.prediction_loss(window.start, steps.timestep, steps.decision, targets.returns)
