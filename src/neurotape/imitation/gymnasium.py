"""Imitation in a Gymnasium environment: episodes for training, and acting by hand."""

from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import PRNGKeyArray

from neurotape.errors import unknown
from neurotape.imitation.demonstrations import Steps, bounded, features_of, flattened
from neurotape.imitation.policy import Policy, likeliest, sampled, with_context
from neurotape.imitation.simulation import Actions, Move, Seen, Simulation
from neurotape.jax_settings import methods_with_jax_settings
from neurotape.rl.actions import Choices
from neurotape.worlds.gym import Environments, Progress
from neurotape.worlds.layout import Layout
from neurotape.worlds.source import Source


@dataclass(frozen=True)
class GymRecord:
    """What a run keeps of its environment and demonstrations.

    The defaults are what format 1 implied.
    """

    layout: Layout
    contexts: tuple[str, ...]  # one, with no name, if the demonstrations have none
    demos_name: str
    demos_sha256: str
    expert: float | None  # the mean return of the file's episodes, with each context counting alike
    ends: bool
    constants: tuple[tuple[float, ...], ...] = ()  # actions that a score is measured from
    side_by_side: int = 64  # environments in an evaluation


def unstarted(seeds: Any, layout: Layout) -> Progress:
    actions = layout.spaces.actions
    discrete = isinstance(actions, Choices)
    parts = len(actions.sizes) if isinstance(actions, Choices) else actions.width
    return Progress.unstarted(seeds, np.zeros(parts, np.int32 if discrete else np.float32))


class GymSimulation(Simulation):
    """An episode's context follows from its seed."""

    def __init__(self, source: Source, record: GymRecord, count: int, sees: str) -> None:
        self._environments = Environments(source, record.layout, count)
        self._record, self._count, self._sees = record, count, sees
        self._spaces = record.layout.spaces

    def unstarted(self, key: PRNGKeyArray) -> Progress:
        seeds = jax.random.randint(key, (self._count,), 0, jnp.iinfo(jnp.int32).max)
        return unstarted(seeds, self._record.layout)

    def close(self) -> None:
        self._environments.close()

    def snapshot(self) -> Progress:
        return self._environments.progress

    def restore(self, snapshot: Progress, rng: np.random.Generator) -> Seen:
        return self._note(self._environments.restore(snapshot))

    def _note(self, observation: Any) -> Seen:
        self._seen, count = flattened(observation, self._spaces), len(self._record.contexts)
        self.allowed = observation.allowed
        self._contexts = (self._environments.seeds >> 12) % count  # the low bits cycle
        return with_context(self._seen, self._contexts, count)

    def step(self, actions: Actions, rng: np.random.Generator) -> tuple[Move, Seen]:
        outcome, following = self._environments.step(actions)
        after, ends = flattened(outcome.observation, self._spaces), np.asarray(outcome.terminated)
        steps = Steps(self._seen, bounded(actions, self._record.layout.action), after, ends)
        features = features_of(steps, self._spaces.actions, self._sees)
        seen = with_context(after, self._contexts, len(self._record.contexts))
        move = Move(seen, *outcome[1:], features, self._contexts)  # type: ignore[arg-type]
        return move, self._note(following)


@methods_with_jax_settings
class Imitator:
    """Acts step by step, in a loop of the user's own. Its `context` can be changed at any time."""

    def __init__(
        self, policy: Policy, record: GymRecord, context: str | None, greedy: bool, seed: int
    ) -> None:
        self.policy, self._record, self._greedy = jax.device_put(policy), record, greedy
        self.context, self._rng = context, np.random.default_rng(seed)

    def reset(self) -> None:
        """It has no memory to clear."""

    def act(self, observation: Any, reward: float = 0.0, mask: Any = None) -> Any:
        """The action, as the environment takes it.

        `mask` is the action mask, if the environment gives it in `info` or by `action_masks()`.
        """
        contexts, layout = self._record.contexts, self._record.layout
        only = contexts[0] if len(contexts) == 1 and self.context is None else None
        if (name := str(self.context).lower() if only is None else only) not in contexts:
            raise unknown("context", name, contexts)
        observed = layout.observe_given(observation, mask)
        seen = flattened(observed, layout.spaces)
        seen = with_context(seen, np.array([contexts.index(name)]), len(contexts))
        seed = self._rng.integers(2**32, size=2, dtype=np.uint32)
        action = (
            likeliest(self.policy, seen, observed.allowed)
            if self._greedy
            else sampled(self.policy, seen, seed, observed.allowed)[0]
        )
        return layout.act(np.asarray(action))[0]
