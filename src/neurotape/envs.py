"""Importing this registers each first-person task with Gymnasium, as `neurotape/TASK-v0`."""

import multiprocessing
import os
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, Any

import jax
import numpy as np
from jax._src.xla_bridge import backends_are_initialized

from neurotape import options
from neurotape.agents.settings import Settings
from neurotape.errors import UserError, import_extra, unknown
from neurotape.jax_settings import jax_settings
from neurotape.rl.spaces import Observation
from neurotape.runs.processes import Processes
from neurotape.worlds.first_person.catalogue import TASKS
from neurotape.worlds.first_person.motion import ACTIONS
from neurotape.worlds.first_person.task import FirstPerson
from neurotape.worlds.world import rgb_of

if TYPE_CHECKING:
    import gymnasium
else:
    gymnasium = import_extra("gymnasium", "gym")

_IMPORTED_BY = os.getpid()
_compiled = cache(jax.jit)


def _reset(world: FirstPerson, seed: Any) -> Any:
    return world.reset(jax.random.wrap_key_data(seed))


def _step(world: FirstPerson, state: Any, action: Any, seed: Any) -> Any:
    return world.step(state, action, jax.random.wrap_key_data(seed))


def _compute_here(function: Callable[..., Any], *arguments: Any) -> Any:
    with jax_settings():  # a seed gives the same episode whatever the host has chosen
        return jax.tree.map(np.asarray, _compiled(function)(*arguments))


@cache
def _helper(pid: int) -> Processes | None:
    """JAX's threads do not survive a fork, such as Gymnasium's for "async" environments.

    A process that was forked after JAX had started would hang, so it computes in a fresh one.
    """
    child = multiprocessing.parent_process() and multiprocessing.get_start_method() == "fork"
    forked = child or pid != _IMPORTED_BY
    return Processes() if forked and backends_are_initialized() else None


def _compute(function: Callable[..., Any], *arguments: Any) -> Any:
    if helper := _helper(os.getpid()):
        return helper.submit(_compute_here, function, *arguments).result()
    return _compute_here(function, *arguments)


class FirstPersonEnv(gymnasium.Env):
    metadata = {"render_modes": ["rgb_array"], "render_fps": 4}  # noqa: RUF012

    def __init__(
        self,
        task: str,
        size: str = "small",
        view: int = 32,
        render_mode: str | None = None,
        patterned: bool = False,
    ) -> None:
        if task not in TASKS:
            raise unknown("task", task, TASKS)
        options.check(Settings, {"size": size, "view": view, "patterned": patterned})
        self.world = TASKS[task](size == "paper", view, patterned=patterned)
        self.render_mode = render_mode
        self.metadata = self.metadata | {"render_fps": 15 if self.world.paper else 4}
        image = gymnasium.spaces.Box(0, 255, (view, view, 3), np.uint8)
        velocity = gymnasium.spaces.Box(-1, 1, (3,), np.float32)
        self.observation_space = gymnasium.spaces.Dict({"image": image, "velocity": velocity})
        self.action_space = gymnasium.spaces.Discrete(len(ACTIONS))

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self._state, seen = _compute(_reset, self.world, self._seed())
        return self._observed(seen), {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if not self.action_space.contains(action):
            raise UserError(f"the action cannot be {action!r}: give 0 to {len(ACTIONS) - 1}")
        action = np.array([action], np.int32)
        self._state, outcome = _compute(_step, self.world, self._state, action, self._seed())
        seen, reward, terminated, truncated = outcome
        return self._observed(seen), float(reward), bool(terminated), bool(truncated), {}

    def render(self) -> Any:
        return self._image.copy() if self.render_mode else None

    def _seed(self) -> np.ndarray:
        return self.np_random.integers(2**32, size=2, dtype=np.uint32)

    def _observed(self, seen: Observation) -> dict[str, np.ndarray]:
        self._image = rgb_of(seen.images[0])
        return {"image": self._image.copy(), "velocity": np.array(seen.reals)}


for _name in TASKS:
    gymnasium.register(
        f"neurotape/{_name}-v0", "neurotape.envs:FirstPersonEnv", kwargs={"task": _name}
    )
