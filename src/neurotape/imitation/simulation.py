"""Environments that are stepped outside JAX, and a window of experience from them."""

from typing import Any, NamedTuple, Protocol

import jax
import numpy as np
from jaxtyping import Bool, Float, Int, PRNGKeyArray, PyTree, Shaped

from neurotape.imitation.policy import Allowed, Policy, sampled, values
from neurotape.rl import rollout
from neurotape.rl.spaces import Observation, Outcome
from neurotape.rl.trajectory import TimeStep, Trajectory

Seen = Float[np.ndarray, "environments inputs"]
Actions = Shaped[np.ndarray, "environments parts"]


class Move(NamedTuple):
    """What a step led to, before any episode that it ended was replaced."""

    seen: Seen
    reward: Float[np.ndarray, " environments"]  # the task's own, which GAIL never learns from
    terminated: Bool[np.ndarray, " environments"]
    truncated: Bool[np.ndarray, " environments"]
    features: Float[np.ndarray, "environments features"] | None = None  # for a discriminator
    contexts: Int[np.ndarray, " environments"] | None = None


class Simulation(Protocol):
    allowed: Allowed = None  # in what was seen last

    def close(self) -> None:
        """Release any environments until the next `restore`."""
        return

    def unstarted(self, key: PRNGKeyArray) -> PyTree:
        """A snapshot from before the first episode. It needs no demonstrations."""

    def restore(self, snapshot: PyTree, rng: np.random.Generator) -> Seen: ...

    def snapshot(self) -> PyTree: ...

    def step(self, actions: Actions, rng: np.random.Generator) -> tuple[Move, Seen]:
        """With what is seen next: the same, or the start of a new episode."""


def collect(
    policy: Policy, simulation: Simulation, seen: Seen, length: int, rng: np.random.Generator
) -> tuple[Trajectory, Move, Seen]:
    """The window, with the task's rewards; its moves; and what is seen after it.

    Environments are the first axis of every array, and time the second.
    """
    policy, moves = jax.device_put(policy), []
    seeds = rng.integers(2**32, size=(length, 2), dtype=np.uint32)
    nothing: Any = np.zeros((len(seen), 0), np.float32)  # of what only an agent with memory needs

    def observed(inputs: Any) -> Observation:
        return Observation((), nothing, inputs, simulation.allowed)  # type: ignore[arg-type]

    def decide(state: Any, timestep: TimeStep, time: int) -> Any:
        now = timestep.observation
        return state, (sampled(policy, now.reals, seeds[time], now.allowed), nothing)

    def step(actions: Actions) -> tuple[Outcome, Observation]:
        move, following = simulation.step(actions, rng)
        moves.append(move)
        results: Any = move.reward.astype(np.float32), move.terminated, move.truncated
        return Outcome(observed(move.seen), *results), observed(following)

    def value(_: Any, timestep: TimeStep) -> Any:
        return values(policy, timestep.observation.reals)

    feedback: Any = np.zeros(len(seen), np.float32), np.zeros(len(seen), bool)
    first = TimeStep(observed(seen), nothing, *feedback)
    _, last, trajectories = rollout.collect(decide, value, step, (), first, length)
    stacked = jax.tree.map(lambda *leaves: np.stack(leaves, axis=1), *moves)
    return trajectories, stacked, np.asarray(last.observation.reals)
