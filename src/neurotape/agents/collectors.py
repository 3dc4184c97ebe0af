"""Windows of experience from many environments: compiled ones, or Gymnasium's."""

from functools import lru_cache, partial
from typing import Any, Protocol

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, PRNGKeyArray

from neurotape import blocks
from neurotape.agents import acting
from neurotape.agents.acting import RolloutState
from neurotape.agents.agent import Agent
from neurotape.errors import TrainingError
from neurotape.rl import noise, rollout
from neurotape.rl.spaces import Spaces
from neurotape.rl.trajectory import TimeStep, Trajectory
from neurotape.worlds.gym import Environments, Progress
from neurotape.worlds.layout import Layout
from neurotape.worlds.source import Source
from neurotape.worlds.world import World


class Collector(Protocol):
    """Environments are the first axis of every array, and time the second."""

    spaces: Spaces

    def begin(self, agent: Agent, key: PRNGKeyArray) -> RolloutState: ...

    def collect(
        self, agent: Agent, now: RolloutState, seed: noise.Seed, temperature: float
    ) -> tuple[RolloutState, Trajectory]: ...

    def close(self) -> None:
        """Release the environments until the next `collect`."""


class Compiled:
    def __init__(self, world: World, environments: int, window: int) -> None:
        self.world, self.spaces = world, world.spaces
        self._count, self._collect = environments, blocks.jit(partial(_collect, length=window))

    def begin(self, agent: Agent, key: PRNGKeyArray) -> RolloutState:
        return _begin(agent, self.world, jax.random.split(key, self._count))

    def collect(
        self, agent: Agent, now: RolloutState, seed: noise.Seed, temperature: float
    ) -> tuple[RolloutState, Trajectory]:
        now, trajectories = self._collect(agent, self.world, now, seed, np.float32(temperature))
        if self.world.may_fail and not np.isfinite(trajectories.steps.reward).all():
            raise TrainingError(
                "the environment gave a reward or an observation that is not finite, or is outside "
                "its space; fix that. Any checkpoint is kept, and can be resumed"
            )
        return now, trajectories

    def close(self) -> None:
        """A compiled world holds nothing."""


def _collect(
    agent: Agent, world: World, now: RolloutState, seed: noise.Seed, temperature: Any, length: int
) -> tuple[RolloutState, Trajectory]:
    def of_one(index: Any) -> tuple[RolloutState, Trajectory]:
        start = jax.tree.map(lambda leaf: leaf[index], now)
        return acting.collect(agent, world, start, noise.derive(seed, index), length, temperature)

    per_block = jax.lax.map(jax.vmap(of_one), blocks.in_blocks(jnp.arange(len(now.timestep.first))))
    return jax.tree.map(lambda leaf: jax.lax.collapse(leaf, 0, 2), per_block)


_begin = jax.jit(jax.vmap(acting.begin, (None, None, 0)))


@lru_cache(maxsize=16)
def _decider(structure: Any) -> Any:
    """It takes an agent's leaves, since flattening the agent would cost as much as a step."""

    def decide(
        leaves: list[Array],
        seed: noise.Seed,
        temperature: Any,
        state: Any,
        timesteps: TimeStep,
        time: Any,
    ) -> Any:
        agent = structure.unflatten(leaves)

        def of_one(state: Any, timestep: TimeStep, index: Any) -> Any:
            its_seed = noise.derive(noise.derive(seed, time), index)
            state, decision, _ = acting.decide(agent, state, timestep, its_seed, temperature)
            return state, (decision, agent.actions.encode(decision.action))

        return jax.vmap(of_one)(state, timesteps, jnp.arange(len(timesteps.first)))

    return jax.jit(decide)


_values = jax.jit(jax.vmap(acting.value_of, (None, 0, 0)))


class Gym:
    def __init__(
        self,
        source: Source,
        layout: Layout,
        environments: int,
        window: int,
        longest: int | None = None,
    ) -> None:
        self.spaces, self._count, self._window = layout.spaces, environments, window
        self._environments = Environments(source, layout, environments, longest)

    def close(self) -> None:
        self._environments.close()

    def begin(self, agent: Agent, key: PRNGKeyArray) -> RolloutState:
        """The observations are blank until `collect` starts the environments."""
        blank = self.spaces.blank
        if self._environments.layout.mask:
            blank = blank._replace(allowed=jnp.ones(self.spaces.actions.width, bool))
        one = agent.initial_state(), acting.beginning(agent, blank)
        action = jax.eval_shape(acting.decide, agent, *one, jnp.zeros(2, jnp.uint32), 1.0)[1].action
        seeds = jax.random.randint(key, (self._count,), 0, 2**31 - 1)
        return RolloutState(
            Progress.unstarted(seeds, action), *jax.vmap(lambda: one, axis_size=self._count)()
        )

    def collect(
        self, agent: Agent, now: RolloutState, seed: noise.Seed, temperature: float
    ) -> tuple[RolloutState, Trajectory]:
        agent, timestep = jax.device_put(agent), jax.device_get(now.timestep)
        leaves, structure = jax.tree.flatten(agent)
        state, timestep, trajectories = rollout.collect(
            partial(_decider(structure), leaves, *jax.device_put((seed, np.float32(temperature)))),
            partial(_values, agent),
            self._environments.step,
            now.agent,
            self._restore(now._replace(timestep=timestep)),
            self._window,
        )
        return RolloutState(self._environments.progress, state, timestep), trajectories

    def _restore(self, now: RolloutState) -> TimeStep:
        """An environment that does not come back as it was starts a new episode."""
        environments, before = self._environments, now.timestep
        seen = environments.restore(now.world)
        pairs = zip(jax.tree.leaves(seen), jax.tree.leaves(before.observation), strict=True)
        changed = np.any(
            [np.any((a != b).reshape(len(a), a[0].size), axis=1) for a, b in pairs], axis=0
        )
        for index in np.flatnonzero(changed & (environments.lengths > 0)):
            environments.restart(int(index))
        first: Any = environments.lengths == 0
        seen = environments.observe()
        return TimeStep(
            seen, before.last_action * ~first[:, None], before.last_reward * ~first, first
        )
