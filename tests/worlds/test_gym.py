from types import SimpleNamespace

import msgspec
import numpy as np
import pytest
from gymnasium import spaces

from neurotape import UserError
from neurotape.rl.actions import Choices
from neurotape.worlds import gym
from neurotape.worlds.layout import Layout

BIT = spaces.Discrete(2)


def layout_of(observation=BIT, action=BIT):
    environment = SimpleNamespace(
        observation_space=observation,
        action_space=action,
    )
    return msgspec.json.decode(msgspec.json.encode(Layout.of(environment)), type=Layout)


def test_every_kind_of_observation():
    space = spaces.Dict(
        a=spaces.Tuple(
            [spaces.Discrete(3, start=5), spaces.MultiDiscrete([[2, 3]], start=[[0, -1]])]
        ),
        b=spaces.MultiBinary(2),
        c=spaces.Box(np.float32([0, -np.inf]), np.float32([4, np.inf])),
        d=spaces.Box(0, 1, (3, 8, 9)),
        e=spaces.Box(0, 255, (8, 9), np.uint8),
    )
    layout = layout_of(space)
    assert layout.spaces.categories == (3, 2, 3, 2, 2) and layout.spaces.reals == 2
    assert layout.spaces.images == ((8, 9, 3), (8, 9, 1))
    value = space.sample() | {"a": (7, [[1, -1]]), "b": [0, 1], "c": [3, 1 - np.e]}
    seen = layout.observe([value])
    assert seen.categories.tolist() == [[2, 1, 0, 0, 1]] and seen.reals.tolist() == [[0.5, -1]]
    np.testing.assert_allclose(seen.images[0][0, ..., 2], value["d"][2] * 255, atol=0.51)
    with pytest.raises(ValueError, match="outside its space"):
        layout.observe([value | {"b": [0, 2]}])


@pytest.mark.parametrize(
    "space",
    [
        spaces.Discrete(3, start=-1),
        spaces.MultiDiscrete([[2, 3], [4, 5]]),
        spaces.MultiBinary(3),
        spaces.Box(-2, 6, (2, 1)),
        spaces.Box(0, np.inf, (2,)),
    ],
    ids=str,
)
def test_every_action_lies_in_its_space(space):
    layout = layout_of(action=space)
    actions = layout.spaces.actions
    top = np.array(actions.sizes) - 1 if isinstance(actions, Choices) else np.full(actions.width, 9)
    low, high = layout.act(np.array([0 * top if isinstance(actions, Choices) else -top, top]))
    assert low in space and high in space and np.all(low < high)


def test_an_unsupported_space_is_named():
    with pytest.raises(UserError, match="Text is not supported"):
        layout_of(spaces.Tuple([spaces.Text(3)]))
    with pytest.raises(UserError, match="action space"):
        layout_of(action=spaces.Tuple([spaces.Discrete(2)]))


def test_seeds_and_actions_bring_environments_back():
    task, actions = "gym:CartPole-v1", np.random.default_rng(0).integers(2, size=(60, 3, 1))
    first, second = (gym.Environments(task, Layout.of(gym.make(task)), 3) for _ in range(2))
    first.restore(gym.Progress.unstarted(np.arange(3), actions[0, 0]))
    ended = [first.step(own)[0].terminated for own in actions[:50]]
    assert np.any(ended, axis=0).all()
    second.restore(first.progress)
    for own in actions[50:]:
        np.testing.assert_array_equal(first.step(own)[1].reals, second.step(own)[1].reals)
