import json
from pathlib import Path

import jax
import numpy as np
import probes
import pytest
from PIL import Image
from support import HERE, arrays_of

import neurotape
from neurotape import TrainingError, UserError
from neurotape.agents import family
from neurotape.rl.objective import targets_of
from neurotape.runs import slices
from neurotape.runs.folder import RunFolder

SMALL = {"units": 16, "head_units": 16, "embedding": 16, "image_size": 8, "environments": 32}
SMALL |= {"minibatches": 2, "window": 8, "learning_rate": 0.01, **HERE}
CUE = "gym:probes:Cue-v0"


@pytest.mark.parametrize(
    ("name", "timeouts", "expected"),
    [
        ("Ends", "bootstrap", 1.5),
        ("TimesOut", "bootstrap", 2),
        ("TimesOut", "terminal", 1.5),
        ("Both", "bootstrap", 1.5),
    ],
)
def test_values_go_on_past_a_time_out_alone(name, timeouts, expected):
    settings = {"discount": 0.5, "normalise": False, "optimizer": "adam", "timeouts": timeouts}
    run = neurotape.train("rl-lstm", f"gym:probes:{name}-v0", steps=20_000, **SMALL | settings)
    state = slices.restore(run.learner, run.weights(0))[0]
    _, windows = run.learner.collector.collect(run.agent, state.rollout, state.entropy, 1.0)
    window = jax.tree.map(lambda leaf: leaf[0], windows)
    assert window.steps.decision.value[0] == pytest.approx(expected, abs=0.05) and run.score == 2
    returns = targets_of(window, 1.0, 0.5, 1.0, run.learner.trainer.bootstrap).returns
    assert returns[0] == pytest.approx(expected, abs=0.05)


@pytest.mark.parametrize("model", ["rl-mem", "rl-dnc", "merlin"])
def test_agents_remember_a_cue_and_then_act_step_by_step(model):
    run = neurotape.train(model, CUE, steps=25_000, rows=4, width=8, **SMALL)
    assert run.score > 0.9
    player, environment = neurotape.load(run.path).player(greedy=True), probes.Cue()
    for seed in range(4):
        player.reset()
        observation, reward = environment.reset(seed=seed)[0], 0.0
        for _ in range(3):
            observation, reward, *_ = environment.step(player.act(observation, reward))
        assert reward > 0.9


def test_a_crash_keeps_the_checkpoint_and_resuming_changes_no_bit(monkeypatch):
    whole = neurotape.train("rl-lstm", CUE, steps=5000, **SMALL)
    monkeypatch.setattr(slices, "SLICE_SECONDS", 0)
    monkeypatch.setattr(probes.Cue, "fails_after", 5500)  # about 2,300 come before training
    with pytest.raises(TrainingError, match="failed with ZeroDivisionError: oh dear"):
        neurotape.train("rl-lstm", CUE, steps=5000, out="crashed", **SMALL)
    assert neurotape.load("crashed").folder.trial(0).metrics()[-1]["step"] == 2560
    probes.Cue.fails_after = None
    assert arrays_of(neurotape.resume("crashed", **HERE), 0) == arrays_of(whole, 0)


def test_the_memory_game_from_the_command_line(command):
    sizes = ["--cards=4", "--units=8", "--width=8", "--embedding=16", "--image-size=8"]
    options = ["--steps=40000", "--optimizer=adam", "--workers=0", "--out=run", "--json"]
    status, out, _ = command("train", "merlin", "memory-game", *sizes, *options)
    trained = json.loads(out)
    assert status == 0 and trained["score"] > 1.3  # of 2; chance clears 0.9
    assert json.loads(command("eval", "run", "--json")[1])["score"] == trained["score"]
    assert "data:image/gif" in Path(command("report", "run")[1].strip()).read_text()
    assert command("run", "run", "a")[0] == 2


@pytest.mark.parametrize(
    ("task", "settings", "message"),
    [
        ("CartPole-v1", {}, "did you mean 'gym:CartPole-v1'"),
        ("gym:CartPol-v1", {}, "cannot make CartPol-v1"),
        ("gym:probes:Ragged-v0", {}, "Sequence is not supported"),
        ("gym:CartPole-v1", {"cards": 4}, "a setting of memory-game"),
        ("memory-game", {"cards": 5}, "multiple of 2"),
        ("memory-game", {"glyphs": "nowhere"}, "no such folder"),
        ("memory-game", {"retroactive": True}, "does not apply"),
    ],
)
def test_a_mistake_is_named_before_anything_is_written(task, settings, message):
    with pytest.raises(UserError, match=message):
        neurotape.train("rl-lstm", task, **settings)
    assert not Path("runs").exists()


def test_a_module_inside_a_run_is_never_imported():
    spec, _ = family.plan("rl-lstm", "gym:CartPole-v1", "default", [0], {})
    folder = RunFolder.create(spec, "given")
    record = folder.path / "run.json"
    record.write_text(record.read_text().replace("gym:", "gym:given.code:"))
    Path("given/code.py").write_text("open('executed', 'w').close()")
    with pytest.raises(UserError, match="nothing in a run is executed"):
        neurotape.resume("given", **HERE)
    assert not Path("executed").exists()


def test_glyphs_that_were_trained_on_are_never_scored_on():
    for folder, seeds in {"first": range(8), "second": range(2, 12)}.items():
        Path(folder).mkdir()
        for seed in seeds:
            ink = np.random.default_rng(seed).random((32, 32)) < 0.1
            Image.fromarray(ink).save(f"{folder}/{seed}.png")
    spec, _ = family.plan("rl-lstm", "memory-game", "default", [0], {"glyphs": "first", "cards": 4})
    run = neurotape.load(RunFolder.create(spec, "run").path)
    trained = run.learner.task.trained(1).world.glyphs.characters()
    for glyphs in (None, "first", "second"):
        assert (
            not trained.keys()
            & run.task_on(**{"glyphs": glyphs} if glyphs else {})
            .tested(1)
            .world.glyphs.characters()
            .keys()
        )
    Path("first").rename("moved")
    assert "generated glyphs; give --glyphs" in neurotape.load("run").task_on().description
