"""PPO on a simulation's own reward or on a discriminator's, as the learner that `runs/` drives."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, NamedTuple, cast

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray, PyTree, UInt32

from neurotape.agents import settings as agents
from neurotape.agents.trainer import Trainer, Training
from neurotape.imitation.discriminator import Demonstrated, Discriminating, Discriminator
from neurotape.imitation.policy import Policy
from neurotape.imitation.settings import Settings
from neurotape.imitation.simulation import Move, Simulation, collect
from neurotape.options import names_of
from neurotape.rl.actions import Actions
from neurotape.rl.settings import PpoSettings

Scorer = Callable[[Policy, PRNGKeyArray, int], dict[str, Any]]  # the last is a count of episodes


class Imitated(NamedTuple):
    features: int
    contexts: int
    demonstrated: Callable[[], Demonstrated]
    ends: bool = False  # whether any demonstration terminates
    own_reward: bool = True  # whether the task has a return of its own, for the curves


class Task(NamedTuple):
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


def generator(key: PRNGKeyArray) -> np.random.Generator:
    return np.random.default_rng(np.asarray(jax.random.key_data(key)))


def policy_shape(inputs: int, actions: Actions, settings: Settings) -> Policy:
    return jax.eval_shape(lambda: Policy(inputs, actions, settings, jax.random.key(0)))


class PolicyLearner:
    traceable = False

    def __init__(self, task: Task, settings: Settings) -> None:
        self.task, self.settings, self.metadata = task, settings, dict[str, str]()
        shared = {name: getattr(settings, name) for name in names_of(PpoSettings)}
        decisions = -(-settings.steps // task.hold)
        self.trainer = Trainer(agents.Settings(**shared | {"steps": decisions}))
        self._per_window = settings.environments * settings.window * task.hold
        self.total_steps = self.trainer.total_windows * self._per_window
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
            jnp.zeros(self.settings.environments),
        )

    def advance(self, state: State) -> tuple[State, Mapping[str, Any]]:
        training, discriminating, world, entropy, earned = jax.device_get(state)
        chunk, returns, rows = self.trainer.chunk_from(int(training.windows)), [], []
        rng, earned = np.random.default_rng([*entropy, chunk.start]), np.array(earned)
        seen = self.simulation.restore(world, rng)
        for number in chunk:
            training = self.trainer.refreshed(training, number)
            policy = cast(Policy, training.agent)
            window, moves, seen = collect(policy, self.simulation, seen, self.settings.window, rng)
            tallied, figures = moves.reward, dict[str, Any]()
            if imitated := self.task.imitated:
                discriminating, rewards, figures = self._judge(discriminating, moves, rng)
                window = window._replace(steps=window.steps._replace(reward=rewards))
                tallied = moves.reward if imitated.own_reward else rewards
            seed = rng.integers(2**32, size=2, dtype=np.uint32)
            training, losses, _ = self.trainer.learn(training, window, seed)
            inputs = window.steps.timestep.observation.reals.reshape(-1, self.task.inputs)
            training = training._replace(agent=training.agent.having_seen(inputs))
            for reward, ended in zip(tallied.T, window.steps.ended.T, strict=True):
                earned += reward
                returns += earned[ended].tolist()
                earned[ended] = 0
            figures |= {"loss": losses.policy + losses.value, "entropy": losses.entropy}
            rows.append(figures | {"ratio_error": losses.ratio_error})
        metrics = jax.tree.map(lambda *own: np.mean(own), *jax.device_get(rows))
        metrics |= {"return": np.mean(returns)} if returns else {}
        metrics |= {"step": chunk.stop * self._per_window, "skipped": training.skipped}
        metrics["done"] = chunk.stop == self.trainer.total_windows
        state = State(training, discriminating, self.simulation.snapshot(), entropy, earned)
        return state, {name: np.asarray(value) for name, value in metrics.items()}

    def _judge(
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

    def evaluate(self, state: State, key: PRNGKeyArray) -> dict[str, Any]:
        self.close()  # so that no more environments are open than the user asked for
        scores = self.task.score(cast(Policy, state.training.agent), key, self.task.episodes)
        return scores | {"skipped": int(state.training.skipped)}
