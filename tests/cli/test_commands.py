import io
import json
import select
import subprocess
import sys
from pathlib import Path

import pytest
from support import ROOT

REVERSE = ROOT / "results" / "induce-reverse"


@pytest.mark.parametrize("arguments", [[], ["train", "nvm"], ["induce"], ["run"]])
def test_help_does_not_import_jax(arguments):
    line = [sys.executable, "-X", "importtime", "-m", "neurotape", *arguments, "--help"]
    done = subprocess.run(line, capture_output=True, text=True, check=True)
    assert "Usage" in done.stdout and "jax" not in done.stderr


def test_training_imports_neither_the_command_line_nor_an_extra():
    code = "import sys, neurotape; neurotape.train; print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert not {"cyclopts", "distributed", "tensorboardX", "matplotlib"} & set(done.stdout.split())


def test_json_config_and_flags(command):
    Path("config.toml").write_text(
        "epochs = 500\ntrials = 2\nlearning-rate = 0.003\npatience = 0\nseed = 5"
    )
    status, out, errors = command(
        "train", "nvm", "swap", "--config=config.toml", "--epochs=20", "--workers=0", "--json"
    )
    result = json.loads(out)
    assert (status, result["metric"]) == (0, "success")
    assert [(trial["seed"], trial["steps"]) for trial in result["trials"]] == [(5, 20), (6, 20)]
    assert result["score"] == pytest.approx(sum(trial["score"] for trial in result["trials"]) / 2)
    assert "72 different examples" in errors
    assert json.loads(command("eval", result["run"], "--json")[1]) == result
    assert "held-out" in command("resume", result["run"])[1]


def test_run_prints_a_line_for_each_line_and_names_a_bad_one(command, monkeypatch):
    assert command("run", REVERSE, 1, 2, 3)[:2] == (0, "3 2 1\n")
    lines = io.TextIOWrapper(io.BytesIO(b"\xef\xbb\xbf1 2\r\n\n345\r1 x\n\xe9\n2\n"))
    monkeypatch.setattr(sys, "stdin", lines)
    status, out, errors = command("run", REVERSE)
    assert (status, out) == (2, "2 1\n\n345\nx 1\n")
    assert "line 5: not UTF-8" in errors


def test_run_answers_each_line_of_an_open_pipe_without_jax():
    line = [sys.executable, "-X", "importtime", "-m", "neurotape", "run", REVERSE]
    with Path("imports").open("w") as imports:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": imports}
        with subprocess.Popen(line, text=True, **pipes) as process:
            for asked, answer in (("1 2", "2 1\n"), ("3 4 5", "5 4 3\n")):
                print(asked, file=process.stdin, flush=True)
                assert select.select([process.stdout], [], [], 60)[0]
                assert process.stdout.readline() == answer
    assert process.returncode == 0 and "jaxlib" not in Path("imports").read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("train nvm revers", "did you mean 'reverse'"),
        ("train nvm missing.csv", "cannot read missing.csv"),
        ("train nvm reverse --trials 0", "trials cannot be 0"),
        ("train nvm reverse --epochs many", "--epochs"),
        ("train nvm reverse --preset best", "unknown preset"),
        ("train rnn reverse", "rnn"),
        ("induce add --symbols 5", "binary"),
        ("induce copy --time-limit 0", "time_limit cannot be"),
        ("induce copy --split words", "for a file"),
        ("induce copy --method reward --symbols 100", "--method reward needs"),
        ("run nowhere 1", "not a run folder"),
        ("reproduce theses", "did you mean 'thesis'"),
        ("report", "give a run folder"),
    ],
)
def test_a_mistake_exits_2_with_one_line(command, arguments, message):
    status, out, errors = command(*arguments.split())
    assert (status, out, errors.count("\n")) == (2, "", 1)
    assert message in errors
    assert not Path("runs").exists()


def test_a_missing_extra_gives_the_install_command(command, monkeypatch):
    monkeypatch.setitem(sys.modules, "tensorboardX", None)
    status, _, errors = command("train", "nvm", "swap", "--tensorboard")
    assert status == 2 and 'pip install ".[tensorboard]"' in errors


def test_list(command):
    contents = json.loads(command("list", "--json")[1])
    assert "thesis" in contents["studies"] and "sort" in contents["induce"]
    assert "running-max" in command("list")[1]
