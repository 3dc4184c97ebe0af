"""Trials, workers, interruptions and failures, on real training."""

import json
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from support import COMMAND, HERE, arrays_of

import neurotape
from neurotape.api import build_learner
from neurotape.runs import slices
from neurotape.runs.files import exclusive

LONG = {"epochs": 12_000, "patience": 0, "hidden": 16}
SEEDS = (0, 1)


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    out = tmp_path_factory.mktemp("undisturbed")
    return neurotape.train("nvm", "swap", out=out, trials=2, workers=2, quiet=True, **LONG)


def assert_same(run, reference, seeds=SEEDS):
    def timeless(rows):
        return [{name: v for name, v in row.items() if name != "seconds"} for row in rows]

    for seed in seeds:
        assert arrays_of(run, seed) == arrays_of(reference, seed)
        ours, theirs = run.folder.trial(seed), reference.folder.trial(seed)
        assert timeless([*ours.metrics(), ours.result()]) == timeless(
            [*theirs.metrics(), theirs.result()]
        )


def start(*arguments):
    flags = [f"--{name}={value}" for name, value in LONG.items()]
    line = [*COMMAND, "train", "nvm", "swap", "--trials=2", "--out=run", *flags, *arguments]
    return subprocess.Popen(line, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def first_checkpoint():
    return list(Path("run/trials").glob("*/checkpoint.safetensors"))


@pytest.mark.parametrize("workers", [0, 2])
def test_a_trial_depends_on_its_seed_alone(undisturbed, workers):
    alone = neurotape.train("nvm", "swap", seed=1, workers=workers, quiet=True, **LONG)
    assert_same(alone, undisturbed, seeds=[1])
    assert arrays_of(undisturbed, 0) != arrays_of(undisturbed, 1)


@pytest.mark.parametrize("sent", [signal.SIGKILL, signal.SIGINT])
def test_an_interrupted_run_resumes_bit_for_bit_after_a_move(undisturbed, sent):
    # A shell's background job ignores SIGINT, and would pass that on.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with start("--workers=1") as process:
        wait_for(first_checkpoint)
        process.send_signal(sent)
        errors = process.communicate()[1]
    if sent == signal.SIGINT:
        assert process.returncode == 130
        assert "neurotape resume run" in errors and "Traceback" not in errors
    moved = Path("run").rename("moved")
    assert len(neurotape.load(moved).folder.results()) < 2
    assert_same(neurotape.resume(moved, quiet=True), undisturbed)


def test_a_cluster_gives_the_same_results_though_a_worker_is_killed(undisturbed):
    from distributed import LocalCluster

    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with LocalCluster(n_workers=0, **options) as cluster:
        address = cluster.scheduler_address
        line = [sys.executable, "-m", "distributed.cli.dask_worker", address, "--host=127.0.0.1"]
        line += ["--nthreads=1", "--no-nanny", "--no-dashboard"]
        Path("elsewhere").mkdir()
        workers = [
            subprocess.Popen([*line, f"--name=w{n}"], cwd="elsewhere", stderr=subprocess.DEVNULL)
            for n in range(2)
        ]

        def busy():
            return {w.name for w in list(cluster.scheduler.workers.values()) if w.processing}

        try:
            wait_for(lambda: len(cluster.scheduler.workers) == 2)
            with start(f"--cluster={address}") as process:
                wait_for(lambda: "w0" in busy())
                workers[0].kill()
                errors = process.communicate(timeout=200)[1]
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()
    assert process.returncode == 0, errors
    assert_same(neurotape.load("run"), undisturbed)


def test_batched_trials_as_on_a_gpu_match_lone_ones():
    run = neurotape.train("nvm", "swap", trials=2, epochs=20, **HERE)
    trials = [slices.Trial(seed, None) for seed in SEEDS]
    for _ in range(20):
        outcomes = slices.train_slice(build_learner, run.spec, trials)
        trials = [slices.Trial(outcome.seed, outcome.checkpoint) for outcome in outcomes]
        if all(outcome.result for outcome in outcomes):
            break
    for seed, data, _ in trials:
        batched = slices.restore(run.learner, data)[0].training.controller
        lone = run.state(seed).training.controller
        np.testing.assert_allclose(batched.readout_weight, lone.readout_weight, atol=1e-4)


def test_a_non_finite_loss_stops_with_the_last_good_checkpoint(command):
    wild = {"preset": "paper", "activation": "relu", "learning_rate": 1e30}
    with pytest.raises(neurotape.TrainingError, match=r"seed 0: .*finite.*last good checkpoint"):
        neurotape.train("nvm", "reverse", out="run", reward="partial", episodes=64, **wild, **HERE)
    run = neurotape.load("run")
    assert np.isfinite(run.state(0).training.controller.input_weight).all()
    assert "failure" in run.summary()["trials"][0]
    assert "diverged" in neurotape.write_report(run).read_text()
    assert json.loads(command("eval", "run", "--json")[1])["diverged"] == [0]
    assert "diverged" in command("eval", "run")[1]
    _, out, errors = command("run", "run", 1, 2, 3, 1, "--json")
    assert json.loads(out)["diverged"] == [0] and "diverged" in errors


def test_a_run_is_neither_overwritten_nor_trained_twice_at_once(undisturbed):
    before = arrays_of(undisturbed, 0)
    with pytest.raises(neurotape.UserError, match="already exists"):
        neurotape.train("nvm", "swap", out=undisturbed.path)
    with exclusive(undisturbed.path), pytest.raises(neurotape.UserError, match="another process"):
        neurotape.resume(undisturbed.path)
    assert arrays_of(undisturbed, 0) == before


def test_tensorboard_logs():
    run = neurotape.train("nvm", "swap", epochs=20, tensorboard=True, **HERE)
    assert any(b"train_sampled" in log.read_bytes() for log in run.path.rglob("events.out.*"))
