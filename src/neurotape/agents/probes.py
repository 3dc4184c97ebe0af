"""Looking inside an agent: what its state keeps of a small goal, and what its value depends on."""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray

from neurotape.agents import acting
from neurotape.agents.agent import Agent
from neurotape.agents.merlin import Merlin
from neurotape.rl.actions import Scalar
from neurotape.rl.trajectory import TimeStep
from neurotape.worlds.first_person.goal_maze import GoalMaze
from neurotape.worlds.first_person.task import distance
from neurotape.worlds.world import planes_of

_STARTS, _BATCH = 32_768, 256
_FAR = 1.5  # cells; from there the goal covers under 1% of the view


def predicted_return(agent: Agent, activations: Any) -> Scalar:
    """MERLIN's return decoder, or another agent's critic."""
    output = agent.heads(activations)
    if isinstance(agent, Merlin):
        return agent.predictor.value(activations.z, agent.actions.normalised(output.policy))
    return output.value


def saliency(agent: Agent, state: Any, timestep: TimeStep) -> Float[Array, "height width"]:
    """The squared gradient of the predicted return, at each pixel of the first image."""

    def of_image(image: Array) -> Scalar:
        seen = timestep._replace(observation=timestep.observation._replace(images=(image,)))
        return predicted_return(agent, acting.activations_of(agent, state, seen))

    image = jnp.moveaxis(planes_of(timestep.observation.images[0]), 0, -1).astype(float)
    return jnp.sum(jax.grad(of_image)(image) ** 2, axis=2)


@jax.jit
def _with_and_without(agent: Merlin, maze: GoalMaze, key: PRNGKeyArray) -> tuple[Array, Array]:
    def of_start(key: PRNGKeyArray) -> tuple[Array, Array]:
        state, seen = maze.reset(key)
        outside = state.facts._replace(goal=jnp.full(2, -99.0))
        erased = maze.observe(state._replace(facts=outside))
        far = distance(state.facts.goal, state.body.place) > _FAR
        core_step = partial(acting.activations_of, agent, agent.initial_state())
        noises = jax.random.normal(jax.random.fold_in(key, 1), (2, agent.noise_size))
        pairs = zip((seen, erased), noises, strict=True)
        both = [core_step(acting.beginning(agent, view), noise).z for view, noise in pairs]
        return jnp.stack(both), far & jnp.any(seen.images[0] != erased.images[0])

    return jax.lax.map(of_start, jax.random.split(key, _STARTS), batch_size=_BATCH)


def goal_kept(agent: Merlin, maze: GoalMaze, key: PRNGKeyArray) -> float:
    """How often a linear classifier tells, from a sample of z, a view of a far goal from the same
    view without it. It is fitted on half of the views and scored on the rest; chance is 0.5."""
    states, chosen = jax.device_get(_with_and_without(agent, maze, key))
    inputs = np.pad(states[chosen], ((0, 0), (0, 0), (0, 1)), constant_values=1)
    fitted, scored = (half.reshape(-1, inputs.shape[2]) for half in np.array_split(inputs, 2))
    weights = np.linalg.lstsq(fitted, np.resize([1.0, -1.0], len(fitted)))[0]
    return float(np.mean((scored @ weights > 0) == np.resize([True, False], len(scored))))
