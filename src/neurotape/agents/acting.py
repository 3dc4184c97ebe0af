"""An agent in a world: one step, and a window of them. These handle one environment."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, PRNGKeyArray

from neurotape.agents.agent import Agent, Decision, where
from neurotape.agents.senses import Percept
from neurotape.rl import noise
from neurotape.rl.actions import Action, Scalar, masked
from neurotape.worlds.world import Observation, Outcome, Spaces, World


class Step(NamedTuple):
    percept: Percept
    decision: Decision
    reward: Scalar
    ended: Bool[Array, ""]
    final_value: Scalar  # of the last observation if the episode was cut short, else 0


class Window(NamedTuple):
    start: Any  # the agent's state before it
    steps: Step  # over time
    next_value: Scalar


class Situation(NamedTuple):
    """What one window hands to the next."""

    world: Any
    agent: Any
    percept: Percept


def beginning(observation: Observation, spaces: Spaces) -> Percept:
    return Percept(observation, jnp.zeros(spaces.actions.width), jnp.zeros(()), jnp.array(True))


def following(agent: Agent, action: Action, outcome: Outcome) -> Percept:
    encoded = agent.actions.encode(action)
    return Percept(outcome.observation, encoded, outcome.reward, jnp.array(False))


def decide(
    agent: Agent, state: Any, percept: Percept, seed: noise.Seed, temperature: Scalar | float
) -> tuple[Any, Decision, Any]:
    """The next state, the decision, and the thought behind it. Temperature 0 is greedy."""
    uniform = jnp.maximum(noise.uniform(seed, (agent.noise_size + agent.actions.width,)), 2.0**-25)
    normal = temperature * jax.scipy.special.ndtri(uniform[: agent.noise_size])
    encoded = agent.encoder(percept)
    state, thought = agent.think(state, encoded, percept.first, normal)
    policy, value = agent.judge(thought)
    policy = masked(policy, percept.observation.allowed)
    action = agent.actions.sample(policy, uniform[agent.noise_size :], jnp.asarray(temperature))
    state, record = agent.commit(state, thought, agent.actions.encode(action))
    log_prob = agent.actions.log_prob(policy, action)
    return state, Decision(action, log_prob, value, normal, encoded.signature, record), thought


def thought_of(agent: Agent, state: Any, percept: Percept, normal: Array | None = None) -> Any:
    """Without acting on it. By default z is its mean."""
    normal = jnp.zeros(agent.noise_size) if normal is None else normal
    return agent.think(state, agent.encoder(percept), percept.first, normal)[1]


def value_of(agent: Agent, state: Any, percept: Percept) -> Scalar:
    return agent.judge(thought_of(agent, state, percept)).value


def begin(agent: Agent, world: World, key: PRNGKeyArray) -> Situation:
    state, observation = world.first_reset(key)
    return Situation(state, agent.initial_state(), beginning(observation, world.spaces))


def _replacement(world: World, seed: noise.Seed) -> tuple[Any, Percept]:
    state, observation = world.reset(jax.random.wrap_key_data(noise.derive(seed, 2)))
    return state, beginning(observation, world.spaces)


def take_step(
    agent: Agent,
    world: World,
    now: Situation,
    seed: noise.Seed,
    temperature: Scalar | float,
    spare: tuple[Any, Percept] | None = None,
) -> tuple[Situation, Step, Any]:
    """An episode that ends is replaced in the same step, by the spare one if there is one."""
    for_step = jax.random.wrap_key_data(noise.derive(seed, 1))
    state, decision, thought = decide(
        agent, now.agent, now.percept, noise.derive(seed, 0), temperature
    )
    world_state, outcome = world.step(now.world, decision.action, for_step)
    percept, ended = (
        following(agent, decision.action, outcome),
        outcome.terminated | outcome.truncated,
    )
    final_value = jnp.zeros(())
    if world.times_out:
        cut_short = outcome.truncated & ~outcome.terminated
        final_value = jnp.where(cut_short, value_of(agent, state, percept), 0)
    world_state, percept = where(ended, spare or _replacement(world, seed), (world_state, percept))
    step = Step(now.percept, decision, outcome.reward, ended, final_value)
    return Situation(world_state, state, percept), step, thought


def collect(
    agent: Agent,
    world: World,
    start: Situation,
    seed: noise.Seed,
    length: int,
    temperature: Scalar | float,
) -> tuple[Situation, Window]:
    spare = _replacement(world, noise.derive(seed, length)) if length <= world.shortest else None

    def step(now: Situation, time: Float[Array, ""]) -> tuple[Situation, Step]:
        return take_step(agent, world, now, noise.derive(seed, time), temperature, spare)[:2]

    end, steps = jax.lax.scan(step, start, jnp.arange(length))
    return end, Window(start.agent, steps, value_of(agent, end.agent, end.percept))
