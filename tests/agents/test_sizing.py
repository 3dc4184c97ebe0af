"""The default agent's settings follow from an environment's properties, and not from its name."""

import gymnasium
import jax.numpy as jnp
import mock_environments as mocks
import numpy as np
import pytest
import user_code_samples as samples
from gymnasium import spaces
from gymnasium.wrappers import TimeLimit
from support import HERE

import neurotape
from neurotape import api
from neurotape.rl.actions import JointChoices


def settings_for(task, **chosen):
    return api.plan("rl-mem", task, "default", [0], chosen)[0].settings


def test_a_name_changes_no_setting():
    from popgym.envs import RepeatPreviousMedium

    named = settings_for("gym:popgym-RepeatPreviousMedium-v0")
    assert named == settings_for(RepeatPreviousMedium) and named["rows"] == named["window"] == 103


@pytest.mark.parametrize(
    ("task", "rows"),
    [("gym:CartPole-v1", 500), (lambda: samples.Corridor(700), 700), (mocks.Walk, 1024)],
)
def test_the_memory_holds_an_episode_within_its_limit(task, rows):
    assert settings_for(task)["rows"] == rows


def test_the_papers_settings_choose_the_papers_reads():
    assert not settings_for(samples.Corridor, order_reads=True)["gated"]
    with pytest.raises(neurotape.UserError, match="needs --no-gated"):
        settings_for(samples.Corridor, order_reads=True, gated=True)


class Pays(gymnasium.Env):
    """It is cut off after `length` steps, unless that is None."""

    observation_space = action_space = spaces.Discrete(2)

    def __init__(self, reward, length=None):
        self.reward, self.length = reward, length

    def reset(self, *, seed=None, options=None):
        self.time = 0
        return 0, {}

    def step(self, action):
        self.time += 1
        return 0, self.reward(self.time, action), False, self.time == self.length, {}


@pytest.mark.parametrize("model", ["rl-mem", "merlin"])
@pytest.mark.parametrize(
    ("reward", "in_itself", "by_wrapper"),
    [
        (lambda time, action: 1, "bootstrap", "bootstrap"),
        (lambda time, action: 1 + action, "terminal", "terminal"),
        (lambda time, action: action * (time == 20), "terminal", "terminal"),
        (lambda time, action: action if time == 20 else -0.1, "terminal", "terminal"),
        (lambda time, action: 0, "terminal", "terminal"),
    ],
)
def test_values_go_on_past_a_time_out_only_if_play_plainly_would(
    model, reward, in_itself, by_wrapper
):
    tasks = lambda: Pays(reward, 20), lambda: TimeLimit(Pays(reward), 20)
    found = [api.plan(model, task, "default", [0], {})[0].settings["timeouts"] for task in tasks]
    assert found == [in_itself, by_wrapper]


def test_a_survivors_time_limit_is_no_deadline():
    assert settings_for("gym:InvertedDoublePendulum-v5")["timeouts"] == "bootstrap"


def test_joint_choices_number_every_combination():
    choices, logits = JointChoices((2, 3)), jnp.log(jnp.array([1.0, 1, 1, 1, 5, 1]))
    action = choices.sample(logits, jnp.full(6, 0.5), jnp.zeros(()))
    assert action.tolist() == [1, 1] and choices.encode(action).tolist() == [0, 0, 0, 0, 1, 0]
    assert choices.log_prob(logits, action) == pytest.approx(np.log(0.5))


class Echo(gymnasium.Env):
    """Pays for the two bits that it showed five steps ago."""

    observation_space = action_space = spaces.MultiDiscrete([2, 2])

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.shown, self.time = self.np_random.integers(2, size=(16, 2)), 0
        return self.shown[0], {}

    def step(self, action):
        right = self.time >= 5 and np.array_equal(action, self.shown[self.time - 5])
        self.time += 1
        return self.shown[self.time], right / 10, self.time == 15, False, {}


def test_the_defaults_learn_to_recall_by_age():
    run = neurotape.train("rl-mem", Echo, steps=45_000, **HERE)
    assert run.spec.settings["joint_actions"] and run.score > 0.9  # chance is 0.25
