import json
import shutil
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from support import HERE, ROOT, arrays_of
from walking import write_clips

import neurotape
from neurotape import UserError
from neurotape.api import build_learner
from neurotape.runs import learners, slices
from neurotape.runs.folder import RunFolder

LINE = "gym:probes:Line-v0"
SMALL = {"environments": 16, "window": 16, "units": 16, "discriminator_units": 16, "batch": 64}


def write_ends(path="ends.npz", **more):
    """Straight to each end of the line."""
    places = np.concatenate([np.arange(6), -np.arange(6)])
    np.savez(
        path,
        observations=places,
        lengths=[5, 5],
        terminated=[True, True],
        contexts=["Right", "<b>left"],
        **more,
    )
    return path


def test_gail_from_states_alone_goes_where_each_context_went_and_does_not_dawdle(command):
    run = neurotape.train("gail", LINE, demos=write_ends(), steps=40_000, **SMALL, **HERE)
    assert run.summary()["contexts"] == {"right": {"score": -4}, "<b>left": {"score": -5}}
    player = run.player(context="right")
    assert player.act([0]) == 2
    player.context = "<b>left"
    assert player.act([0]) == 1
    with pytest.raises(UserError, match="unknown context"):
        run.player().act([0])
    Path("ends.npz").unlink()
    assert "<b>left" in command("eval", run.path)[1]
    assert "D, on generated steps" in neurotape.write_report(run).read_text()

    status, out, _ = command("record", run.path, "--out=again.npz", "--episodes=2", "--json")
    assert (status, json.loads(out)["steps"]) == (0, 20)
    assert np.load("again.npz")["observations"][:6, 0].tolist() == [0, 1, 2, 3, 4, 5]
    assert "already exists" in command("record", run.path, "--out=again.npz")[2]
    cloned = neurotape.train("bc", LINE, demos="again.npz", steps=100, **HERE)
    assert cloned.summary()["gap_closed"] == 1
    assert "−log π(action)" in neurotape.write_report(cloned).read_text()
    shown = neurotape.train(
        "gail", LINE, demos="again.npz", sees="actions", steps=40_000, **SMALL, **HERE
    )
    assert shown.score == -4.5


def test_an_agent_with_pictures_and_real_actions_is_recorded_and_cloned():
    task = "gym:probes:Cue-v0"
    agent = neurotape.train("rl-lstm", task, steps=64, environments=4, window=4, **HERE)
    neurotape.record(agent, agent, out="cue.npz", episodes=3, contexts=["a", "b"], sample=True)
    assert np.load("cue.npz")["observations.rest.0"].tolist() == [-1, 0, 1, 2] * 6
    cloned = neurotape.train("bc", task, demos="cue.npz", steps=50, **HERE)
    environment = gymnasium.make(task.removeprefix("gym:"))
    assert cloned.player(context="a").act(environment.reset()[0]) in environment.action_space


@pytest.mark.parametrize("model", ["bc", "gail"])
def test_the_built_in_pendulum_is_imitated(model):
    assert neurotape.train(model, "gym:Pendulum-v1", **HERE).summary()["gap_closed"] > 0.8


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (f"bc {LINE} --demos=ends.npz", "has no actions"),
        (f"gail {LINE}", "give --demos"),
        (f"gail {LINE} --demos=ends.npz --demonstrations=2", "only 1 episodes"),
        ("gail gym:Pendulum-v1 --demos=ends.npz", "has the shape"),
        (f"gail {LINE} --clips=clips", "clips does not apply"),
        (f"gail {LINE} --demos=bare.npz", "no array terminated"),
        ("bc gym:Pendulum-v1 --demos=bare.npz", "far outside"),
        ("gail biped --clips=clips --window=2048 --environments=2048", "a window would hold"),
        ("bc biped", "cloning needs actions"),
        ("gail biped", "give --clips"),
        ("gail bipod --clips=clips", "did you mean 'biped'"),
        ("gail biped --clips=clips --held-out=clips/labels.csv", "both trained on and held out"),
        ("steer waypoints", "give either --skills"),
        ("steer waypoints --body=planar-biped", "cannot turn"),
    ],
)
def test_a_mistake_is_named_before_anything_is_written(command, arguments, message):
    write_ends(), write_clips()
    np.savez("bare.npz", observations=np.zeros((2, 3)), actions=[90], lengths=[1])
    status, _, errors = command("train", *arguments.split())
    assert status == 2 and message in errors and not Path("runs").exists()


@pytest.mark.parametrize("kind", ["gym", "body", "steer"])
def test_an_interruption_and_a_second_core_change_no_bit(monkeypatch, kind):
    small = {"environments": 16, "window": 8, "units": 8, "steps": 1920, "quiet": True}
    model, task, settings = {
        "gym": ("gail", LINE, {"demos": write_ends()}),
        "body": ("gail", "biped", {"clips": write_clips()}),
        "steer": ("steer", "waypoints", {"body": "biped"}),
    }[kind]
    whole = neurotape.train(model, task, workers=2, **small, **settings)
    folder = RunFolder.create(whole.spec, "stopped")
    monkeypatch.setattr(slices, "SLICE_SECONDS", 0)
    (first,) = slices.train_slice(build_learner, folder.spec, [slices.Trial(0, None)])
    assert first.result is None
    folder.trial(0).save(first.checkpoint, first.rows, None)
    learners.close_learners()
    assert arrays_of(neurotape.resume("stopped", **HERE), 0) == arrays_of(whole, 0)


def test_a_spare_core_changes_no_bit_of_an_update_large_enough_to_be_threaded():
    settings = {"clips": write_clips(), "steps": 8192, "quiet": True}
    one, two = (neurotape.train("gail", "biped", workers=n, **settings) for n in (1, 2))
    assert arrays_of(one, 0) == arrays_of(two, 0)


def test_a_planar_body_learns_to_walk_and_is_scored_and_drawn_without_its_clips(command):
    clips = write_clips()
    (clips / "labels.csv").write_text("file,label\nahead.bvh,<i>walk $x$\n")
    options = {"units": 64, "discriminator_units": 64, "steps": 1_000_000, "environments": 64}
    run = neurotape.train("gail", "planar-biped", clips=clips, out="run", **options, **HERE)
    clips.rename("moved")
    scores = json.loads(command("eval", run.export("kept").path, "--json", "--episodes=16")[1])
    assert scores["upright"] > 0.8
    assert scores["contexts"]["<i>walk $x$"]["speed"] == pytest.approx(1.2, rel=0.25)
    page = neurotape.write_report(run).read_text()
    assert "are not at hand" in page and "<i>" not in page and "&lt;i&gt;walk $x$" in page
    assert "fitted to the same body" in neurotape.write_report(run, clips="moved").read_text()
    assert "has one skill" in command("train", "steer", "waypoints", "--skills=run")[2]


def test_a_controller_learns_to_steer_the_kept_skills_and_keeps_its_own_copy():
    skills = shutil.copytree(ROOT / "results" / "gail-biped", "skills")
    options = {"steps": 400_000, "environments": 32, "window": 8}
    run = neurotape.train("steer", "waypoints", skills=skills, **options, **HERE)
    shutil.rmtree(skills)
    assert neurotape.load(run.path).evaluate(episodes=16)["score"] > 0.6
    assert "Green waypoints" in neurotape.write_report(run).read_text()
