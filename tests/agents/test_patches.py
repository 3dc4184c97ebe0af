"""Images and grids as cells, and the reads that find a view by its likeness."""

import gymnasium
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from gymnasium import spaces
from support import HERE

import neurotape
from neurotape import api
from neurotape.agents.parallel_core import Episode, Heads, Present
from neurotape.agents.patches import LIKENESS, cells_of, contrast_of, patches_of
from neurotape.agents.senses import Encoder, Encoding
from neurotape.agents.settings import Settings
from neurotape.rl.trajectory import TimeStep
from neurotape.worlds.layout import Layout

KEY, RNG = jax.random.key(0), np.random.default_rng(0)


class Glimpse(gymnasium.Env):
    """One of two things is shown in any cell of a cluttered map, and later asked for."""

    action_space = spaces.Discrete(2)

    def __init__(self, shape=(11, 11), gap=3):
        self.shape, self.gap = shape, gap
        self.observation_space = spaces.Dict(
            asked=spaces.Discrete(2), map=spaces.Box(0, 3, shape, np.int64)
        )

    def _seen(self):
        cells = self.np_random.integers(2, size=self.shape)
        if self.time == 0:
            cells.flat[self.np_random.integers(cells.size)] = 2 + self.thing
        return {"asked": int(self.time == self.gap), "map": cells}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.thing, self.time = self.np_random.integers(2), 0
        return self._seen(), {}

    def step(self, action):
        self.time += 1
        over = self.time > self.gap
        return self._seen(), float(over and action == self.thing), over, False, {}


def test_a_patch_is_a_square_of_the_image():
    image = RNG.integers(256, size=(24, 24, 3), dtype=np.uint8)
    square = np.moveaxis(image[6:9, 15:18], 2, 0).ravel()
    np.testing.assert_allclose(patches_of(image, 24)[8 * 2 + 5], square / 255 - 0.5, atol=1e-6)
    tiny = patches_of(image[:10, :12], 24)
    np.testing.assert_allclose(tiny[12 * 2 + 5], image[2, 5] / 255 - 0.5, atol=1e-6)


@pytest.mark.parametrize("background", [-0.5, 0.2])
def test_a_lone_sprite_stands_out_from_any_background(background):
    field = np.full((64, 1), background) + 0.3 * np.eye(64, 1)
    apart = field - field.mean()
    np.testing.assert_allclose(contrast_of(field), apart / np.hypot(apart.std(), 0.02), rtol=1e-4)
    assert contrast_of(field)[0] > 6


@pytest.mark.parametrize(("shape", "channels"), [((7, 7, 3), 2), ((3, 7, 7), 0)])
def test_a_cell_has_all_its_channels_and_the_rest_stays_plain(shape, channels):
    environment = Glimpse(shape)
    seen = [environment.reset(seed=seed)[0] for seed in range(20)]
    layout = Layout.of(environment, "map=categories")
    layout = layout.fitted(layout.parts_in(seen))
    observation = jax.tree.map(lambda batch: batch[0], layout.observe(seen))
    (grid,) = layout.spaces.grids
    codes = cells_of(grid, observation)[:, 3:].reshape(7, 7, 3, -1).argmax(axis=3)
    np.testing.assert_array_equal(codes, np.moveaxis(seen[0]["map"], channels, 2))

    settings = Settings(vision="patches", embedding=4, running_statistics=True)
    encoder = Encoder(layout.spaces, settings, KEY)
    encoded = encoder(TimeStep(observation, jnp.zeros(2), 0.0, True))
    assert encoder.plain.in_features == 2 and encoded.likenesses.shape == (49, LIKENESS)
    assert np.mean(encoded.likeness**2) == pytest.approx(1, abs=1e-3)


def test_a_head_starts_by_finding_the_rewarded_view_that_is_like_this_one():
    rooms = 4 + RNG.normal(size=(5, LIKENESS))  # nearly alike, as views are
    rooms /= np.sqrt(np.mean(rooms**2, axis=1, keepdims=True))
    visited, rewards = np.repeat([0, 1, 2, 3, 4, 2], 4), np.tile([0.0, 0, 0, 1], 6)
    feedback, contents = np.stack([rewards] * 2, axis=1), np.eye(24)
    encoded = Encoding(None, contents, feedback, likenesses=rooms[visited][:, None])
    present = Present.after(Episode.unbegun(1), encoded, np.arange(24) == 0)
    usual = np.cumsum(rooms[visited], axis=0) / np.arange(1, 25)[:, None]
    np.testing.assert_allclose(present.episode.usual, usual, atol=1e-5)

    heads = Heads(3, 4, 1, Settings(width=24, rows=24), KEY)
    _, reads = heads(np.zeros((23, heads.width)), present.rows(contents), np.ones((24, 3)), present)
    assert reads[20, :24].argmax() == 11 and reads[20, 11] > 0.8


def test_patches_are_for_images_and_large_grids():
    def vision(*arguments, **chosen):
        spec = api.plan("rl-mem", Glimpse(*arguments), "default", [0], chosen)[0]
        return spec.settings["vision"]

    assert [vision(), vision((4, 4)), vision(gated=False)] == ["patches", "dense", "dense"]
    assert vision((8, 50), read_as="map=reals") == "dense"  # such as a stack of vectors
    with pytest.raises(neurotape.UserError, match="patches need --gated"):
        vision(gated=False, vision="patches")


def test_a_thing_is_recalled_whichever_cell_it_was_in():
    assert neurotape.train("rl-mem", Glimpse, steps=50_000, **HERE).score > 0.9


def test_gated_merlin_recalls_a_cue_from_beyond_its_window():
    run = neurotape.train("merlin", Glimpse((1,), 7), gated=True, window=4, steps=30_000, **HERE)
    assert run.score > 0.9
