"""Reinforcement learning of any agent in any world, as the learner that `runs/` drives."""

from collections.abc import Callable, Mapping
from contextlib import closing
from functools import cache, cached_property, partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float, PRNGKeyArray, UInt32

from neurotape import blocks
from neurotape.agents import scoring
from neurotape.agents.acting import SAMPLED, RolloutState
from neurotape.agents.agent import Agent
from neurotape.agents.collectors import Collector
from neurotape.agents.scoring import AgentTask
from neurotape.agents.settings import Settings
from neurotape.agents.trainer import AgentTrainer
from neurotape.rl.ppo import Training
from neurotape.rl.rollout import Tally
from neurotape.runs.learner import Validation, validation_period

_VALIDATION_EPISODES = 64


class State(NamedTuple):
    training: Training
    rollout: RolloutState
    entropy: UInt32[Array, " 2"]  # with the count of windows, it seeds each one
    earned: Float[ArrayLike, " environments"]  # so far in each episode
    episode_lengths: Float[ArrayLike, " environments"]


class AgentLearner:
    traceable = False

    def __init__(
        self, make_agent: Callable[[PRNGKeyArray], Agent], task: AgentTask, settings: Settings
    ) -> None:
        self._make_agent, self.settings = make_agent, settings
        self.task = task._replace(tested=cache(task.tested))  # so that it is compiled once
        self.trainer, self.metadata = AgentTrainer(settings), dict[str, str]()
        self.total_steps = self.trainer.total_windows * self.trainer.window_steps
        self.validation_period = validation_period(self.total_steps)
        self.agent_shape: Agent = jax.eval_shape(make_agent, jax.random.key(0))
        self._compiled_init = jax.jit(self._init)

    @cached_property
    def collector(self) -> Collector:
        return self.task.trained(self.settings.environments)

    def close(self) -> None:
        if "collector" in vars(self):
            self.collector.close()

    def init(self, key: PRNGKeyArray) -> State:
        with jax.ensure_compile_time_eval():  # a user's environment may make arrays as it is built
            _ = self.collector
        return self._compiled_init(key)

    def _init(self, key: PRNGKeyArray) -> State:
        for_agent, for_worlds, for_windows = jax.random.split(key, 3)
        agent, zeros = self._make_agent(for_agent), jnp.zeros(self.settings.environments)
        rollout, entropy = self.collector.begin(agent, for_worlds), jax.random.key_data(for_windows)
        return State(self.trainer.init(agent), rollout, entropy, zeros, zeros)

    def advance(self, state: State) -> tuple[State, Mapping[str, Any]]:
        training, rollout = state.training, state.rollout
        tally, goal = Tally.of(state.earned, state.episode_lengths), self.settings.stop_at
        actor: Agent = training.agent
        learned: Callable[[], Any] = partial(tuple, (training, {}))
        rewards = []  # an endless task has no return to show
        with blocks.spare_core() as start:
            for number in self.trainer.chunk_from(int(training.windows)):
                for_acting, for_learning = scoring.seeds_of(state.entropy, number)
                rollout, trajectories = self.collector.collect(actor, rollout, for_acting, SAMPLED)
                training = self.trainer.refreshed(learned()[0], number)
                halfway, rest = self.trainer.learn_in_two(training, trajectories, for_learning)
                learned = start(rest)
                actor = (halfway if self.settings.overlap else learned()[0]).agent
                tally.add(trajectories.steps)
                rewards.append(np.asarray(trajectories.steps.reward).mean())
            training, metrics = learned()
        row = tally.metrics | self.trainer.row(training, [metrics])
        row["step_reward"] = np.mean(rewards)
        row["done"] |= goal is not None and row.get("return", -np.inf) > goal
        return State(training, rollout, state.entropy, tally.earned, tally.lengths), row

    def validate(self, state: State, key: PRNGKeyArray) -> Validation:
        self.close()  # so that no more are open than the user asked for
        count = self.task.side_by_side
        with closing(self.task.tested(count)) as collector:
            played = scoring.play(
                state.training.agent, collector, key, SAMPLED, -(-_VALIDATION_EPISODES // count)
            )
        replayed = int(np.sum(state.episode_lengths))  # to bring the closed environments back
        cost = len(played) * max(episode.length for episode in played) + replayed
        return Validation(scoring.mean_return(played), cost)

    def evaluate(self, state: State, key: PRNGKeyArray) -> dict[str, Any]:
        self.close()
        scores = scoring.score(state.training.agent, self.task, key, self.task.episodes)
        return scores | {"skipped": int(state.training.skipped)}
