"""A trained agent that acts step by step, in a loop of the user's own."""

from typing import Any

import jax
import numpy as np

from neurotape.agents import acting
from neurotape.agents.agent import Agent
from neurotape.jax_settings import methods_with_jax_settings
from neurotape.rl.trajectory import TimeStep
from neurotape.worlds.layout import Layout

_decide = jax.jit(acting.decide)


@methods_with_jax_settings
class Player:
    """Call `reset` when an episode begins, then `act` with each observation."""

    def __init__(
        self, agent: Agent, layout: Layout, *, greedy: bool = False, seed: int = 0
    ) -> None:
        self.agent, self._layout = jax.device_put(agent), layout
        self._temperature, self._rng = np.float32(not greedy), np.random.default_rng(seed)
        self.reset()

    def reset(self) -> None:
        self._state, self._last = self.agent.initial_state(), None

    def act(self, observation: Any, reward: float = 0.0, mask: Any = None) -> Any:
        """The action, as the environment takes it.

        `reward` is what the last action earned. `mask` is the action mask, if the environment
        gives it in `info` or by `action_masks()`.
        """
        seen = jax.tree.map(lambda batch: batch[0], self._layout.observe_given(observation, mask))
        timestep = acting.beginning(self.agent, seen)
        if self._last is not None:
            timestep = TimeStep(seen, self._last, np.float32(reward).reshape(()), np.False_)
        seed = self._rng.integers(2**32, size=2, dtype=np.uint32)
        self._state, decision, _ = _decide(
            self.agent, self._state, timestep, seed, self._temperature
        )
        self._last = self.agent.actions.encode(decision.action)
        return self._layout.act(np.asarray(decision.action)[None])[0]
