"""Only the command that holds a run writes to it."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support import HERE

import neurotape
from neurotape import TrainingError, UserError
from neurotape.runs.execution import Execution
from neurotape.runs.files import exclusive
from neurotape.runs.folder import RunFolder, TrialFolder
from neurotape.runs.spec import Spec
from neurotape.runs.training import train_runs
from neurotape.studies.study import Study

OTHER = Spec("toy", "other", "default", (0,), {})


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def replace(path):
    shutil.rmtree(path)
    RunFolder.create(OTHER, path)


def before_the_first_save(monkeypatch, disturb):
    save, left = TrialFolder.save, {}

    def late(*arguments):
        monkeypatch.setattr(TrialFolder, "save", save)
        disturb()
        left.update(contents("."))
        save(*arguments)

    monkeypatch.setattr(TrialFolder, "save", late)
    return left


def replace_from_another_thread(path):
    with ThreadPoolExecutor() as pool:
        pool.submit(replace, path).result()


@pytest.mark.parametrize(
    "disturb", [replace_from_another_thread, shutil.rmtree, lambda path: Path(path).rename("moved")]
)
@pytest.mark.parametrize(
    "work",
    [
        lambda: neurotape.train("nvm", "swap", epochs=20, out="run", **HERE),
        lambda: neurotape.induce("copy", out="run", **HERE),
    ],
)
def test_a_command_whose_folder_has_gone_stops_and_writes_nothing(monkeypatch, work, disturb):
    left = before_the_first_save(monkeypatch, lambda: disturb("run"))
    with pytest.raises(TrainingError, match="moved, deleted or replaced"):
        work()
    assert contents(".") == left


def test_a_run_replaced_before_it_is_held_is_not_trained():
    opened = RunFolder.create(Spec("toy", "first", "default", (0,), {}), "run")
    replace("run")
    with pytest.raises(TrainingError, match="replaced"):
        train_runs([opened], None, Execution(**HERE), "", opened.path, False)


def test_a_kill_while_a_run_is_made_leaves_its_folder_free():
    RunFolder.create(Spec("toy", "first", "default", (0,), {}, "[1]"), "run")
    Path("run/run.json").unlink()
    Path("run/.lock").touch()
    assert RunFolder.create(OTHER, "run").spec == OTHER


def test_a_study_killed_while_making_its_runs_resumes_but_not_into_a_held_run(monkeypatch):
    Path("study.toml").write_text(
        'trials = 1\n[settings]\ntask = "swap"\nepochs = 20\n'
        '[[grid]]\nname = "a"\n[[grid]]\nname = "b"\nseed = 1'
    )
    start = RunFolder.start

    def only_the_first(files, path):
        if not path.name.startswith("01"):
            raise KeyboardInterrupt
        return start(files, path)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt, match="resume study"):
        patch.setattr(RunFolder, "start", only_the_first)
        neurotape.reproduce("study.toml", out="study", **HERE)
    Path("study.toml").unlink()
    study = Study(Path("study"))
    with exclusive(Path("study/01-a")), pytest.raises(UserError, match="another process"):
        study.finish(Execution(**HERE))
    study.finish(Execution(**HERE))
    assert [run.values("seed") for run in study.results().runs] == [[0], [1]]
