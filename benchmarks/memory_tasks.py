"""Small tests of long memory and of credit assignment, for the two studies beside this file."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

Step = tuple[Any, float, bool, bool, dict[str, Any]]


class Task(gymnasium.Env):
    """An episode has a fixed number of steps."""

    steps: int

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self.time = 0
        self.begin(self.np_random)
        return self.observe(), {}

    def step(self, action: Any) -> Step:
        self.time += 1
        reward = self.act(action)
        return self.observe(), reward, self.time == self.steps, False, {}

    def begin(self, rng: np.random.Generator) -> None:
        raise NotImplementedError

    def observe(self) -> Any:
        raise NotImplementedError

    def act(self, action: Any) -> float:
        raise NotImplementedError


class Cue(Task):
    """One bit is shown, and asked for `length` steps later, for 1 or −1."""

    observation_space, action_space = spaces.Discrete(4), spaces.Discrete(2)

    def __init__(self, length: int = 100) -> None:
        self.steps = length + 1

    def begin(self, rng: np.random.Generator) -> None:
        self.bit = int(rng.integers(2))

    def observe(self) -> int:
        return self.bit if self.time == 0 else 2 + (self.time == self.steps - 1)

    def act(self, action: int) -> float:
        return (self.time == self.steps) * (1.0 if action == self.bit else -1.0)


class TMaze(Task):
    """Ni et al.'s (2023). The corridor looks the same all along, and there is no step to spare.

    Each step behind schedule costs 1 / length, and the right arm pays 1. The cue is at the closed
    end. In the `active` maze the agent starts one step on, so it must first go back to look.
    """

    observation_space, action_space = spaces.Box(-1, 1, (2,)), spaces.Discrete(4)

    def __init__(self, length: int = 100, active: bool = False) -> None:
        self.length, self.start = length, int(active)
        self.junction, self.steps = length + active, length + 2 * active + 1

    def begin(self, rng: np.random.Generator) -> None:
        self.x, self.y, self.goal, self.told = self.start, 0, int(rng.choice([-1, 1])), False

    def observe(self) -> np.ndarray:
        if self.x == 0 and not self.told:
            self.told = True
            return np.array([0, self.goal], np.float32)
        return np.array([self.x == self.junction, self.y], np.float32)

    def act(self, action: int) -> float:
        across, up = ((1, 0), (0, 1), (-1, 0), (0, -1))[action]
        x, y = self.x + across, self.y + up
        if (y == 0 and 0 <= x <= self.junction) or (x == self.junction and abs(y) == 1):
            self.x, self.y = x, y
        if self.time == self.steps:
            return float(self.y == self.goal)
        return -(self.x < self.time - self.start) / self.length


class Ledger(Task):
    """The stock of one of ten goods goes up or down, and the agent says that of another, ±7."""

    observation_space, action_space = spaces.MultiDiscrete([10, 2, 10]), spaces.Discrete(15)
    steps = 150

    def begin(self, rng: np.random.Generator) -> None:
        self.entries, self.stocks = rng.integers([10, 2, 10], size=(self.steps + 1, 3)), [0] * 10

    def observe(self) -> np.ndarray:
        good, up, self.asked = self.entries[self.time]
        self.stocks[good] += 2 * up - 1
        return self.entries[self.time]

    def act(self, action: int) -> float:
        return (1 if action - 7 == min(max(self.stocks[self.asked], -7), 7) else -1) / self.steps
