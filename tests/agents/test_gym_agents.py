"""Agents in environments with the habits of users' own."""

import math

import mock_environments as mocks
import numpy as np
import pytest
from gymnasium import spaces
from support import HERE

import neurotape
from neurotape import UserError
from neurotape.agents import family
from neurotape.runs.logs import headline

SMALL = {
    "steps": 4000,
    "units": 8,
    "head_units": 8,
    "embedding": 16,
    "image_size": 8,
    "signature": 0,
}
SMALL |= {
    "minibatches": 2,
    "environments": 16,
    "window": 8,
    "optimizer": "adam",
    "learning_rate": 0.02,
    **HERE,
}


def test_readings_in_other_units_are_learned_as_well():
    def score(middle, size, low, high):
        space = spaces.Box(low, high, (1,), float)
        task = mocks.task(mocks.Guess, space=space, show=lambda x: np.array([middle + size * x]))
        return neurotape.train("rl-lstm", task, **SMALL).score

    plain = score(0, 1, -1, 1)
    assert plain > 3.7 and score(101_325, 0.01, 0, np.inf) == pytest.approx(plain, abs=0.1)


def test_a_grid_of_codes_and_a_mission_are_read_and_said():
    def show(x):
        grid = np.ones((7, 7, 3), np.uint8)
        grid[3, 2, 0] = 5 + (x > 0)
        return {"image": grid, "mission": "go to the key" if abs(x) > 0.5 else "go to the ball"}

    space = spaces.Dict(image=spaces.Box(0, 255, (7, 7, 3), np.uint8), mission=mocks.Mission())
    task = mocks.task(mocks.Guess, space=space, show=show)
    said = family.plan("rl-lstm", task, "default", [0], {})[1]
    assert "image as 147 categories (3 codes seen); mission as text of 5 different words" in said
    said = family.plan("rl-lstm", task, "default", [0], {"read_as": "image=reals"})[1]
    assert "image as 147 reals" in said


def test_an_action_mask_holds_in_acting_replay_and_entropy():
    run = neurotape.train("rl-lstm", mocks.task(mocks.Masked, form="info"), **SMALL)
    assert run.score > 3.8 and 0 < run.folder.trial(0).metrics()[0]["entropy"] <= math.log(2)
    player, environment = run.player(), mocks.Masked("info")
    observation, info = environment.reset(seed=0)
    for _ in range(20):
        observation, *_, info = environment.step(player.act(observation, mask=info["action_mask"]))
    with pytest.raises(UserError, match="pass mask="):
        player.act(observation)


def test_a_shared_simulator_gets_one_instance():
    state = {}
    task = mocks.task(mocks.Guess, state={"shared": lambda: state})
    assert family.plan("rl-lstm", task, "default", [0], {})[0].settings["environments"] == 1
    with pytest.raises(UserError, match="give --environments 1"):
        neurotape.train("rl-lstm", task, **SMALL)


def test_scoring_cuts_off_endless_episodes_and_closes_the_environments(monkeypatch):
    monkeypatch.setattr("neurotape.rl.rollout.LONGEST_EPISODE", 50)
    monkeypatch.setattr(mocks.Guess, "open", set())
    monkeypatch.setattr(mocks.Guess, "most_open", 0)
    rows = []
    run = neurotape.train("rl-lstm", mocks.task(mocks.Walk, None), callback=rows.append, **SMALL)
    assert headline(rows) == ", reward a step 1"
    (trial,) = run.summary()["trials"]
    assert (trial["score"], trial["episodes"], trial["cut_off"]) == (50, 16, 16)
    assert mocks.Guess.most_open == 16 and not mocks.Guess.open
