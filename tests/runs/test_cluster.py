"""Runs on a real Dask scheduler on this machine, and what is said when it fails."""

import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
from support import HERE, arrays_of

import neurotape
from neurotape import TrainingError
from neurotape.runs import cluster_worker
from neurotape.runs.execution import resumable
from neurotape.runs.workers import open_workers

# Its instances take turns with one simulator, so two trials in one process would mix their steps.
SIMULATOR = """
import os, time, gymnasium, numpy as np
position = [0.0]
class Track(gymnasium.Env):
    observation_space = gymnasium.spaces.Box(-9, 9, (1,))
    action_space = gymnasium.spaces.Discrete(2)
    def __init__(self):
        os.write(os.open(LOG, os.O_WRONLY | os.O_APPEND | os.O_CREAT), b"+")
    def close(self):
        os.write(os.open(LOG, os.O_WRONLY | os.O_APPEND), b"-")
    def reset(self, *, seed=None, options=None):
        self.at = 0.0
        return np.float32([0]), {}
    def step(self, action):
        position[0] = self.at + 2 * int(action) - 1
        time.sleep(1e-4)
        self.at = position[0]
        return np.float32([self.at]), self.at, False, False, {}
gymnasium.register("Track-v0", Track, max_episode_steps=4)
"""
TINY = {"units": 4, "head_units": 4, "embedding": 4, "environments": 2, "window": 4, "steps": 400}


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def without_neurotape():
    Path("bare").mkdir(exist_ok=True)
    Path("bare/neurotape.py").write_text("raise ModuleNotFoundError('No module named neurotape')")
    return os.environ | {"PYTHONPATH": str(Path("bare").resolve())}


@contextmanager
def dask(program, *arguments, env=None):
    line = [sys.executable, "-m", f"distributed.cli.dask_{program}", *arguments]
    line += ["--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]
    with subprocess.Popen(line, env=env, stderr=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.fixture
def scheduler():
    """Its address and its process. It cannot import neurotape."""
    file = Path("scheduler.json")
    with dask("scheduler", "--port=0", f"--scheduler-file={file}", env=without_neurotape()) as own:
        wait_for(lambda: file.exists() and file.read_text().endswith("}"))
        yield json.loads(file.read_text())["address"], own


def test_a_threaded_worker_gives_a_local_runs_results_and_closes_its_environments(scheduler):
    log = Path("log").resolve()
    Path("cluster_track.py").write_text(f"LOG = {str(log)!r}{SIMULATOR}")
    arguments, address = ("rl-lstm", "gym:cluster_track:Track-v0"), scheduler[0]
    local = neurotape.train(*arguments, trials=2, optimizer="adam", **TINY, **HERE)
    with dask("worker", address, "--nthreads=2", env=os.environ | {"JAX_ENABLE_X64": "1"}):
        with open_workers(1, cluster=address) as workers:
            wait_for(lambda: workers.slots() == 2)
        remote = neurotape.train(
            *arguments, trials=2, optimizer="adam", cluster=address, quiet=True, **TINY
        )
        wait_for(lambda: log.read_text().count("+") == log.read_text().count("-"))
    for seed in (0, 1):
        assert arrays_of(remote, seed) == arrays_of(local, seed)
        assert (
            remote.folder.trial(seed).result()["score"]
            == local.folder.trial(seed).result()["score"]
        )


@contextmanager
def failing(address, cause):
    expected = pytest.raises(
        TrainingError, match=f"^[^\n]*{cause}[^\n]*neurotape resume run[^\n]*$"
    )
    with expected, resumable(Path("run")), open_workers(1, cluster=address) as workers:
        yield workers.executor.submit


def test_each_failure_is_one_line_that_says_how_to_resume(scheduler, monkeypatch, capfd):
    address, process = scheduler
    with (
        dask("worker", address, "--no-nanny", env=without_neurotape()),
        failing(address, "a worker lacks this version of neurotape") as submit,
    ):
        submit(abs, 1).result()
    with dask("worker", address, "--no-nanny"):
        with failing(address, "killed 3 times") as submit:
            submit(os._exit, 1).result()
        older = cluster_worker.versions() | {"jax": "0.1"}
        monkeypatch.setattr(cluster_worker, "versions", lambda: older)
        with failing(address, "a worker has jax .*, and this machine 0.1") as submit:
            submit(abs, 1).result()
    with failing(address, "lost the Dask scheduler") as submit:
        waiting = submit(abs, 1)
        process.terminate()
        waiting.result()
    assert "Traceback" not in capfd.readouterr().err
