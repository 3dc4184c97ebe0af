"""What an agent sees must not depend on units, offsets or how generous the declared bounds are."""

from types import SimpleNamespace

import msgspec
import numpy as np
import pytest
from gymnasium import spaces
from hypothesis import given
from hypothesis import strategies as st

from neurotape import UserError
from neurotape.rl.actions import Choices
from neurotape.worlds.layout import Layout

BIT = spaces.Discrete(2)
factors = st.floats(-6, 6).map(lambda power: 10**power)
offsets = st.floats(-1e4, 1e4)
margins = st.sampled_from([0, 3, 1e6, np.inf])


def layout_of(observation=BIT, action=BIT, data=None, actions=None, read_as=None):
    """As a run keeps it."""
    layout = Layout.of(SimpleNamespace(observation_space=observation, action_space=action), read_as)
    if data is not None:
        layout = layout.fitted(layout.parts_in(data), actions)
    return msgspec.json.decode(msgspec.json.encode(layout), type=Layout)


def box_around(values, margin):
    room = margin * np.ptp(values)
    return spaces.Box(values.min() - room, values.max() + room, values.shape[1:], values.dtype)


def seen(values, margin=0):
    return layout_of(box_around(values, margin), data=values).observe(values)


def test_every_kind_of_observation_as_declared():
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
    with pytest.raises(ValueError, match="not finite"):
        layout.observe([value | {"d": value["d"] * np.nan}])


@given(st.lists(st.tuples(factors, offsets), min_size=3, max_size=3), margins)
def test_reals_look_the_same_in_any_units(units, margin):
    rng, (factor, offset) = np.random.default_rng(0), np.array(units).T
    values = np.column_stack([rng.normal(size=200), rng.random(200), np.arange(200) == 7])
    expected = seen(values).reals
    np.testing.assert_allclose(seen((values + offset) * factor, margin).reals, expected, atol=1e-4)
    assert np.all(np.ptp(expected, axis=0) > 0.8)


def test_a_rare_sentinel_does_not_flatten_the_other_readings():
    values = np.random.default_rng(0).uniform(290, 300, (200, 1))
    values[::20] = -9999
    assert seen(values).reals[values > 0].std() > 0.4


@given(factors, offsets, margins)
def test_an_image_keeps_its_contrast_in_any_units(factor, offset, margin):
    values = np.random.default_rng(0).random((4, 8, 8, 3))
    (image,) = seen((values + offset) * factor, margin).images
    for channel in range(3):
        assert np.corrcoef(image[..., channel].ravel(), values[..., channel].ravel())[0, 1] > 0.999
    assert np.ptp(image) > 120


@given(st.integers(1, 40), st.integers(-1000, 1000), st.sampled_from([0, 100]))
def test_a_grid_of_codes_is_the_same_categories_however_it_is_numbered(factor, offset, margin):
    values = np.random.default_rng(0).integers(3, size=(20, 1, 10, 10))
    observation = seen(values * factor + offset, margin)
    np.testing.assert_array_equal(observation.categories, values.reshape(20, 100))


def test_codes_that_the_data_lacked_are_still_told_apart():
    data = np.random.default_rng(0).integers(3, size=(20, 3, 3))
    layout = layout_of(spaces.Box(0, 255, (3, 3), np.uint8), data=data)
    _, categories, reals, _ = layout.observe([np.arange(9).reshape(3, 3)])
    assert categories.tolist() == [[0, 1, 2, 3, 4, 5, 3, 4, 5]] and np.all(np.diff(reals) > 0.1)


@pytest.mark.parametrize(
    ("shape", "axes"),
    [
        ((4, 96, 96, 3), (1, 2)),
        ((4, 3, 20, 30), (2, 3)),
        ((10, 20, 30, 1), (1, 2)),
        ((8, 20, 30), (1, 2)),
        ((12, 10, 10), (1, 2)),
        ((8, 8, 20), (0, 1)),
        ((8, 16, 12), (0, 1)),
    ],
)
def test_stacked_frames_and_planes_are_channels(shape, axes):
    values = np.random.default_rng(0).integers(256, size=(2, *shape), dtype=np.uint8)
    (image,) = seen(values).images
    first = values[0][tuple(slice(None) if axis in axes else 0 for axis in range(len(shape)))]
    np.testing.assert_array_equal(image[0, ..., 0], first)
    assert image.size == values.size


def test_a_stack_of_vectors_is_no_image():
    assert layout_of(spaces.Box(0, 255, (8, 128), np.uint8)).spaces.reals == 1024


def test_a_text_is_its_words():
    layout = layout_of(spaces.Text(20), data=["get the key", "get the ball", "stop"])
    key, ball, new = layout.observe(["get the key", "get the ball", "get the box"]).categories
    assert (key != ball).tolist() == [False, False, True, False] and new[2] not in (key[2], ball[2])


def test_the_user_can_choose_how_a_part_is_read():
    grid = spaces.Box(0, 255, (12, 10, 10), np.uint8)
    space, data = (
        spaces.Dict(a=grid, b=grid, c=spaces.Sequence(BIT)),
        np.eye(10)[None].repeat(12, 0),
    )
    read_as = "a=channels-last, b=reals, c=ignored"
    layout = layout_of(space, data=[{"a": data, "b": data}], read_as=read_as)
    assert (
        layout.description == "a as an image of 12×10 with 10 channels; b as 1,200 reals; c ignored"
    )
    assert layout.suits(SimpleNamespace(observation_space=space, action_space=BIT))
    assert not layout.suits(SimpleNamespace(observation_space=grid, action_space=BIT))
    for wrong, message in {"d=reals": "unknown part", "a=imag": "did you mean 'image'"}.items():
        with pytest.raises(UserError, match=message):
            layout_of(space, read_as=wrong)
    with pytest.raises(UserError, match="cannot be read as image"):
        layout_of(read_as="image")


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


@given(factors, offsets, margins)
def test_given_actions_set_the_scale(factor, offset, margin):
    plain = np.linspace(-1, 1, 200)[:, None]
    values = (plain + offset) * factor
    part = layout_of(action=box_around(values, margin), data=[0], actions=values).action
    np.testing.assert_allclose(part.to_policy(values), plain, atol=0.03)
    np.testing.assert_allclose(part.from_policy(part.to_policy(values)), values, atol=factor / 1e4)


def test_a_mask_has_a_flag_for_each_choice():
    layout = layout_of(action=spaces.MultiDiscrete([2, 3]))
    for mask in ([0, 1, 0, 0, 0], (np.int8([0, 1]), np.int8([1, 1, 1]))):
        assert layout.allowed(mask).tolist() == [False, True, True, True, True]
    with pytest.raises(ValueError, match="5 flags"):
        layout.allowed([0, 1])


def test_an_unsupported_space_is_named():
    with pytest.raises(UserError, match="Sequence is not supported"):
        layout_of(spaces.Tuple([spaces.Sequence(BIT)]))
    with pytest.raises(UserError, match="action space"):
        layout_of(action=spaces.Tuple([spaces.Discrete(2)]))


@pytest.mark.parametrize("dimmest", [20, 54])
def test_a_scene_brighter_than_any_in_the_data_keeps_its_contrast(dimmest):
    dim = np.random.default_rng(0).integers(dimmest, size=(20, 12, 12, 3), dtype=np.uint8)
    layout = layout_of(spaces.Box(0, 255, dim.shape[1:], np.uint8), data=dim, read_as="image")
    (image,) = layout.observe([np.full_like(dim[0], level) for level in (100, 140, 200)]).images
    assert np.all(np.diff(image[:, 0, 0, 0].astype(int)) >= 5)


def test_stuck_pixels_do_not_set_an_images_contrast():
    frames = np.random.default_rng(0).integers(30_000, 30_100, (20, 40, 40), dtype=np.uint16)
    frames[:, 0, :2] = 0, 65_535
    layout = layout_of(spaces.Box(0, 65_535, (40, 40), np.uint16), data=frames)
    assert np.ptp(layout.observe(frames).images[0][:, 1:]) > 120


def test_stored_statistics_that_cannot_be_right_are_refused():
    layout = layout_of(spaces.Box(0, 9, (1,)), data=np.float32([[1], [2], [3]]))
    stored = msgspec.json.encode(layout).replace(b'"spread":[1.0]', b'"spread":[0.0]')
    with pytest.raises(msgspec.ValidationError, match="above zero"):
        msgspec.json.decode(stored, type=Layout)
