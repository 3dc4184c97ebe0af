"""The first-person tasks by name, and what their scripts earn."""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from neurotape.worlds.first_person.goal_maze import GoalMaze
from neurotape.worlds.first_person.latent_learning import LatentLearning
from neurotape.worlds.first_person.reward_valuation import RewardValuation
from neurotape.worlds.first_person.task import FirstPerson
from neurotape.worlds.first_person.visuomotor import Visuomotor
from neurotape.worlds.first_person.water_mazes import WaterMazes

TASKS: dict[str, type[FirstPerson]] = {
    "goal-maze": GoalMaze,
    "water-mazes": WaterMazes,
    "visuomotor": Visuomotor,
    "reward-valuation": RewardValuation,
    "latent-learning": LatentLearning,
}
SCRIPTS = {"oracle": True, "memoryless": False}  # whether each remembers


@partial(jax.jit, static_argnames="episodes")
def scripted_rewards(
    world: FirstPerson, remembers: bool, key: PRNGKeyArray, episodes: int
) -> Float[Array, "episodes time"]:
    def step(before: Any, key: PRNGKeyArray) -> tuple[Any, Array]:
        state, going = before
        state, outcome = world.step(state, world.scripted(state, remembers), key)
        return (state, going & ~outcome.terminated), outcome.reward * going

    def episode(key: PRNGKeyArray) -> Array:
        keys = jax.random.split(key, world.longest + 1)
        return jax.lax.scan(step, (world.reset(keys[0])[0], jnp.array(True)), keys[1:])[1]

    return jax.vmap(episode)(jax.random.split(key, episodes))


def scripted_returns(world: FirstPerson, key: PRNGKeyArray, episodes: int) -> dict[str, float]:
    return {
        name: float(scripted_rewards(world, remembers, key, episodes).sum(axis=1).mean())
        for name, remembers in SCRIPTS.items()
    }
