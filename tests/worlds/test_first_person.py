from functools import partial

import gymnasium
import jax
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from neurotape import UserError
from neurotape.agents.tasks import first_person
from neurotape.worlds.first_person.catalogue import TASKS, scripted_rewards
from neurotape.worlds.layout import Layout

KEY, WINDOW = jax.random.key(0), 20
# The least for the oracle, and the range for the script with no memory.
EXPECTED = {
    "goal-maze": (280, 125, 165),
    "water-mazes": (63, 26, 30),
    "visuomotor": (39.9, 14, 19),
    "reward-valuation": (22, -2, 2),
    "latent-learning": (12.9, 6.5, 9.5),
}


@partial(jax.jit, static_argnames="name")
def played(name, key=KEY):
    """The oracle's states, and what came of them."""
    world = TASKS[name]()

    def step(state, key):
        after, outcome = world.step(state, world.scripted(state, True), key)
        return after, (after, outcome)

    return jax.lax.scan(step, world.reset(key)[0], jax.random.split(key, world.longest))[1]


@pytest.mark.parametrize("name", TASKS)
def test_memory_is_worth_much(name):
    oracle, memoryless = (
        scripted_rewards(TASKS[name](), remembers, KEY, 128).sum(axis=1).mean()
        for remembers in (True, False)
    )
    least, low, high = EXPECTED[name]
    assert oracle > least and low < memoryless < high


@pytest.mark.parametrize("name", TASKS)
def test_the_papers_size_has_a_gap_too(name):
    oracle, memoryless = (
        scripted_rewards(TASKS[name](paper=True), remembers, KEY, 16).sum(axis=1).mean()
        for remembers in (True, False)
    )
    assert oracle > 1.2 * max(memoryless, 10)


def test_a_room_comes_round_after_a_window_and_its_platform_cannot_be_seen():
    states, outcomes = jax.device_get(played("water-mazes"))
    found = np.flatnonzero(outcomes.reward)
    assert list(states.facts.room[found]) == [trip % 6 for trip in range(len(found))]
    assert np.median(found[5:] - found[:-5]) > WINDOW  # from leaving a room to entering it
    world = TASKS["water-mazes"]()
    state, seen = world.reset(KEY)
    moved = state._replace(facts=state.facts._replace(angles=state.facts.angles + 1))
    np.testing.assert_array_equal(world.observe(moved).images, seen.images)


def test_a_tasted_object_stays_away_for_a_window_and_keeps_its_value():
    states, outcomes = jax.device_get(played("reward-valuation"))
    for tastes, value in zip(states.facts.touching.T, states.facts.values[0], strict=True):
        assert all(np.diff(np.flatnonzero(tastes)) > WINDOW)
        assert all(outcomes.reward[tastes] == value)
    assert states.facts.values[0].sum() == 0 and outcomes.reward.sum() > 15


def test_an_answer_is_marked_once_and_the_set_grows_after_a_flawless_pass():
    states, outcomes = jax.device_get(played("visuomotor"))
    begun = np.flatnonzero(states.arrived[:-1]) + 1
    showing = list(states.facts.showing[begun])
    marked = np.any(outcomes.observation.images[0][begun] == 0xFFFFFF, axis=(1, 2))
    assert sorted(showing[7:16]) == list(range(9)) and sorted(showing[16:26]) == list(range(10))
    assert marked[:7].all() and list(marked[7:16]) == [own == 8 for own in showing[7:16]]


def test_the_latent_test_comes_after_a_window_and_shows_nothing_of_its_answer():
    world, (states, outcomes) = TASKS["latent-learning"](), played("latent-learning")
    phases = np.array(states.facts.phase)
    assert np.sum(phases == 1) > WINDOW and not np.any(outcomes.reward[phases == 0])
    for time in np.flatnonzero(phases == 2)[:8]:
        state = jax.tree.map(lambda leaf, time=time: leaf[time], states)
        tee = state.facts
        swapped = tee._replace(hues=tee.hues[::-1], shapes=tee.shapes[::-1], cued=1 - tee.cued)
        seen = world.observe(state._replace(facts=swapped)).images[0]
        np.testing.assert_array_equal(seen, world.observe(state).images[0])


@pytest.mark.parametrize("name", TASKS)
def test_each_task_is_a_gymnasium_environment(name):
    environment = gymnasium.make(f"neurotape.envs:neurotape/{name}-v0", render_mode="rgb_array")
    check_env(environment.unwrapped)
    assert Layout.of(environment) == first_person.layout(32)
    environment.reset(seed=0)
    steps = 1
    while not any(environment.step(3)[2:4]):
        steps += 1
    assert steps == TASKS[name]().longest


def test_an_environment_takes_a_size_and_names_a_mistake():
    make = partial(gymnasium.make, "neurotape.envs:neurotape/goal-maze-v0")
    environment = make(size="paper", view=64)
    assert environment.reset(seed=0)[0]["image"].shape == (64, 64, 3)
    with pytest.raises(UserError, match="0 to 4"):
        environment.unwrapped.step(5)
    with pytest.raises(UserError, match="small, paper"):
        make(size="large")
