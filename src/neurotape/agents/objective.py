"""What one environment's window teaches: targets, a replay, and the loss."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from neurotape.agents.acting import Window
from neurotape.agents.agent import Agent
from neurotape.agents.settings import Settings
from neurotape.rl.actions import Scalar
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
    predictor: Scalar
    ratio_error: Scalar  # |π / π_old − 1|


def targets_of(window: Window, reward_scale: Scalar, settings: Settings) -> Targets:
    steps, values = window.steps, window.steps.decision.value
    rewards = steps.reward * reward_scale
    if settings.timeouts == "bootstrap":
        rewards += settings.discount * steps.final_value
    given = (rewards, settings.discount * ~steps.ended, jnp.append(values, window.next_value))
    advantages = generalised_advantages(*given, settings.trace_decay)
    return Targets(advantages, advantages + values, generalised_advantages(*given, 1.0) + values)


def replay(agent: Agent, window: Window) -> Any:
    """The agent's thoughts, from the state that the window began with, which is a constant."""
    percepts, decisions = window.steps.percept, window.steps.decision

    def step(state: Any, given: tuple[Array, ...]) -> tuple[Any, Any]:
        encoded, first, noise, action = given
        state, thought = agent.think(state, encoded, first, noise)
        return agent.commit(state, thought, action), thought

    encoded, actions = (
        jax.vmap(agent.encoder)(percepts),
        jax.vmap(agent.actions.encode)(decisions.action),
    )
    return jax.lax.scan(step, window.start, (encoded, percepts.first, decisions.noise, actions))[1]


def losses_of(agent: Agent, window: Window, targets: Targets, settings: Settings) -> Losses:
    def of_step(thought: Any, step: Any, wanted: Targets) -> Losses:
        verdict, taken = agent.judge(thought), step.decision
        log_prob = agent.actions.log_prob(verdict.policy, taken.action)
        if settings.algo == "ppo":
            policy = clipped_ppo_loss(log_prob, taken.log_prob, wanted.advantages, settings.clip)
        else:
            policy = policy_gradient_loss(log_prob, wanted.advantages)
        encoded = agent.actions.encode(taken.action)
        return Losses(
            policy,
            (verdict.value - wanted.values) ** 2 / 2,
            agent.actions.entropy(verdict.policy),
            agent.own_loss(thought, step.percept, verdict, encoded, wanted.returns),
            jnp.abs(jnp.expm1(log_prob - taken.log_prob)),
        )

    return jax.tree.map(jnp.mean, jax.vmap(of_step)(replay(agent, window), window.steps, targets))


def total(losses: Losses, entropy_weight: Scalar | float) -> Scalar:
    bonus = entropy_weight * losses.entropy
    return losses.policy + _VALUE_WEIGHT * losses.value - bonus + losses.predictor
