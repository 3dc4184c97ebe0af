"""Gymnasium environments with the habits of users' own. `task` registers one, and names it."""

from itertools import count
from typing import ClassVar

import gymnasium
import numpy as np
from gymnasium import spaces

_NUMBERS = count()


def task(kind, limit=4, **arguments):
    name = f"{kind.__name__}{next(_NUMBERS)}-v0"
    gymnasium.register(name, kind, max_episode_steps=limit, kwargs=arguments)
    return f"gym:{name}"


class Guess(gymnasium.Env):
    """Pays 1 for the sign of a number from -1 to 1, which `show` turns into an observation."""

    action_space = spaces.Discrete(2)
    open: ClassVar[set] = set()
    most_open = 0

    def __init__(self, space=None, show=lambda x: np.float32([x]), state=None):
        self.observation_space, self.show = space or spaces.Box(-1, 1, (1,)), show
        self.state = {} if state is None else state["shared"]()
        Guess.open.add(self)
        Guess.most_open = max(Guess.most_open, len(Guess.open))

    def close(self):
        Guess.open.remove(self)

    def _seen(self):
        self.state["x"] = self.np_random.uniform(-1, 1)
        return self.show(self.state["x"])

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self._seen(), {}

    def _reward(self, action):
        return float(action == (self.state["x"] > 0))

    def step(self, action):
        reward = self._reward(action)
        return self._seen(), reward, False, False, {}


class Reach(Guess):
    """The best action is `middle + size * x`. The reward is an array, as the action is."""

    def __init__(self, low, high, size, middle=0):
        super().__init__()
        self.action_space = spaces.Box(low, high, np.shape(size) or (1,))
        self.size, self.middle = np.array(size), middle

    def _reward(self, action):
        assert action in self.action_space
        return -np.abs((action - self.middle) / self.size - self.state["x"]).sum(keepdims=True)


class Masked(Guess):
    """Two of six actions are legal, and the even one of them pays."""

    action_space = spaces.Discrete(6)

    def __init__(self, form):
        super().__init__()
        self.form = form
        if form == "observation":
            self.observation_space = spaces.Dict(action_mask=spaces.MultiBinary(6))
        if form == "method":
            self.action_masks = lambda: self.mask.astype(bool)

    def _seen(self):
        self.mask = np.int8(np.arange(6) // 2 == self.np_random.integers(3))
        return {"action_mask": self.mask} if self.form == "observation" else np.float32([0])

    def _info(self):
        return {"action_mask": self.mask} if self.form == "info" else {}

    def reset(self, *, seed=None, options=None):
        return super().reset(seed=seed)[0], self._info()

    def step(self, action):
        assert self.mask[action], "illegal"
        return self._seen(), float(action % 2 == 0), False, False, self._info()


class Mission(spaces.Space):
    """As MiniGrid's."""

    def __init__(self):
        super().__init__(dtype=str)


class Walk(Guess):
    """Its place depends on every action so far."""

    def reset(self, *, seed=None, options=None):
        self.place = 0
        return super().reset(seed=seed)

    def step(self, action):
        self.place = (3 * self.place + action) % 1009
        return np.float32([self.place / 1009]), 1.0, False, False, {}


class Old(Guess):
    def __init__(self, fault):
        super().__init__()
        if fault == "no seed":
            self.reset = self._seen
        elif fault == "no info":
            self.reset = lambda seed, options: np.float32([0, 0])
        else:
            self.step = lambda action: (self._seen(), 0.0, True, {})
