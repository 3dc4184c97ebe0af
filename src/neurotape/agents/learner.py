"""Reinforcement learning of any agent in any world, as the learner that `runs/` drives."""

from collections.abc import Callable, Mapping
from contextlib import closing
from functools import cached_property
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float, PRNGKeyArray, UInt32

from neurotape.agents.acting import RolloutState, Trajectory
from neurotape.agents.agent import Agent
from neurotape.agents.baselines import Baseline
from neurotape.agents.collectors import Collector
from neurotape.agents.merlin import Merlin
from neurotape.agents.settings import Settings
from neurotape.agents.trainer import Trainer, Training
from neurotape.worlds.world import Spaces

METRIC = "mean episode return"
EPISODES = 1024  # in an evaluation of a compiled world
LONGEST_EPISODE = 10_000  # steps; an evaluation cuts episodes off there
ENOUGH_CUT_OFF = 16  # episodes, after which an evaluation plays no further round


class State(NamedTuple):
    training: Training
    rollout: RolloutState
    entropy: UInt32[Array, " 2"]  # with the count of windows, it seeds each one
    earned: Float[Array, " environments"]  # so far in each episode


class Task(NamedTuple):
    """Collectors for so many environments: to train in, and to be scored in."""

    spaces: Spaces
    trained: Callable[[int], Collector]
    tested: Callable[[int], Collector]
    description: str  # of where it is scored
    episodes: int = EPISODES
    side_by_side: int = 64  # environments in an evaluation
    more_figures: Callable[..., dict[str, Any]] = lambda *_: {}  # of agent, score, key, episodes


def make_agent(model: str, spaces: Spaces, settings: Settings, key: PRNGKeyArray) -> Agent:
    return (
        Merlin(spaces, settings, key)
        if model == "merlin"
        else Baseline(model, spaces, settings, key)
    )


def _seeds(entropy: Any, number: int) -> Any:
    return np.random.SeedSequence([*np.asarray(entropy), number]).generate_state(4).reshape(2, 2)


def _tally(
    sums: np.ndarray, window: Trajectory, amounts: Float[ArrayLike, "environments time"]
) -> tuple[np.ndarray, list[tuple[int, float]]]:
    """The episodes' sums so far after the window, and each ended one's environment and total."""
    sums, finished = np.array(sums), list[tuple[int, float]]()
    columns = (window.steps.timestep.first, amounts, window.steps.ended)
    for first, amount, ended in zip(*(np.asarray(each).T for each in columns), strict=True):
        sums[first] = 0
        sums += amount
        finished += zip(np.flatnonzero(ended).tolist(), sums[ended].tolist(), strict=True)
        sums[ended] = 0
    return sums, finished


class AgentLearner:
    traceable = False

    def __init__(self, model: str, task: Task, settings: Settings) -> None:
        self.model, self.task, self.settings = model, task, settings
        self.trainer, self.metadata = Trainer(settings), dict[str, str]()
        self._per_window = settings.environments * settings.window
        self.total_steps = self.trainer.total_windows * self._per_window
        self.agent_shape: Agent = jax.eval_shape(self._make_agent, jax.random.key(0))
        self.init = jax.jit(self._init)

    @cached_property
    def collector(self) -> Collector:
        return self.task.trained(self.settings.environments)

    def close(self) -> None:
        if "collector" in vars(self):
            self.collector.close()

    def _make_agent(self, key: PRNGKeyArray) -> Agent:
        return make_agent(self.model, self.task.spaces, self.settings, key)

    def _init(self, key: PRNGKeyArray) -> State:
        for_agent, for_worlds, for_windows = jax.random.split(key, 3)
        agent, earned = self._make_agent(for_agent), jnp.zeros(self.settings.environments)
        rollout, entropy = (
            self.collector.begin(agent, for_worlds),
            jax.random.key_data(for_windows),
        )
        return State(self.trainer.init(agent), rollout, entropy, earned)

    def advance(self, state: State) -> tuple[State, Mapping[str, Any]]:
        settings, training, rollout = self.settings, state.training, state.rollout
        earned, returns = np.asarray(state.earned), list[float]()
        chunk = self.trainer.chunk_from(int(training.windows))
        for number in chunk:
            training = self.trainer.refreshed(training, number)
            for_acting, for_learning = _seeds(state.entropy, number)
            rollout, window = self.collector.collect(training.agent, rollout, for_acting, 1.0)
            training, losses, predicted = self.trainer.learn(training, window, for_learning)
            earned, finished = _tally(earned, window, window.steps.reward)
            returns += [return_ for _, return_ in finished]
        reached = (
            bool(returns) and settings.stop_at is not None and np.mean(returns) > settings.stop_at
        )
        means = jax.tree.map(np.mean, jax.device_get(losses))
        metrics = {
            "step": chunk.stop * self._per_window,
            **({"return": np.mean(returns)} if returns else {}),
            "loss": means.policy + means.value + predicted,
            "entropy": means.entropy,
            "predictor_loss": predicted,
            "skipped": training.skipped,
            "done": chunk.stop == self.trainer.total_windows or reached,
        }
        state = State(training, rollout, state.entropy, earned)  # type: ignore[arg-type]
        return state, {name: np.asarray(value) for name, value in metrics.items()}

    def evaluate(self, state: State, key: PRNGKeyArray) -> dict[str, Any]:
        self.close()  # so that no more are open than the user asked for
        scores = score(state.training.agent, self.task, key, self.task.episodes)
        return scores | {"skipped": int(state.training.skipped)}


def _played(
    agent: Agent, collector: Collector, key: PRNGKeyArray, temperature: float, rounds: int
) -> tuple[list[float], int]:
    """The returns of as many episodes from every environment, and how many were cut off.

    With the same number from each, short episodes count no more than long ones.
    """
    rollout, steps = collector.begin(agent, key), 0
    earned, lengths = np.zeros((2, len(rollout.timestep.first)))
    episodes: list[list[tuple[float, bool]]] = [[] for _ in earned]
    while (complete := min(map(len, episodes))) < rounds:
        if sum(cut for played in episodes for _, cut in played[:complete]) >= ENOUGH_CUT_OFF:
            break
        seed = _seeds(jax.random.key_data(key), steps)[0]
        rollout, window = collector.collect(agent, rollout, seed, temperature)
        earned, returns = _tally(earned, window, window.steps.reward)
        lengths, durations = _tally(lengths, window, np.ones(window.steps.reward.shape))
        steps += window.steps.reward.shape[1]
        for (index, return_), (_, length) in zip(returns, durations, strict=True):
            episodes[index].append((return_, length >= LONGEST_EPISODE))
    counted = [episode for played in episodes for episode in played[: min(complete, rounds)]]
    return [return_ for return_, _ in counted], sum(cut for _, cut in counted)


def score(agent: Agent, task: Task, key: PRNGKeyArray, episodes: int) -> dict[str, Any]:
    """With sampled actions, and again with the likeliest."""
    environments = min(episodes, task.side_by_side)
    rounds = -(-episodes // environments)
    with closing(task.tested(environments)) as collector:
        returns, cut_off = _played(agent, collector, key, 1.0, rounds)
        greedy = float(np.mean(_played(agent, collector, key, 0.0, rounds)[0]))
    sampled = float(np.mean(returns))
    scores = {"score": sampled, "greedy": greedy, "episodes": len(returns), "cut_off": cut_off}
    return (
        {"metric": METRIC, "on": task.description}
        | scores
        | task.more_figures(agent, sampled, key, episodes)
    )
