"""PPO on a simulation's own reward or on a discriminator's, as the learner that `runs/` drives."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray, PyTree, UInt32

from neurotape.imitation.discriminator import Demonstrated, Discriminating, Discriminator
from neurotape.imitation.policy import Policy
from neurotape.imitation.settings import Settings
from neurotape.imitation.simulation import Move, Simulation, collect
from neurotape.rl.actions import Actions
from neurotape.rl.ppo import Ppo, Training
from neurotape.rl.rollout import LONGEST_EPISODE, Tally
from neurotape.runs.learner import Validation, validation_period

Scorer = Callable[[Policy, PRNGKeyArray, int], dict[str, Any]]  # the last is a count of episodes
_VALIDATION_EPISODES = 16


class Imitated(NamedTuple):
    features: int
    contexts: int
    demonstrated: Callable[[], Demonstrated]
    ends: bool = False  # whether any demonstration terminates
    own_reward: bool = True  # whether the task has a return of its own, for the curves


class ImitationTask(NamedTuple):
    """Nothing is read or built until one of the functions is called."""

    inputs: int
    actions: Actions
    simulation: Callable[[], Simulation]
    score: Scorer
    episodes: int
    imitated: Imitated | None = None
    hold: int = 1  # steps that are counted for each decision


class State(NamedTuple):
    training: Training
    discriminating: Discriminating | None
    world: PyTree
    entropy: UInt32[Array, " 2"]  # with the count of windows, it seeds each one
    earned: Float[Array | np.ndarray, " environments"]  # so far in each episode
    episode_lengths: Float[Array | np.ndarray, " environments"]


def merit(scores: Mapping[str, Any]) -> float:
    """Standing still stays upright too, so a body's gait counts as much."""
    return scores["score"] - scores.get("gait_error", 0)


def generator(key: PRNGKeyArray) -> np.random.Generator:
    return np.random.default_rng(np.asarray(jax.random.key_data(key)))


class PolicyLearner:
    traceable = False

    def __init__(self, task: ImitationTask, settings: Settings) -> None:
        self.task, self.settings, self.metadata = task, settings, dict[str, str]()
        self.trainer = Ppo(settings, hold=task.hold)
        self.total_steps = self.trainer.total_windows * self.trainer.window_steps
        self.validation_period = validation_period(self.total_steps)
        self.discriminator = task.imitated and Discriminator(*task.imitated[:2], settings)

    @cached_property
    def simulation(self) -> Simulation:
        return self.task.simulation()

    def close(self) -> None:
        if "simulation" in vars(self):
            self.simulation.close()

    def init(self, key: PRNGKeyArray) -> State:
        for_policy, for_discriminator, for_world, for_windows = jax.random.split(key, 4)
        policy = Policy(self.task.inputs, self.task.actions, self.settings, for_policy)
        return State(
            self.trainer.init(policy),
            self.discriminator.init(for_discriminator) if self.discriminator else None,
            self.simulation.unstarted(for_world),
            jax.random.key_data(for_windows),
            *jnp.zeros((2, self.settings.environments)),
        )

    def advance(self, state: State) -> tuple[State, Mapping[str, Any]]:
        training, discriminating, world, entropy, *so_far = jax.device_get(state)
        chunk, tally, rows = self.trainer.chunk_from(int(training.windows)), Tally.of(*so_far), []
        rng = np.random.default_rng([*entropy, chunk.start])
        seen = self.simulation.restore(world, rng)
        for number in chunk:
            training = self.trainer.refreshed(training, number)
            trajectories, moves, seen = collect(
                training.agent, self.simulation, seen, self.settings.window, rng
            )
            steps, figures = trajectories.steps, dict[str, Any]()
            if imitated := self.task.imitated:
                discriminating, rewards, figures = self._imitation_rewards(
                    discriminating, moves, rng
                )
                steps = steps._replace(reward=rewards)
            tally.add(steps, moves.reward if imitated and imitated.own_reward else None)
            seed = rng.integers(2**32, size=2, dtype=np.uint32)
            training, metrics = self.trainer.learn(
                training, trajectories._replace(steps=steps), seed
            )
            inputs = steps.timestep.observation.reals.reshape(-1, self.task.inputs)
            training = training._replace(agent=training.agent.having_seen(inputs))
            rows.append(figures | metrics)
        world = self.simulation.snapshot()
        state = State(training, discriminating, world, entropy, tally.earned, tally.lengths)
        return state, tally.metrics | self.trainer.row(training, rows)

    def _imitation_rewards(
        self, state: Discriminating, moves: Move, rng: np.random.Generator
    ) -> tuple[Discriminating, Any, dict[str, Any]]:
        imitated, features, contexts = self.task.imitated, moves.features, moves.contexts
        assert imitated and self.discriminator and features is not None and contexts is not None
        state, rewards, figures = self.discriminator.play(
            state, imitated.demonstrated(), np.vstack(list(features)), contexts.ravel(), rng
        )
        rewards = rewards.reshape(contexts.shape)
        if imitated.ends and self.settings.reward != "constant":
            # An ending goes on paying what it paid, or a policy would put off reaching a goal.
            rewards = np.where(moves.terminated, rewards / (1 - self.settings.discount), rewards)
        return state, rewards, dict(figures)

    def validate(self, state: State, key: PRNGKeyArray) -> Validation:
        self.close()
        scores = self.task.score(state.training.agent, key, _VALIDATION_EPISODES)
        return Validation(
            merit(scores),
            int(np.sum(state.episode_lengths)) + scores.get("cut_off", 0) * LONGEST_EPISODE,
        )

    def evaluate(self, state: State, key: PRNGKeyArray) -> dict[str, Any]:
        self.close()  # so that no more environments are open than the user asked for
        scores = self.task.score(state.training.agent, key, self.task.episodes)
        return scores | {"skipped": int(state.training.skipped)}
