import json
from pathlib import Path

import gymnasium
import jax
import numpy as np
import pytest
from matplotlib.colors import hsv_to_rgb, rgb_to_hsv

import neurotape
from neurotape import UserError
from neurotape.agents import family
from neurotape.agents.collectors import Compiled
from neurotape.agents.recording import Moment, read_from
from neurotape.agents.signature import hues
from neurotape.report.first_person import trip_lengths
from neurotape.worlds.first_person.catalogue import TASKS


def test_merlin_learns_to_follow_a_mark_and_is_scored_drawn_and_played(command):
    sizes = ["--units=16", "--head-units=16", "--width=16", "--rows=8", "--environments=32"]
    options = ["--steps=150000", "--workers=0", "--out=run", "--json"]
    status, out, _ = command("train", "merlin", "visuomotor", *sizes, *options)
    assert status == 0 and json.loads(out)["score"] > 8  # at random, 4
    scored = json.loads(command("eval", "run", "--json", "--episodes=64")[1])
    assert scored["oracle"] == 40 and 14 < scored["memoryless"] < 19
    page = Path(command("report", "run")[1].strip()).read_text()
    assert "image/gif" in page and "Saliency" in page
    assert page.count("image/png") >= 160 and 'alt="Frame 160"' in page
    player, earned = neurotape.load("run").player(), [0.0]
    environment = gymnasium.make("neurotape.envs:neurotape/visuomotor-v0")
    observation = environment.reset(seed=0)[0]
    for _ in range(160):
        observation, reward, *_ = environment.step(player.act(observation, earned[-1]))
        earned.append(reward)
    assert sum(earned) > 4


def test_first_episodes_are_staggered_and_later_ones_are_whole_and_new():
    learner = family.build(family.plan("rl-lstm", "water-mazes", "default", [0], {})[0])
    agent = learner.init(jax.random.key(0)).training.agent
    collector = Compiled(TASKS["water-mazes"](staggered=True), 8, 20)
    now, ended, angles = collector.begin(agent, jax.random.key(0)), [], set()
    for number in range(36):
        now, window = collector.collect(agent, now, np.uint32([0, number]), 1.0)
        ended.append(window.steps.ended)
        angles |= set(np.array(now.world.facts.angles[:, 0]))
    first, second = np.nonzero(np.hstack(ended))[1].reshape(8, 2).T
    assert len(set(first)) > 5 and all(second - first == 360) and len(angles) > 20


def test_settings_follow_the_size_and_the_view_and_keep_to_their_tasks():
    large = family.resolve("merlin", "goal-maze", "default", {"size": "paper", "view": 64})
    assert (large["rows"], large["image_size"], large["window"]) == (1350, 32, 20)
    with pytest.raises(UserError, match="view is a setting of the first-person tasks"):
        family.resolve("merlin", "memory-game", "default", {"view": 64})
    with pytest.raises(UserError, match="needs RGB"):
        family.plan("merlin", "memory-game", "default", [0], {"signature_of": "hues"})


@pytest.mark.parametrize(("model", "window"), [("merlin", 20), ("rl-mem", 360)])
def test_a_gated_agent_has_no_hand_made_perception_and_one_setting(model, window):
    def settings(task):
        return family.plan(model, task, "default", [0], {"gated": True})[0].settings

    found = settings("water-mazes")
    assert (found["signature"], found["chroma"], found["vision"]) == (0, False, "patches")
    assert (found["window"], found["rows"]) == (window, 360)
    differing = {
        name for task in TASKS for name, value in settings(task).items() if value != found[name]
    }
    assert differing <= {"steps", "rows", "window", "minibatches"}


def test_a_signature_of_hues_is_their_harmonics_wherever_they_lie():
    image = np.random.default_rng(0).random((3, 4, 4))
    colours = np.exp(2j * np.pi * np.arange(3) / 3) @ image.reshape(3, -1)
    sums = [np.sum(abs(colours) ** 4 * np.exp(1j * k * np.angle(colours))) for k in (1, 2, 3)]
    expected = np.array(sums).view(float)
    np.testing.assert_allclose(hues(image, 6), expected / np.linalg.norm(expected), atol=2e-3)
    dimmed = hsv_to_rgb(rgb_to_hsv(image.T) * [[[1, 1, 0.8]]]).T[:, ::-1]
    np.testing.assert_allclose(hues(dimmed, 6), hues(image, 6), atol=0.01)


def test_reads_are_traced_to_the_steps_that_wrote_them():
    class Both:
        reward, read_weights = np.zeros(4), np.tile(np.eye(2), (4, 1, 1))

    # Rows are newest first: [0, -], [1, 0], and then step 2 replaces step 1.
    read = read_from(Moment(None, Both, Both, np.array([1, 1, 0, 1]), None), [2, 3])
    assert read.argmax(axis=2).tolist() == [[1, 0], [2, 0]]


def test_a_trip_leaves_out_the_step_that_moves_the_agent_on():
    assert trip_lengths(np.array([[0, 0, 1, 0, 0, 1]] * 2)).tolist() == [3, 2]
