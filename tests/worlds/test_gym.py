import mock_environments as mocks
import numpy as np
import pytest

from neurotape import UserError
from neurotape.runs import checkpoint
from neurotape.worlds import gym
from neurotape.worlds.source import Source
from neurotape.worlds.survey import share_state, survey


def source(*arguments, **named):
    return Source(mocks.task(*arguments, **named))


@pytest.mark.parametrize(("long", "steps"), [(False, 50), (True, 2100)])
def test_a_checkpoint_of_seeds_and_actions_brings_environments_back(long, steps):
    task = source(mocks.Walk, None) if long else Source("gym:CartPole-v1")
    actions, layout = np.random.default_rng(0).integers(2, size=(steps + 10, 3, 1)), survey(task)
    unstarted = gym.Progress.unstarted(np.arange(3), actions[0, 0])
    with gym.Environments(task, layout, 3) as first, gym.Environments(task, layout, 3) as second:
        first.restore(unstarted)
        ended = [first.step(action)[0].terminated for action in actions[:steps]]
        assert long or np.any(ended, axis=0).all()
        second.restore(checkpoint.load(checkpoint.dump(first.progress, {}), unstarted))
        for action in actions[steps:]:
            np.testing.assert_array_equal(first.step(action)[1].reals, second.step(action)[1].reals)
        np.testing.assert_equal(first.progress, second.progress)


@pytest.mark.parametrize("form", ["observation", "info", "method"])
def test_each_form_of_action_mask_is_found(form):
    task = source(mocks.Masked, form=form)
    with gym.Environments(task, survey(task), 3) as environments:
        seen = environments.restore(gym.Progress.unstarted(np.arange(3), np.zeros(1, int)))
        for _ in range(10):
            assert seen.allowed.sum(axis=1).tolist() == [2, 2, 2]
            outcome, seen = environments.step(seen.allowed.argmax(axis=1)[:, None])
            assert outcome.reward.all()


@pytest.mark.parametrize("limit", [4, None])
@pytest.mark.parametrize("fault", ["no seed", "no info", "four values"])
def test_the_old_api_is_named(fault, limit):
    with pytest.raises(UserError, match="old Gym API"):
        survey(source(mocks.Old, limit, fault=fault))


@pytest.mark.parametrize(
    ("low", "high", "size", "middle"),
    [
        (-1e6, 1e6, 1, 0),
        (-2000, 2000, 2000, 0),
        (-np.inf, np.inf, 2000, 0),
        (-np.inf, np.inf, [0.001, 50], 0),
        (5, np.inf, 100, 105),
        (0, 1e9, 1, 1),
    ],
)
def test_actions_take_the_size_that_the_rewards_call_for(low, high, size, middle):
    part = survey(source(mocks.Reach, low=low, high=high, size=size, middle=middle)).action
    assert np.all(np.abs(np.log(np.divide(part.spread, size))) < np.log(4))
    least, most = part.from_policy(np.array([[-1.0], [1.0]]))
    assert np.allclose(most - least, 2 * np.array(part.spread))  # so none is lost to a bound


def test_a_shared_simulator_is_noticed_and_a_shared_generator_is_not():
    class Global(mocks.Guess):
        def reset(self, *, seed=None, options=None):
            np.random.seed(seed)
            self.np_random = np.random
            return self._seen(), {}

    state = {}
    shared, separate = source(mocks.Guess, state={"shared": lambda: state}), source(Global)
    assert share_state(shared, survey(shared)) and not share_state(separate, survey(separate))
