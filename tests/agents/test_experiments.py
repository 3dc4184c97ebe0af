"""A researcher's environments and cells, through whole runs."""

import json
import shutil
from pathlib import Path

import equinox as eqx
import jax
import mock_environments as mocks
import numpy as np
import pytest
import user_code_samples as samples
from gymnasium import spaces
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from support import HERE, arrays_of

import neurotape
from neurotape import TrainingError, UserError
from neurotape.agents.statistics import RunningStatistics
from neurotape.runs import checkpoint, slices

SMALL = {"units": 8, "head_units": 8, "embedding": 16, "environments": 16, "window": 8}
SMALL |= {"minibatches": 2, "optimizer": "adam", "learning_rate": 0.02}
CHUNK = 10 * 16 * 8
FLAGS = [f"--{name.replace('_', '-')}={value}" for name, value in SMALL.items()]


def train(task, model="rl-lstm", steps=4 * CHUNK, **settings):
    return neurotape.train(model, task, steps=steps, **SMALL | HERE | settings)


@pytest.fixture(scope="module")
def corridor(tmp_path_factory):
    return train(samples.Corridor(3), out=tmp_path_factory.mktemp("corridor"))


def test_an_object_trains_alike_in_workers_and_is_asked_for_again(corridor):
    run = train(lambda: samples.Corridor(3), trials=2, workers=2)
    assert run.score > 2.9 and arrays_of(run, 0) == arrays_of(corridor, 0)
    with pytest.raises(UserError, match="needs your env <lambda>"):
        neurotape.load(run.path).evaluate()
    assert "needs your env" in neurotape.write_report(run.path).read_text()
    for other in (
        {"env": samples.Corridor(4)},
        {"env": lambda: samples.Doubled(samples.Corridor())},
    ):
        with pytest.raises(UserError, match=r"does not play as|have changed"):
            neurotape.resume(run.path, steps=10**6, **other)
    assert neurotape.load(run.path, env=samples.Corridor).evaluate()["score"] == run.score


def test_a_spare_core_changes_no_result(corridor):
    run = train(lambda: samples.Corridor(3), workers=2)
    assert run.spec.settings["overlap"] and arrays_of(run, 0) == arrays_of(corridor, 0)


def test_scores_have_a_standard_error_and_a_random_return(corridor):
    longer = corridor.evaluate(samples.Corridor(12), episodes=256)
    assert longer["score"] > 11 and longer["random"] == pytest.approx(6, abs=0.7)
    assert 0 <= longer["standard_error"] < 0.1
    untrained = train(samples.Corridor(12), steps=1, learning_rate=1e-9).summary()
    assert untrained["standard_error"] == pytest.approx((12 / 4 / 256) ** 0.5, rel=0.2)
    with pytest.raises(UserError, match="other spaces"):
        corridor.evaluate(samples.Corridor(width=2))


def test_a_report_plays_an_episode(corridor):
    page = neurotape.write_report(corridor, out="page.html").read_text()
    assert "data:image/gif" in page and "in 3 steps" in page and "approximate KL" in page


def test_arguments_and_wrappers_from_the_command_line(command):
    options = ["--env-kwargs", '{"length": 2}', *["--wrapper", "user_code_samples:Doubled"] * 2]
    options += [f"--steps={4 * CHUNK}", "--workers=0", "--out=run", "--json"]
    status, out, errors = command("train", "rl-gru", "user_code_samples:Corridor", *FLAGS, *options)
    assert status == 0 and json.loads(out)["score"] > 7.7
    assert "compiling" in errors and ", return " in errors
    longer = command("eval", "run", "--env-kwargs", '{"length": 4}', "--json")[1]
    assert 15 < json.loads(longer)["score"] <= 16
    assert command("eval", "run", "gym:CartPole-v1")[0] == 2
    assert "JSON object" in command("eval", "run", "--env-kwargs", "{length: 4}")[2]


def test_a_jax_environment_and_a_stock_cell_learn_and_resume_bit_for_bit(monkeypatch):
    monkeypatch.setattr(slices, "SLICE_SECONDS", 0)
    settings = {
        "model": "rl-cell",
        "cell": eqx.nn.GRUCell,
        "cooldown": 0.0,
        "lengthening": 0.0,
        "barrier": 0.0,
    }
    whole, part = (train(samples.Pressure, steps=n * CHUNK, **settings) for n in (5, 2))
    assert whole.score > 2.7 and whole.summary()["random"] == pytest.approx(1.5, abs=0.4)
    with pytest.raises(UserError, match="trained with the cell"):
        neurotape.load(part.path, cell=eqx.nn.LSTMCell).player()
    early = jax.tree.leaves(part.agent.policy.core)
    extended = neurotape.resume(part.path, steps=5 * CHUNK, **HERE)
    assert arrays_of(extended, 0) == arrays_of(whole, 0) and extended.score == whole.score
    assert all(
        np.any(a != b) for a, b in zip(early, jax.tree.leaves(whole.agent.policy.core), strict=True)
    )
    assert [row["step"] // CHUNK for row in extended.folder.trial(0).metrics()] == [1, 2, 3, 4, 5]


def test_a_fault_in_a_jax_environment_stops_training():
    with pytest.raises(TrainingError, match="not finite"):
        train(samples.Pressure(length=6, fault=np.nan))


def test_a_run_that_cannot_be_extended_is_left_whole(corridor):
    for path, steps, message in [
        (corridor, 1, "the new total"),
        (corridor.path, 10**6, "needs your env"),
        (corridor.export("exported"), 10**6, "train --init"),
    ]:
        with pytest.raises(UserError, match=message):
            neurotape.resume(path, steps=steps, **HERE)
    assert neurotape.load(corridor.path).score == neurotape.load("exported").score == corridor.score


def test_an_interrupted_run_can_be_scored_and_cut_short(monkeypatch):
    def interrupt(row):
        raise KeyboardInterrupt

    monkeypatch.setattr(slices, "SLICE_SECONDS", 0)
    with pytest.raises(KeyboardInterrupt):
        train(samples.Corridor, out="run", callback=interrupt, wrapper=samples.Doubled)
    scores = neurotape.load("run").evaluate()
    assert scores["unfinished"] == 1 and scores["trials"][0]["steps"] == CHUNK
    assert neurotape.resume("run", steps=CHUNK, **HERE).score == scores["score"]
    assert "user_code_samples:Doubled" in train(samples.Corridor, init="run").summary()["on"]
    record = Path("run/run.json")
    record.write_text(record.read_text().replace("user_code_samples:Doubled", "os:remove"))
    with pytest.raises(UserError, match="needs your os:remove"):
        train(samples.Corridor, init="run")


def test_a_new_run_starts_from_another_and_reads_as_it_did(corridor):
    wide = {"env_kwargs": {"length": 9}, "environments": 16, "window": 8, **HERE}
    run = neurotape.train("rl-lstm", samples.Corridor, init=corridor.path, steps=1, **wide)
    assert run.score > 8.5 and run.spec.settings["units"] == 8
    with pytest.raises(UserError, match=r"do not fit .* units 8"):
        neurotape.train("rl-lstm", samples.Corridor, init=corridor, units=9, out="never", **wide)
    assert not Path("never").exists()


def test_the_best_checkpoint_is_kept_and_every_row_is_passed_on(corridor, monkeypatch):
    from neurotape.agents.learner import AgentLearner

    scores, rows = iter([1.0, 3.0, 2.0, 0.0]), []
    monkeypatch.setattr(AgentLearner, "validate", lambda *_: (next(scores), 0))
    monkeypatch.setattr(slices, "SLICE_SECONDS", 0)
    run = train(samples.Corridor, eval_every=CHUNK, callback=rows.append, tensorboard=True)
    assert rows == [{"seed": 0} | row for row in run.folder.trial(0).metrics()]
    assert [row["validation"] for row in rows] == [1, 3, 2, 0]
    assert rows[0]["episode_length"] == 3 and {"kl", "clip_fraction"} <= rows[0].keys()
    assert rows[-1]["explained_variance"] > 0.5 and len(list(run.path.rglob("events.*"))) == 1
    best = neurotape.load(run.path, best=True)
    assert json.loads(checkpoint.metadata(best.weights(0))["progress"])["step"] == 2 * CHUNK
    assert best.summary()["trials"][0]["steps"] == 2 * CHUNK


def test_periodic_evaluation_changes_no_bit_of_training(corridor):
    run = train(samples.Corridor, eval_every=CHUNK)
    assert arrays_of(run, 0) == arrays_of(corridor, 0)
    assert run.folder.trial(0).metrics()[-1]["validation"] > 2.9


@pytest.mark.parametrize("name", ["checkpoint.safetensors", "result.json"])
def test_a_file_from_another_run_is_refused(corridor, name):
    other = corridor.export("other").path
    record = json.loads((other / "run.json").read_text()) | {"id": "another"}
    (other / "run.json").write_text(json.dumps(record))
    shutil.copy(corridor.path / "trials/seed-0" / name, other / "trials/seed-0")
    trial = neurotape.load(other).folder.trial(0)
    with pytest.raises(UserError, match="another run or seed"):
        trial.result() if name == "result.json" else trial.checkpoint()


class Late(mocks.Guess):
    """Its reading stays at 0 until play has gone on for longer than the survey's episodes."""

    steps = 0

    def __init__(self, middle, size, placeholder):
        super().__init__(spaces.Box(-np.inf, np.inf, (1,), float))
        self.show = lambda x: np.array([(middle + size * x) * self._shown(placeholder)])

    def _shown(self, placeholder):
        Late.steps += 1
        return Late.steps > 3100 if placeholder is None else self.np_random.random() > placeholder


@pytest.mark.parametrize(
    ("middle", "size", "placeholder", "least"),
    [(0, 1e-4, None, 3.6), (101_325, 50, None, 3.6), (293, 1, 0.5, 2.7), (293, 1, 0.3, 3.05)],
)
def test_a_reading_that_random_play_misjudges_is_learned(middle, size, placeholder, least):
    Late.steps = 0
    task = mocks.task(Late, middle=middle, size=size, placeholder=placeholder)
    assert train(task, steps=8 * CHUNK).score > least  # chance is 2


@given(arrays(np.float32, (3, 20, 2), elements=st.sampled_from([0, 12.25, 12.25 + 2**-11, -3])))
def test_running_statistics_are_those_of_the_values_that_moved(batches):
    statistics = RunningStatistics.empty(2)
    for batch in batches:
        statistics = jax.jit(RunningStatistics.updated)(statistics, batch)
    moved = np.ma.masked_equal(batches.reshape(-1, 2).astype(float), 0)
    np.testing.assert_allclose(statistics.mean, moved.mean(axis=0).filled(0), atol=1e-5)
    spread = np.sqrt(statistics.variance)
    np.testing.assert_allclose(spread, moved.std(axis=0).filled(0), rtol=1e-2, atol=3e-6)
