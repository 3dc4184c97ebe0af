"""Environments that are stepped outside JAX, and a window of experience from them."""

from typing import Any, NamedTuple, Protocol

import jax
import numpy as np
from jaxtyping import Bool, Float, Int, PRNGKeyArray, PyTree, Shaped

from neurotape.agents.acting import Step, Trajectory
from neurotape.agents.agent import Decision
from neurotape.agents.senses import TimeStep
from neurotape.imitation.policy import Allowed, Policy, sampled, values
from neurotape.worlds.world import Observation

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
    policy, steps = jax.device_put(policy), []
    for seed in rng.integers(2**32, size=(length, 2), dtype=np.uint32):
        mask = simulation.allowed
        action, log_prob = jax.device_get(sampled(policy, seen, seed, mask))
        move, following = simulation.step(action, rng)
        steps.append((seen, mask, action, log_prob, move))
        seen = following
    stacked = jax.tree.map(lambda *own: np.stack(own, axis=1), *steps)
    before, allowed, actions, log_probs, moves = stacked

    def valued(inputs: np.ndarray) -> Any:
        flat = inputs.reshape(-1, inputs.shape[-1])
        return np.asarray(values(policy, flat)).reshape(inputs.shape[:-1])

    nothing: Any = None  # of what only an agent with memory needs
    cut_short, finals = moves.truncated & ~moves.terminated, np.zeros_like(log_probs)
    for time in np.flatnonzero(cut_short.any(axis=0)):
        finals[:, time] = valued(moves.seen[:, time]) * cut_short[:, time]
    timesteps = TimeStep(Observation((), nothing, before, allowed), nothing, nothing, nothing)
    decisions = Decision(actions, log_probs, valued(before), nothing, nothing, ())
    ended, rewards = moves.terminated | moves.truncated, moves.reward.astype(np.float32)
    window = Trajectory((), Step(timesteps, decisions, rewards, ended, finals), valued(seen))
    return window, moves, seen
