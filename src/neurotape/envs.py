"""Importing this registers each first-person task with Gymnasium, as `neurotape/TASK-v0`."""

from typing import TYPE_CHECKING, Any

import jax
import numpy as np

from neurotape import options
from neurotape.agents.settings import Settings
from neurotape.errors import UserError, import_extra, unknown
from neurotape.worlds.first_person.catalogue import TASKS
from neurotape.worlds.first_person.motion import ACTIONS
from neurotape.worlds.first_person.task import FirstPerson
from neurotape.worlds.world import Observation, rgb_of

if TYPE_CHECKING:
    import gymnasium
else:
    gymnasium = import_extra("gymnasium", "gym")


@jax.jit
def _reset(world: FirstPerson, seed: Any) -> Any:
    return world.reset(jax.random.wrap_key_data(seed))


@jax.jit
def _step(world: FirstPerson, state: Any, action: Any, seed: Any) -> Any:
    return world.step(state, action, jax.random.wrap_key_data(seed))


class FirstPersonEnv(gymnasium.Env):
    metadata = {"render_modes": ["rgb_array"], "render_fps": 4}  # noqa: RUF012

    def __init__(
        self, task: str, size: str = "small", view: int = 32, render_mode: str | None = None
    ) -> None:
        if task not in TASKS:
            raise unknown("task", task, TASKS)
        options.check(Settings, {"size": size, "view": view})
        self.world, self.render_mode = TASKS[task](size == "paper", view), render_mode
        self.metadata = self.metadata | {"render_fps": 15 if self.world.paper else 4}
        image = gymnasium.spaces.Box(0, 255, (view, view, 3), np.uint8)
        velocity = gymnasium.spaces.Box(-1, 1, (3,), np.float32)
        self.observation_space = gymnasium.spaces.Dict({"image": image, "velocity": velocity})
        self.action_space = gymnasium.spaces.Discrete(len(ACTIONS))

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self._state, seen = _reset(self.world, self._seed())
        return self._observed(seen), {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if not self.action_space.contains(action):
            raise UserError(f"the action cannot be {action!r}: give 0 to {len(ACTIONS) - 1}")
        action = np.array([action], np.int32)
        self._state, outcome = _step(self.world, self._state, action, self._seed())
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
