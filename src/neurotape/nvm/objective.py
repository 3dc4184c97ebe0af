"""From returns to advantages, and from advantages to the loss on the controller's read-outs."""

from collections.abc import Callable
from functools import reduce
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from neurotape.nvm.controller import gate_logits
from neurotape.nvm.machine import Machine
from neurotape.nvm.settings import Settings
from neurotape.rl import categorical
from neurotape.rl.categorical import Distribution, PerChoice
from neurotape.rl.losses import clipped_ppo_loss, policy_gradient_loss
from neurotape.rl.returns import discounted_returns, generalised_advantages

VALUE_WEIGHT = 0.5

PerTick = Float[Array, "ticks episodes"]


class Credit(NamedTuple):
    """What one block of episodes earned, before the whole epoch's statistics are known."""

    live: Bool[Array, "ticks episodes"]
    returns: PerTick
    advantages: PerTick


class Totals(NamedTuple):
    """Sums over episodes; those of blocks add up to the epoch's."""

    live: Float[Array, " ticks"]
    advantages: Float[Array, " ticks"]
    squares: Float[Array, " ticks"]
    probabilities: list[list[Float[Array, " ticks"]]]  # of each choice of each gate


def credit(
    settings: Settings, rewards: PerTick, live: Bool[Array, "ticks episodes"], values: PerTick
) -> Credit:
    def in_group(combine: Callable[[Array, Array], Array], per_episode: Array) -> Array:
        # An input's episodes lie a stride apart, so that this runs over whole vectors.
        parts = jnp.split(per_episode, settings.group, axis=1)
        return jnp.tile(reduce(combine, parts), settings.group)

    discounts = jnp.full_like(rewards, settings.discount)
    returns = advantages = discounted_returns(rewards, discounts)
    if settings.baseline == "critic":
        values = jnp.concatenate([values * live, jnp.zeros_like(values[:1])])
        advantages = generalised_advantages(rewards, discounts, values, settings.trace_decay)
    elif settings.optimism:
        # The gradient of log E[exp(β R)]: a rare long answer outweighs many lucky first symbols.
        total = returns[:1]
        weights = jnp.exp(settings.optimism * (total - in_group(jnp.maximum, total)))
        advantages = weights * settings.group / in_group(jnp.add, weights) - 1
    elif settings.baseline == "group":
        mean = in_group(jnp.add, returns) / jnp.maximum(in_group(jnp.add, live * 1.0), 1)
        advantages = returns - mean
    return Credit(live, returns, advantages * live)


def totals(settings: Settings, machine: Machine, earned: Credit, readouts: PerChoice) -> Totals:
    gates = gate_distributions(machine, readouts) if settings.variance_penalty else []
    return Totals(
        earned.live.sum(axis=1, dtype=float),
        earned.advantages.sum(axis=1),
        (earned.advantages**2).sum(axis=1),
        [[choice.sum(axis=1) for choice in gate.probabilities] for gate in gates],
    )


def standardise(settings: Settings, earned: Credit, epoch: Totals) -> PerTick:
    """Subtract the epoch's mean at each tick (b_t of eq. 2.61), and scale if asked to."""
    mean = epoch.advantages / jnp.maximum(epoch.live, 1)
    if settings.optimism:
        mean = jnp.zeros_like(mean)  # each group's weights are centred already
    advantages = earned.advantages - mean[:, None]
    if settings.normalize:
        variance = (epoch.squares - epoch.live * mean**2).sum() / epoch.live.sum()
        advantages /= jnp.sqrt(jnp.maximum(variance, 0)) + 1e-3
    return advantages


def gate_distributions(machine: Machine, readouts: PerChoice) -> list[Distribution]:
    return [categorical.softmax(logits) for logits in gate_logits(machine, readouts)]


def log_probability(
    gates: list[Distribution], choices: tuple[Int[Array, "ticks episodes"], ...]
) -> PerTick:
    """The gates are independent given the hidden state (eq. 2.59)."""
    first, *others = map(categorical.select, [gate.log_probabilities for gate in gates], choices)
    return sum(others, first)


def loss(
    readouts: PerChoice,
    settings: Settings,
    machine: Machine,
    choices: tuple[Int[Array, "ticks episodes"], ...],
    sampled_readouts: PerChoice,
    earned: Credit,
    epoch: Totals,
    entropy_weight: Float[Array, ""],
) -> Float[Array, ""]:
    """One block's share of the epoch's loss: a sum over ticks, and a mean over episodes."""
    advantages = standardise(settings, earned, epoch)
    gates = gate_distributions(machine, readouts)
    log_prob = log_probability(gates, choices)
    if settings.algo == "ppo":
        old_log_prob = log_probability(gate_distributions(machine, sampled_readouts), choices)
        per_tick = clipped_ppo_loss(log_prob, old_log_prob, advantages, settings.clip)
    else:
        per_tick = policy_gradient_loss(log_prob, advantages)
    if settings.entropy:
        per_tick -= entropy_weight * sum(gate.entropy for gate in gates)
    if settings.baseline == "critic":
        per_tick += VALUE_WEIGHT * (readouts[-1] - earned.returns) ** 2
    if settings.variance_penalty:
        means = jax.tree.map(lambda total: total / settings.episodes, epoch.probabilities)
        per_tick += settings.variance_penalty * _gate_variance(gates, means)
    return jnp.where(earned.live, per_tick, 0).sum() / settings.episodes


def _gate_variance(gates: list[Distribution], means: list[list[Array]]) -> PerTick:
    """Each gate's squared distance from the epoch's mean, averaged over ticks and choices."""
    variance = jnp.zeros_like(gates[0].probabilities[0])
    for gate, gate_means in zip(gates, means, strict=True):
        for probability, mean in zip(gate.probabilities, gate_means, strict=True):
            variance += (probability - mean[:, None]) ** 2 / len(gate_means)
    return variance / len(variance)
