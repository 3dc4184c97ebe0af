"""An agent's task, and its return there beside that of random actions."""

from collections.abc import Callable
from contextlib import closing
from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import PRNGKeyArray, UInt32

from neurotape.agents.acting import GREEDY, RANDOM, SAMPLED
from neurotape.agents.agent import Agent
from neurotape.agents.collectors import Collector
from neurotape.rl import rollout
from neurotape.rl.rollout import Episode, Tally
from neurotape.rl.spaces import Spaces

_RANDOM_SHARE = 4  # random actions play one round in so many


class AgentTask(NamedTuple):
    """Collectors for so many environments: to train in, and to be scored in."""

    spaces: Spaces
    trained: Callable[[int], Collector]
    tested: Callable[[int], Collector]
    description: str  # of where it is scored
    episodes: int = 1024
    side_by_side: int = 64  # environments in an evaluation
    more_figures: Callable[..., dict[str, Any]] = lambda *_: {}  # of agent, score, key, episodes


def seeds_of(entropy: Any, number: int) -> UInt32[np.ndarray, "2 2"]:
    return np.random.SeedSequence([*np.asarray(entropy), number]).generate_state(4).reshape(2, 2)


def _cut_off(episodes: list[Episode]) -> int:
    return sum(episode.length >= rollout.LONGEST_EPISODE for episode in episodes)


def play(
    agent: Agent, collector: Collector, key: PRNGKeyArray, temperature: float, rounds: int
) -> list[Episode]:
    """As many episodes from every environment, so that short ones count no more than long ones."""
    state, steps = collector.begin(agent, key), 0
    tally = Tally.of(*np.zeros((2, len(state.timestep.first))))
    played: list[list[Episode]] = [[] for _ in tally.earned]
    counted = list[Episode]()
    while len(counted) < rounds * len(played) and _cut_off(counted) < rollout.ENOUGH_CUT_OFF:
        seed = seeds_of(jax.random.key_data(key), steps)[0]
        state, trajectories = collector.collect(agent, state, seed, temperature)
        tally.add(trajectories.steps)
        steps += trajectories.steps.reward.shape[1]
        for episode in tally.finished:
            played[episode.environment].append(episode)
        tally.finished.clear()
        complete = min(rounds, *map(len, played))
        counted = [episode for episodes in played for episode in episodes[:complete]]
    return counted


def mean_return(episodes: list[Episode]) -> float:
    return float(np.mean([episode.total for episode in episodes]))


def score(agent: Agent, task: AgentTask, key: PRNGKeyArray, episodes: int) -> dict[str, Any]:
    """With sampled actions, with the likeliest, and with random ones."""
    environments = min(episodes, task.side_by_side)
    rounds = -(-episodes // environments)
    with closing(task.tested(environments)) as collector:
        sampled = play(agent, collector, key, SAMPLED, rounds)
        greedy = play(agent, collector, key, GREEDY, rounds)
        random = play(agent, collector, key, RANDOM, -(-rounds // _RANDOM_SHARE))
    return {
        "metric": rollout.METRIC,
        "on": task.description,
        "score": mean_return(sampled),
        **rollout.standard_error([episode.total for episode in sampled]),
        "greedy": mean_return(greedy),
        "random": mean_return(random),
        "episodes": len(sampled),
        "cut_off": _cut_off(sampled),
        "outlasted": sum(episode.length > (agent.span or np.inf) for episode in sampled),
    } | task.more_figures(agent, mean_return(sampled), key, episodes)
