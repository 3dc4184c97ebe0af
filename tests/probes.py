"""Tiny Gymnasium environments whose true values are known. Name them gym:probes:ID."""

import gymnasium
import numpy as np
from gymnasium import spaces


class Steady(gymnasium.Env):
    """Pays 1 at each of two steps, then ends in the way chosen."""

    observation_space, action_space = spaces.Discrete(1), spaces.Discrete(2)

    def __init__(self, terminated=False, truncated=False):
        self.ending = (terminated, truncated)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.time = 0
        return 0, {}

    def step(self, action):
        self.time += 1
        return 0, 1.0, *(self.ending if self.time == 2 else (False, False)), {}


class Cue(gymnasium.Env):
    """Shows a sign in a picture, and three steps later pays for pushing that way."""

    observation_space = spaces.Dict(
        {
            "picture": spaces.Box(0, 255, (3, 8, 12), np.uint8),
            "rest": spaces.Tuple([spaces.Discrete(4, start=-1), spaces.Box(-np.inf, np.inf, (2,))]),
        }
    )
    action_space = spaces.Box(-2, 2, (1,))
    fails_after = None  # steps, of all environments together

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.sign, self.time = self.np_random.choice([-1, 1]), 0
        return self._seen(), {}

    def _seen(self):
        picture = np.full((3, 8, 12), 255 * (self.time == 0 and self.sign > 0), np.uint8)
        return {"picture": picture, "rest": (self.time - 1, np.zeros(2, np.float32))}

    def step(self, action):
        assert action in self.action_space
        if Cue.fails_after is not None:
            Cue.fails_after -= 1
            if Cue.fails_after < 0:
                raise ZeroDivisionError("oh dear")
        self.time += 1
        return self._seen(), (self.time == 3) * self.sign * action[0] / 2, self.time == 3, False, {}


class Ragged(Steady):
    observation_space = spaces.Sequence(spaces.Discrete(2))


gymnasium.register("Ends-v0", Steady, kwargs={"terminated": True})
gymnasium.register("TimesOut-v0", Steady, kwargs={"truncated": True})
gymnasium.register("Both-v0", Steady, kwargs={"terminated": True, "truncated": True})
gymnasium.register("Cue-v0", Cue)
gymnasium.register("Ragged-v0", Ragged)


class Line(gymnasium.Env):
    """Either end of a line ends an episode. Each step costs 1, except that to the right end."""

    observation_space, action_space = spaces.Box(-5, 5, (1,)), spaces.Discrete(2, start=1)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place = np.zeros(1, np.float32)
        return self.place, {}

    def step(self, action):
        self.place += 2 * action - 3  # in place, as some environments do
        return self.place, float(self.place[0] == 5) - 1, abs(self.place[0]) == 5, False, {}


gymnasium.register("Line-v0", Line, max_episode_steps=30)
