"""The short horizon speeds early learning, and must not change what is learned in the end."""

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from scipy.stats import zscore
from support import HERE

import neurotape
from neurotape.rl.objective import Targets
from neurotape.rl.short_horizon import with_short_horizon
from neurotape.rl.spaces import Observation
from neurotape.rl.trajectory import Decision, Step, TimeStep


@pytest.mark.parametrize(("paid", "crowded"), [(20, 1), (6, 0.5), (2, 0)])
def test_it_adds_the_next_rewards_and_rare_sights_of_the_same_episode(paid, crowded):
    rng = np.random.default_rng(0)
    rewards, values, long = rng.normal(size=(3, 2, 10))
    order = np.arange(20).reshape(2, 10)
    rewards, ended = rewards * (order < paid), order == 2
    image, symbols = rng.integers(2, size=(2, 10, 1, 1, 1)), rng.integers(2, size=(2, 10, 2))
    sights = 4 * image[..., 0, 0, 0] + symbols @ [2, 1]
    rarity = np.bincount(sights.ravel())[sights] ** -0.5
    led_to = np.pad((rarity - rarity.mean())[:, 1:], ((0, 0), (0, 1))) * ~ended
    sums = np.zeros((2, 2, 11))
    for t in reversed(range(10)):
        sums[..., t] = [rewards[:, t], led_to[:, t]] + 0.5 * sums[..., t + 1] * ~ended[:, t]
    short = crowded * zscore(sums[0, :, :10], axis=None) + 2 * sums[1, :, :10]

    seen = TimeStep(Observation((image,), symbols, np.zeros((2, 10, 0))), None, None, None)
    steps = Step(seen, Decision(None, None, None, short_value=values), rewards, ended, None)
    mixed = with_short_horizon(Targets(long, None, None), steps, 0.4)
    np.testing.assert_allclose(mixed.short_returns, short, atol=1e-5)
    expected = zscore(long, axis=None) + 0.4 * 5 * (short - values)
    np.testing.assert_allclose(mixed.advantages, expected, atol=1e-4)


class Patience(gymnasium.Env):
    """To give up pays 0.2, and to wait five times running pays 0.5."""

    observation_space = action_space = spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        self.time = 0
        return 0, {}

    def step(self, action):
        self.time += 1
        return 0, 0.2 if action else 0.5 * (self.time == 5), action or self.time == 5, False, {}


def test_a_small_reward_now_does_not_hide_a_larger_one_later():
    assert neurotape.train("rl-mem", Patience, steps=60_000, **HERE).score > 0.48


def test_an_agent_with_no_short_critic_refuses_it():
    with pytest.raises(neurotape.UserError, match="gated architecture"):
        neurotape.train("merlin", Patience, lengthening=0.5, **HERE)
