"""A policy's return in a Gymnasium environment, beside what takes no learning."""

from collections.abc import Callable, Sequence
from itertools import groupby
from typing import Any

import jax
import numpy as np
from jaxtyping import Float, Int, PRNGKeyArray

from neurotape.imitation.demonstrations import flattened
from neurotape.imitation.gymnasium import GymRecord, unstarted
from neurotape.imitation.learner import generator
from neurotape.imitation.policy import Policy, likeliest, with_context
from neurotape.imitation.simulation import Actions
from neurotape.rl.actions import Choices
from neurotape.rl.rollout import ENOUGH_CUT_OFF, LONGEST_EPISODE, METRIC, standard_error
from neurotape.rl.spaces import Observation
from neurotape.worlds.gym import Environments
from neurotape.worlds.source import Source

Numbers = Int[np.ndarray, " episodes"]
Actor = Callable[[Observation, Numbers], Actions]

EPISODES = 128


def _allowed(actions: Actions, seen: Observation, space: Any, rng: np.random.Generator) -> Actions:
    """With any choice that is masked drawn again, from those that are not."""
    if seen.allowed is None:
        return actions
    firsts = np.cumsum([0, *space.sizes[:-1]])
    draws = rng.random(seen.allowed.shape) + 3 * np.asarray(seen.allowed)
    draws[np.arange(len(actions))[:, None], firsts + actions] += 1
    return np.column_stack([group.argmax(axis=1) for group in np.split(draws, firsts[1:], axis=1)])


def _actors(policy: Policy, record: GymRecord, rng: np.random.Generator) -> list[Actor]:
    """The policy, random actions, and then each constant action."""
    spaces, count = record.layout.spaces, len(record.contexts)
    space = spaces.actions

    def learned(seen: Observation, numbers: Numbers) -> Actions:
        inputs = with_context(flattened(seen, spaces), numbers % count, count)
        return np.asarray(likeliest(policy, inputs, seen.allowed))

    def at_random(seen: Observation, numbers: Numbers) -> Actions:
        if not isinstance(space, Choices):
            return rng.uniform(-1, 1, (len(numbers), space.width))
        actions = rng.integers(space.sizes, size=(len(numbers), len(space.sizes)))
        return _allowed(actions, seen, space, rng)

    def constant(action: Sequence[float]) -> Actor:
        row = np.array(action, int if isinstance(space, Choices) else float)
        return lambda seen, numbers: _allowed(np.tile(row, (len(numbers), 1)), seen, space, rng)

    return [learned, at_random, *map(constant, record.constants)]


def _played(
    environments: Environments, actor: Actor, numbers: Numbers, seeds: Numbers
) -> tuple[Float[np.ndarray, " episodes"], int]:
    """The return of an episode in each environment, and how many were cut off."""
    seen = environments.restore(unstarted(seeds[numbers], environments.layout))
    earned, going = np.zeros(len(numbers)), np.ones(len(numbers), bool)
    for _ in range(LONGEST_EPISODE):
        outcome, seen = environments.step(actor(seen, numbers))
        earned += outcome.reward * going
        going &= ~np.asarray(outcome.terminated | outcome.truncated)
        if not going.any():
            break
    return earned, int(going.sum())


def _returns(
    source: Source, record: GymRecord, actors: Sequence[Actor], seeds: Numbers
) -> tuple[Float[np.ndarray, "actors episodes"], int]:
    """Of one episode for each seed, in each context in turn, and how many of the first actor's
    were cut off."""
    rounds = np.array_split(np.arange(len(seeds)), -(-len(seeds) // record.side_by_side))
    returns, cut_off = list[np.ndarray](), 0
    for size, alike in groupby(rounds, len):
        with Environments(source, record.layout, size) as environments:
            for numbers in alike:
                if cut_off >= ENOUGH_CUT_OFF and numbers[0] >= len(record.contexts):
                    break
                played = [_played(environments, actor, numbers, seeds) for actor in actors]
                returns.append(np.array([earned for earned, _ in played]))
                cut_off += played[0][1]
    return np.hstack(returns), cut_off


def gap_closed(score: float, expert: float, random: float, constant: float) -> float:
    """0 at the better baseline, and 1 at an expert that is better than random.

    Random actions alone may do so badly that anything else looks like the expert. If a constant
    action does as well as the expert, only matching the expert counts.
    """
    if constant >= expert and score < expert:
        return 0.0
    baseline = max(random, constant) if constant < expert else random
    return (score - baseline) / (expert - baseline)


def score(
    policy: Policy, source: Source, record: GymRecord, key: PRNGKeyArray, episodes: int
) -> dict[str, Any]:
    """By the likeliest actions. The baselines play from the same starts."""
    rng, count = generator(key), len(record.contexts)
    seeds = rng.integers(2**31, size=max(episodes, count))
    returns, cut_off = _returns(source, record, _actors(jax.device_put(policy), record, rng), seeds)
    mean, chance, *constants = (float(row.mean()) for row in returns)
    scores = {
        "metric": METRIC,
        "score": mean,
        **standard_error(returns[0]),
        "on": source.description,
    }
    scores |= {"episodes": returns.shape[1], "cut_off": cut_off, "random": chance}
    scores |= {"constant": max(constants)} if constants else {}
    if record.expert is not None and record.expert > chance:
        closed = gap_closed(mean, record.expert, chance, max(constants, default=chance))
        scores |= {"expert": record.expert, "gap_closed": closed}
    if count > 1:
        means = [{"score": float(returns[0, index::count].mean())} for index in range(count)]
        scores["contexts"] = dict(zip(record.contexts, means, strict=True))
    return scores
