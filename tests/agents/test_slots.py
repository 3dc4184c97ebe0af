"""The default agent's slots, ordinal term and pointer, against plain loops, and in small games."""

import gymnasium
import jax
import numpy as np
import pytest
from gymnasium import spaces
from support import HERE

import neurotape
from neurotape.agents.pointing import Ordinal, Pointer
from neurotape.agents.slots import ActionSlots, SymbolSlots, symbols_among
from neurotape.rl.actions import Choices, JointChoices
from neurotape.worlds.layout import Layout

KEY = jax.random.key(0)
FIRST = np.isin(np.arange(12), [0, 7])
SEEN, FEATURES = np.random.default_rng(0).normal(size=(2, 12, 5))


def through(layer, inputs):
    return inputs @ np.asarray(layer.weight).T + np.asarray(layer.bias)


def fading(width):
    return np.geomspace(1, 1 / 128, width)


def offsets(actions, place):
    """A row for each choice: how far it is from the place, in each part that it sets."""
    if isinstance(actions, JointChoices):
        return [dict(enumerate(np.subtract(cell, place))) for cell in np.ndindex(actions.sizes)]
    sizes = enumerate(actions.sizes)
    return [{part: value - place[part]} for part, size in sizes for value in range(size)]


@pytest.mark.parametrize("actions", [Choices((5,)), Choices((3, 4)), JointChoices((3, 4))], ids=str)
def test_a_choices_slot_sums_what_followed_it_and_its_neighbours_in_one_episode(actions):
    slots = ActionSlots(actions, 5, 5, 4, True, KEY)
    chosen = np.random.default_rng(1).integers(actions.sizes, size=(12, len(actions.sizes)))
    taken = jax.vmap(actions.encode)(chosen) * ~FIRST[:, None]
    _, logits = slots(slots.initial_state() + 9, SEEN, FEATURES, taken, FIRST)
    reaches, rates = [0] * 4 + [1, 1, 2, 2], np.concatenate([fading(4), fading(2), fading(2)])
    for t, (written, query) in enumerate(
        zip(through(slots.writer, SEEN), through(slots.asker, FEATURES), strict=True)
    ):
        if FIRST[t]:
            table = np.zeros((actions.width, 8))
        for choice, apart in enumerate([] if FIRST[t] else offsets(actions, chosen[t])):
            near = sum(step**2 for step in apart.values()) <= np.array(reaches)
            table[choice] += near * (written - rates * table[choice])
        np.testing.assert_allclose(logits[t], table @ query / 4, atol=1e-5)


@pytest.mark.parametrize("actions", [Choices((3, 4)), JointChoices((3, 4))], ids=str)
def test_a_logit_falls_with_its_distance_from_the_predicted_place(actions):
    ordinal = Ordinal(actions, 5, KEY)
    outputs = through(ordinal.layer, 100 * FEATURES)[0]
    place, sharpness = np.array([1, 1.5]) * (1 + outputs[:2] / 4), outputs[2:]
    expected = [
        -sum(sharpness[part] * np.log1p(step**2) for part, step in apart.items())
        for apart in offsets(actions, place)
    ]
    np.testing.assert_allclose(ordinal(100 * FEATURES)[0], expected, atol=1e-4)


def test_readings_of_one_size_look_in_each_others_tables():
    slots = SymbolSlots((3, 2, 3), 5, 4, KEY)
    symbols = np.random.default_rng(1).integers([3, 2, 3], size=(12, 3))
    _, reads = slots(slots.initial_state() + 9, SEEN, symbols, FIRST)
    for t, written in enumerate(through(slots.writer, SEEN).reshape(12, 3, 4)):
        if FIRST[t]:
            tables = np.zeros((3, 3, 4))
        for table, symbol, values in zip(tables, symbols[t], written, strict=True):
            table[symbol] += values - fading(4) * table[symbol]
        expected = [tables[p, symbols[t, q]] for p, q in [(0, 0), (0, 2), (1, 1), (2, 0), (2, 2)]]
        np.testing.assert_allclose(reads[t], np.ravel(expected), atol=1e-5)


def test_a_boards_cells_and_a_huge_alphabet_get_no_slots():
    assert symbols_among((4, *[3] * 9, 5000, 4)) == (0, 11)


class Declared(gymnasium.Env):
    def __init__(self, observation_space, action_space):
        self.observation_space, self.action_space = observation_space, action_space


def test_each_choice_points_at_its_own_entry_of_every_part_that_has_one():
    parts = {
        "a": spaces.Discrete(5),
        "board": spaces.MultiDiscrete(np.full((2, 3), 3)),
        "other": spaces.Box(-1, 1, (4,)),
        "planes": spaces.Box(-1, 1, (5, 2, 3)),
        "rows": spaces.Box(-1, 1, (6, 4)),
    }
    space = spaces.Dict(parts, seed=0)
    layout, seen = Layout.of(Declared(space, spaces.Discrete(6))), space.sample()
    observation = jax.tree.map(lambda leaf: leaf[0], layout.observe([seen]))
    expected = [np.eye(3)[seen["board"].ravel()], seen["planes"].reshape(5, 6).T, seen["rows"]]
    items = Pointer(layout.spaces, 5, KEY).items(observation)
    np.testing.assert_allclose(items, np.hstack(expected), atol=1e-6)


class Largest(gymnasium.Env):
    """Pays for pointing at the largest of 40 numbers."""

    observation_space, action_space = spaces.Box(0, 1, (40,)), spaces.Discrete(40)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.numbers = self.np_random.random(40, np.float32)
        return self.numbers, {}

    def step(self, action):
        return self.numbers, self.numbers[action], True, False, {}


class Seen(gymnasium.Env):
    """Pays for saying whether it has shown this one of 30 symbols before."""

    observation_space, action_space = spaces.Discrete(30), spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.shown, self.time = self.np_random.integers(30, size=33).tolist(), 0
        return self.shown[0], {}

    def step(self, action):
        right = action == (self.shown[self.time] in self.shown[: self.time])
        self.time += 1
        return self.shown[self.time], right / 32, self.time == 32, False, {}


@pytest.mark.parametrize(("game", "steps"), [(Largest, 60_000), (Seen, 30_000)])
def test_the_defaults_learn_of_all_choices_and_symbols_at_once(game, steps):
    assert neurotape.train("rl-mem", game, steps=steps, **HERE).score > 0.9
