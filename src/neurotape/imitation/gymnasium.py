"""Imitation in a Gymnasium environment: episodes for training, a score, and acting by hand."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Float, PRNGKeyArray

from neurotape.agents.learner import LONGEST_EPISODE, METRIC
from neurotape.errors import unknown
from neurotape.imitation.demonstrations import Steps, bounded, features_of, flattened
from neurotape.imitation.learner import generator
from neurotape.imitation.policy import Policy, likeliest, sampled, with_context
from neurotape.imitation.simulation import Actions, Move, Seen
from neurotape.jax_settings import methods_with_jax_settings
from neurotape.rl.actions import Choices
from neurotape.worlds.gym import Environments, Progress
from neurotape.worlds.layout import Layout

EPISODES = 128
_SIDE_BY_SIDE = 64


@dataclass(frozen=True)
class Lessons:
    """What a run keeps of its environment and demonstrations."""

    layout: Layout
    contexts: tuple[str, ...]  # one, with no name, if the demonstrations have none
    demos_name: str
    demos_sha256: str
    expert: float | None  # the mean return of all the file's episodes
    ends: bool


def _unstarted(seeds: Any, layout: Layout) -> Progress:
    actions = layout.spaces.actions
    discrete = isinstance(actions, Choices)
    parts = len(actions.sizes) if isinstance(actions, Choices) else actions.width
    return Progress.unstarted(seeds, np.zeros(parts, np.int32 if discrete else np.float32))


class GymSimulation:
    """An episode's context follows from its seed."""

    def __init__(self, task: str, kept: Lessons, count: int, sees: str) -> None:
        self._environments = Environments(task, kept.layout, count)
        self._kept, self._count, self._sees, self._spaces = kept, count, sees, kept.layout.spaces

    def unstarted(self, key: PRNGKeyArray) -> Progress:
        seeds = jax.random.randint(key, (self._count,), 0, jnp.iinfo(jnp.int32).max)
        return _unstarted(seeds, self._kept.layout)

    def snapshot(self) -> Progress:
        return self._environments.progress

    def restore(self, snapshot: Progress, rng: np.random.Generator) -> Seen:
        return self._note(self._environments.restore(snapshot))

    def _note(self, observation: Any) -> Seen:
        self._seen, count = flattened(observation, self._spaces), len(self._kept.contexts)
        self._contexts = (self._environments.seeds >> 12) % count  # the low bits cycle
        return with_context(self._seen, self._contexts, count)

    def step(self, actions: Actions, rng: np.random.Generator) -> tuple[Move, Seen]:
        outcome, following = self._environments.step(actions)
        after, ends = flattened(outcome.observation, self._spaces), np.asarray(outcome.terminated)
        steps = Steps(self._seen, bounded(actions, self._kept.layout.action), after, ends)
        features = features_of(steps, self._spaces.actions, self._sees)
        seen = with_context(after, self._contexts, len(self._kept.contexts))
        move = Move(seen, *outcome[1:], features, self._contexts)  # type: ignore[arg-type]
        return move, self._note(following)


def _returns(
    task: str, kept: Lessons, act: Callable[[Seen], Actions], seeds: np.ndarray
) -> tuple[Float[np.ndarray, " episodes"], int]:
    """Of one episode for each seed, in each context in turn, and how many were cut off."""
    totals, cut_off, count, spaces = [], 0, len(kept.contexts), kept.layout.spaces
    for numbers in np.array_split(np.arange(len(seeds)), -(-len(seeds) // _SIDE_BY_SIDE)):
        environments = Environments(task, kept.layout, len(numbers))
        seen = environments.restore(_unstarted(seeds[numbers], kept.layout))
        earned, going = np.zeros(len(numbers)), np.ones(len(numbers), bool)
        for _ in range(LONGEST_EPISODE):
            inputs = with_context(flattened(seen, spaces), numbers % count, count)
            outcome, seen = environments.step(np.asarray(act(inputs)))
            earned += outcome.reward * going
            going &= ~np.asarray(outcome.terminated | outcome.truncated)
            if not going.any():
                break
        totals.append(earned)
        cut_off += int(going.sum())
    return np.concatenate(totals), cut_off


def _at_random(layout: Layout, rng: np.random.Generator) -> Callable[[Seen], Actions]:
    actions = layout.spaces.actions
    if isinstance(actions, Choices):
        return lambda seen: rng.integers(actions.sizes, size=(len(seen), len(actions.sizes)))
    return lambda seen: rng.uniform(-1, 1, (len(seen), actions.width))


def score(
    policy: Policy, task: str, kept: Lessons, key: PRNGKeyArray, episodes: int
) -> dict[str, Any]:
    """By the likeliest actions. Random ones, from the same starts, give the scale its zero."""
    rng, policy, count = generator(key), jax.device_put(policy), len(kept.contexts)
    seeds = rng.integers(2**31, size=max(episodes, count))
    totals, cut_off = _returns(task, kept, lambda seen: likeliest(policy, seen), seeds)
    chance = float(_returns(task, kept, _at_random(kept.layout, rng), seeds)[0].mean())
    scores = {"metric": METRIC, "score": (mean := float(totals.mean())), "on": task}
    scores |= {"episodes": len(seeds), "cut_off": cut_off, "random": chance}
    if kept.expert is not None and kept.expert > chance:
        scores |= {"expert": kept.expert, "gap_closed": (mean - chance) / (kept.expert - chance)}
    if count > 1:
        means = [{"score": float(totals[index::count].mean())} for index in range(count)]
        scores["contexts"] = dict(zip(kept.contexts, means, strict=True))
    return scores


@methods_with_jax_settings
class Imitator:
    """Acts step by step, in a loop of the user's own. Its `context` can be changed at any time."""

    def __init__(
        self, policy: Policy, kept: Lessons, context: str | None, greedy: bool, seed: int
    ) -> None:
        self.policy, self._kept, self._greedy = jax.device_put(policy), kept, greedy
        self.context, self._rng = context, np.random.default_rng(seed)

    def reset(self) -> None:
        """It has no memory to clear."""

    def act(self, observation: Any, reward: float = 0.0) -> Any:
        """The action, as the environment takes it."""
        contexts, layout = self._kept.contexts, self._kept.layout
        only = contexts[0] if len(contexts) == 1 and self.context is None else None
        if (name := str(self.context).lower() if only is None else only) not in contexts:
            raise unknown("context", name, contexts)
        seen = flattened(layout.observe_given(observation), layout.spaces)
        seen = with_context(seen, np.array([contexts.index(name)]), len(contexts))
        seed = self._rng.integers(2**32, size=2, dtype=np.uint32)
        action = (
            likeliest(self.policy, seen) if self._greedy else sampled(self.policy, seen, seed)[0]
        )
        return layout.act(np.asarray(action))[0]
