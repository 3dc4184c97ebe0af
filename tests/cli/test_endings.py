"""However a command ends, its exit status is true, and it says at most one line about it."""

import errno
import os
import signal
import subprocess
import sys
from pathlib import Path

import jax.numpy as jnp
import numpy as np
import pytest
from support import COMMAND, ROOT

import neurotape
from neurotape.runs.folder import TrialFolder

TRAIN = ["train", "nvm", "swap", "--epochs=20", "--workers=0", "--out=run", "--quiet"]


def status_when_unread(*arguments, **options):
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "wb") as pipe:
        line = [*COMMAND, *arguments]
        return subprocess.run(line, stdout=pipe, stderr=pipe, timeout=100, **options).returncode


def test_a_closed_pipe_changes_neither_the_work_nor_its_status():
    assert status_when_unread("induce", "copy", "--out=run") == 0
    assert neurotape.load("run").solved
    assert status_when_unread("resume", ROOT / "tests" / "nowhere") == 2
    assert status_when_unread("list") == 0
    assert status_when_unread("run", "run", input=b"1 2\n" * 10_000) == 141


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("module", ["cyclopts", "jaxlib"])
def test_a_signal_during_start_up_gives_one_line(module, sent):
    code = f"""
import os, signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)
def at_import(event, details):
    if event == "import" and details[0] == {module!r}:
        os.kill(os.getpid(), {int(sent)})
sys.addaudithook(at_import)
from neurotape.cli.main import main
main({TRAIN})
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (128 + sent, "neurotape: interrupted\n")


def test_a_worker_outlives_a_ctrl_c_during_its_start_up():
    code = """
import multiprocessing, os, signal
from neurotape.runs.processes import Processes
signal.signal(signal.SIGINT, signal.default_int_handler)
job = Processes().submit(abs, -1)
os.kill(multiprocessing.active_children()[0].pid, signal.SIGINT)
assert job.result() == 1
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


def fill_the_disk():
    raise OSError(errno.ENOSPC, "No space left on device", "run/a-file")


@pytest.mark.parametrize(
    ("fail", "expected", "message"),
    [
        (lambda: np.ones(2**58, np.uint8), 1, "out of memory"),
        (lambda: jnp.ones((2**25, 2**25)).block_until_ready(), 1, "out of memory"),
        (fill_the_disk, 1, "cannot write run/a-file: No space left"),
        (lambda: signal.raise_signal(signal.SIGTERM), 143, "interrupted"),
    ],
)
def test_a_run_cut_short_says_why_and_how_to_resume(command, monkeypatch, fail, expected, message):
    monkeypatch.setattr(TrialFolder, "checkpoint", lambda trial: fail())
    status, _, errors = command(*TRAIN)
    assert (status, errors.count("\n")) == (expected, 1)
    assert message in errors and "neurotape resume run" in errors


@pytest.mark.parametrize("line", ["out = 5", "out = [1]", "cluster = 5", "quiet = 'no'"])
@pytest.mark.parametrize("start", ["train nvm swap", "induce copy"])
def test_an_option_of_the_wrong_type_is_named(command, start, line):
    Path("config.toml").write_text(line)
    status, _, errors = command(*start.split(), "--config=config.toml")
    assert (status, errors.count("\n")) == (2, 1) and f"{line.split()[0]} cannot be" in errors
