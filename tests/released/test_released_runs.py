"""Run folders that a release wrote must open, score, answer and resume in every later one."""

import json
import os
import shutil
from pathlib import Path

import jax
import numpy as np
import pytest
from support import HERE, ROOT

import neurotape

FIXTURES = ROOT / "tests" / "released" / "format-1"
RECORDED = {
    path.parent.name: json.loads(path.read_text(encoding="utf-8"))
    for path in sorted(FIXTURES.glob("*/answers.json"))
}
# Compiling every model's training takes minutes, so by default only these are put to work.
SCORED = {"nvm-examples", "lstm", "rl-lstm", "bc", "gail-gym", "gail-body", "steer"}
RESUMED = {"nvm-examples", "lstm", "rl-lstm", "bc", "steer"}
slow = pytest.mark.skipif(
    not os.environ.get("NEUROTAPE_ALL_RELEASED"), reason="slow; set NEUROTAPE_ALL_RELEASED=1"
)


def having(key, quick=RECORDED):
    names = [name for name, recorded in RECORDED.items() if key in recorded]
    return pytest.mark.parametrize(
        "name", [pytest.param(name, marks=[] if name in quick else slow) for name in names]
    )


@pytest.fixture
def recorded(name, tmp_path):
    """Copies the fixture into the working folder, where its run finds its clips."""
    shutil.copytree(FIXTURES / name, tmp_path, dirs_exist_ok=True)
    return RECORDED[name]


def close_to(expected, tolerance=1e-3):
    return pytest.approx(expected, rel=tolerance, abs=tolerance / 10)


def figures(row, names):
    return {name: row[name] for name in names}


def metrics(run, seed):
    lines = Path(run, "trials", f"seed-{seed}", "metrics.jsonl").read_text().splitlines()
    return [json.loads(line) for line in lines]


def wave(*shape):
    return np.sin(np.arange(np.prod(shape), dtype=float) ** 2).reshape(shape).astype(np.float32)


def behaviour(run, probe):
    """What the best trial's model makes of fixed inputs, and the size of its weights."""
    model = getattr(run, probe["model"])
    if probe["model"] == "controller":
        outputs = model(wave(probe["inputs"]), wave(probe["hidden"]))[1]
    elif probe["model"] == "cell":
        outputs = model.unroll(model.initial_state(4), wave(3, probe["inputs"]))[1][-1]
    elif probe["model"] == "policy":
        outputs = jax.jit(jax.vmap(model))(wave(probe["count"], probe["inputs"]))
    else:
        player = run.player(seed=0)
        outputs = [player.act(seen, 0.0) for seen in observations(probe)]
    size = sum(np.abs(np.asarray(leaf, float)).sum() for leaf in jax.tree.leaves(model))
    return [float(size), *np.asarray(outputs, float).ravel().tolist()]


def observations(probe, count=100):
    if "inputs" in probe:
        return 3 * wave(count, probe["inputs"])
    images = (127 + 127 * wave(count, *probe["image"])).astype(np.uint8)
    if not probe["velocity"]:
        return images
    return [{"image": a, "velocity": b} for a, b in zip(images, wave(count, 3), strict=True)]


def assert_answers(run, recorded):
    # These have barely learned, and an answer that is known to be wrong is now only a guess.
    guess = {"guess": True} if "probe" in recorded else {}
    answers = run.answers(recorded["inputs"], **recorded.get("options", {}), **guess)
    assert list(answers) == recorded["outputs"]


def test_no_fixture_is_missing():
    assert {path.name for path in FIXTURES.iterdir()} == set(RECORDED) >= SCORED | RESUMED


@having("summary")
def test_a_run_opens_with_its_score(name, recorded):
    run = neurotape.load("run")
    assert figures(run.summary(), recorded["summary"]) == recorded["summary"]
    assert run.score == recorded["summary"]["score"]


@having("probe")
def test_a_model_has_its_weights_and_answers(name, recorded):
    run = neurotape.load("run")
    assert behaviour(run, recorded["probe"]) == close_to(recorded["behaviour"], 1e-4)
    if "outputs" in recorded:
        assert_answers(run, recorded)


@having("evaluated", SCORED)
def test_a_model_scores_as_it_did(name, recorded):
    scores = neurotape.load("run").evaluate(**recorded["evaluate"])
    assert figures(scores, recorded["evaluated"]) == close_to(recorded["evaluated"], 0.01)


@having("resumed", RESUMED)
def test_an_interrupted_trial_ends_as_it_would_have(name, recorded):
    before = metrics("run", 1)
    summary = neurotape.resume("run", **HERE).summary()
    after = metrics("run", 1)
    assert summary["unfinished"] == 0
    assert after[: len(before)] == before  # their seconds would show a fresh start
    assert figures(after[-1], recorded["last_row"]) == close_to(recorded["last_row"])
    trial = summary["trials"][1]
    assert figures(trial, recorded["resumed"]) == close_to(recorded["resumed"], 0.02)


@having("program")
def test_a_program_gives_its_answers(name, recorded):
    run = neurotape.load("run")
    assert run.solved
    assert_answers(run, recorded)


@having("program", {"induce-characters", "induce-table", "induce-work-tape"})
def test_a_program_gives_its_answers_on_neurons(name, recorded):
    """One at a time, and without the longest: each batch and size of tape is compiled."""
    run = neurotape.load("run")
    for items, answer in zip(recorded["inputs"][:-1], recorded["outputs"], strict=False):
        assert list(run.answers([items], engine="neural")) == [answer]


@having("program")
def test_a_program_scores_as_it_did(name, recorded):
    assert neurotape.load("run").evaluate(**recorded["evaluate"])["score"] == recorded["fresh"]


@having("program", {"induce-words"})
def test_a_program_is_reported(name, recorded):
    assert "<svg" in neurotape.write_report("run").read_text(encoding="utf-8")


@pytest.mark.parametrize("name", ["induce-characters"])
def test_stored_assembly_gives_the_same_answer(name, recorded, command):
    status, printed, _ = command("asm", "run/program.nvm", "--input", recorded["inputs"][1])
    assert status == 0 and printed.split() == recorded["outputs"][1]


@pytest.mark.parametrize("name", ["induce-words"])
def test_resuming_a_finished_search_keeps_its_program(name, recorded):
    assert_answers(neurotape.resume("run", **HERE), recorded)


@pytest.mark.parametrize("name", ["induce-unsolved"])
def test_a_search_that_found_nothing_still_says_so(name, recorded):
    run = neurotape.load("run")
    assert not run.solved
    assert run.evaluate()["score"] == recorded["fresh"]
    assert neurotape.write_report(run).is_file()
    with pytest.raises(neurotape.UserError):
        run("abc")


@pytest.mark.parametrize("name", ["induce-interrupted"])
def test_an_interrupted_search_ends_solved(name, recorded):
    run = neurotape.resume("run", **HERE)
    assert run.solved
    assert_answers(run, recorded)


@pytest.mark.parametrize("name", ["study", "study-interrupted"])
def test_a_study_ends_with_its_scores(name, recorded, command):
    assert command("resume", "run", "--workers=0", "--quiet")[0] == 0
    runs = json.loads(Path("run", "results.json").read_text(encoding="utf-8"))["runs"]
    assert [run["name"] for run in runs] == list(recorded["scores"])
    for run in runs:
        scores = [trial["score"] for trial in run["trials"]]
        assert scores == close_to(recorded["scores"][run["name"]], 0.02)
    assert Path("run", "report.html").is_file()


@pytest.mark.parametrize("name", ["rl-lstm"])
def test_weights_that_are_not_finite_are_refused_without_a_checksum(name, recorded):
    path = Path("run/trials/seed-0/checkpoint.safetensors")
    data = path.read_bytes()
    start = 8 + int.from_bytes(data[:8], "little")
    path.write_bytes(data[:start] + b"\xff" * (len(data) - start))
    with pytest.raises(neurotape.UserError, match="not finite"):
        neurotape.load("run").player()
