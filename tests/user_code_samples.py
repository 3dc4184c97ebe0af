"""A researcher's own environments, in each style that can be given."""

import threading
from typing import NamedTuple

import gymnasium
import jax
import jax.numpy as jnp
import numpy as np
from gymnasium import spaces

import neurotape


class Corridor(gymnasium.Env):
    """Each of `length` steps pays 1 for the sign that it shows."""

    action_space = spaces.Discrete(2)
    metadata = {"render_modes": ["rgb_array"]}  # noqa: RUF012

    def __init__(self, length=3, width=1):
        self.length, self.observation_space = length, spaces.Box(-length, length, (width,))

    def _seen(self):
        self.sign = self.np_random.choice([-1, 1])
        return np.full(self.observation_space.shape, self.sign, np.float32)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.time = 0
        return self._seen(), {}

    def step(self, action):
        self.time, reward = self.time + 1, float(action == (self.sign > 0))
        return self._seen(), reward, self.time == self.length, False, {}

    def render(self):
        return np.full((8, 8, 3), 50 * self.time, np.uint8)


class Locked(Corridor):
    def __init__(self):
        super().__init__()
        self.lock = threading.Lock()


class Doubled(gymnasium.RewardWrapper):
    def reward(self, reward):
        return 2 * reward


class Pressure(neurotape.JaxEnvironment):
    """In awkward units, with a key, an infinity and a changing type in its state, and a mask."""

    action_space = spaces.Discrete(3, start=1)

    def __init__(self, length=3, fault=0.0):
        self.length, self.fault = length, fault

    def _drawn(self, key, time, total):
        x = jax.random.uniform(key, (2,), minval=-1)
        seen = {"pascals": 101_325 + 50 * x, "action_mask": jnp.array([True, True, False])}
        return {"x": x, "time": time, "total": total, "key": key, "best": -jnp.inf}, seen

    def reset(self, key):
        return self._drawn(key, 0, 0)

    def step(self, state, action, key):
        reward = jnp.where(action == 3, -100.0, action - 1 == (state["x"][0] > 0))
        reward += jnp.where(state["total"] > 2.5, self.fault, 0)
        state, seen = self._drawn(key, state["time"] + 1, state["total"] + reward)
        return state, seen, reward, state["time"] == self.length, False


class Params(NamedTuple):
    length: int = 2


class Box(NamedTuple):
    low: float
    high: float
    shape: tuple
    dtype: type = jnp.float32


class LikeGymnax:
    """Pays 1 a step until its time is up. It resets itself, and declares the wrong shape."""

    default_params = Params()

    def __init__(self, values):
        self.values = values

    def action_space(self, params):
        return Box(-2.0, 2.0, (1,))

    def observation_space(self, params):
        return Box(0.0, 9.0, (1, 1))

    def reset(self, key, params):
        return jnp.zeros(1), jnp.int32(0)

    def step(self, key, state, action, params):
        over, last = state + 1 == params.length, jnp.full(1, state + 1.0)
        ends = (over,) if self.values == 5 else (False, over)
        info = {} if self.values == 5 else {"final_observation": last}
        return last * ~over, (state + 1) * ~over, 1.0, *ends, info
