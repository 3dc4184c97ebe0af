"""An agent in a world: one step, and a window of them. These handle one environment."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from neurotape.agents.agent import Agent
from neurotape.nn.trees import where
from neurotape.rl import noise
from neurotape.rl.actions import Action, Scalar, masked
from neurotape.rl.spaces import Observation, Outcome
from neurotape.rl.trajectory import Decision, Step, TimeStep, Trajectory
from neurotape.worlds.world import World

SAMPLED, GREEDY, RANDOM = 1.0, 0.0, -1.0  # temperatures; the last ignores the policy


class RolloutState(NamedTuple):
    """What one window hands to the next."""

    world: Any
    agent: Any
    timestep: TimeStep


def beginning(agent: Agent, observation: Observation) -> TimeStep:
    return TimeStep(observation, jnp.zeros(agent.actions.width), jnp.zeros(()), jnp.array(True))


def following(agent: Agent, action: Action, outcome: Outcome) -> TimeStep:
    encoded = agent.actions.encode(action)
    return TimeStep(outcome.observation, encoded, outcome.reward, jnp.array(False))


def decide(
    agent: Agent, state: Any, timestep: TimeStep, seed: noise.Seed, temperature: Scalar | float
) -> tuple[Any, Decision, Any]:
    """The next state, the decision, and the activations behind it."""
    uniform = jnp.maximum(noise.uniform(seed, (agent.noise_size + agent.actions.width,)), 2.0**-25)
    normal = temperature * jax.scipy.special.ndtri(uniform[: agent.noise_size])
    encoded = agent.encoder(timestep)
    state, activations = agent.core_step(state, encoded, timestep.first, normal)
    policy, value, short_value, _ = agent.heads(activations)
    policy = masked(policy, timestep.observation.allowed)
    action = agent.actions.sample(policy, uniform[agent.noise_size :], jnp.asarray(temperature))
    at_random = agent.actions.random(uniform[agent.noise_size :], timestep.observation.allowed)
    action = jnp.where(temperature == RANDOM, at_random, action)
    state, record = agent.commit(state, activations, agent.actions.encode(action))
    log_prob = agent.actions.log_prob(policy, action)
    decision = Decision(
        action, log_prob, value, normal, encoded.signature, record, short_value, encoded.fields
    )
    return state, decision, activations


def activations_of(
    agent: Agent, state: Any, timestep: TimeStep, normal: Array | None = None
) -> Any:
    """Without acting on it. By default z is its mean."""
    normal = jnp.zeros(agent.noise_size) if normal is None else normal
    return agent.core_step(state, agent.encoder(timestep), timestep.first, normal)[1]


def value_of(agent: Agent, state: Any, timestep: TimeStep) -> Scalar:
    return agent.heads(activations_of(agent, state, timestep)).value


def begin(agent: Agent, world: World, key: PRNGKeyArray) -> RolloutState:
    state, observation = world.first_reset(key)
    return RolloutState(state, agent.initial_state(), beginning(agent, observation))


def _replacement(agent: Agent, world: World, seed: noise.Seed) -> tuple[Any, TimeStep]:
    state, observation = world.reset(jax.random.wrap_key_data(noise.derive(seed, 2)))
    return state, beginning(agent, observation)


def take_step(
    agent: Agent,
    world: World,
    now: RolloutState,
    seed: noise.Seed,
    temperature: Scalar | float,
    spare: tuple[Any, TimeStep] | None = None,
) -> tuple[RolloutState, Step, Any]:
    """An episode that ends is replaced in the same step, by the spare one if there is one."""
    for_step = jax.random.wrap_key_data(noise.derive(seed, 1))
    state, decision, activations = decide(
        agent, now.agent, now.timestep, noise.derive(seed, 0), temperature
    )
    world_state, outcome = world.step(now.world, decision.action, for_step)
    timestep, ended = (
        following(agent, decision.action, outcome),
        outcome.terminated | outcome.truncated,
    )
    final_value = jnp.zeros(())
    if world.times_out:
        cut_short = outcome.truncated & ~outcome.terminated
        final_value = jnp.where(cut_short, value_of(agent, state, timestep), 0)
    world_state, timestep = where(
        ended, spare or _replacement(agent, world, seed), (world_state, timestep)
    )
    step = Step(now.timestep, decision, outcome.reward, ended, final_value)
    return RolloutState(world_state, state, timestep), step, activations


def collect(
    agent: Agent,
    world: World,
    start: RolloutState,
    seed: noise.Seed,
    length: int,
    temperature: Scalar | float,
) -> tuple[RolloutState, Trajectory]:
    spare = (
        _replacement(agent, world, noise.derive(seed, length)) if length <= world.shortest else None
    )

    def step(now: RolloutState, time: Float[Array, ""]) -> tuple[RolloutState, Step]:
        return take_step(agent, world, now, noise.derive(seed, time), temperature, spare)[:2]

    end, steps = jax.lax.scan(step, start, jnp.arange(length))
    return end, Trajectory(start.agent, steps, value_of(agent, end.agent, end.timestep))
