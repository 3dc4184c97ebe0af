import json
from pathlib import Path

import numpy as np
import pytest

from neurotape import UserError
from neurotape.runs import checkpoint
from neurotape.runs.files import write_atomically
from neurotape.runs.folder import RunFolder
from neurotape.runs.spec import Spec

SPEC = Spec("toy", "../my file.csv", "default", (3,), {"epochs": 2}, '{"é": 1}')


def test_default_folders_stay_under_runs_and_never_collide():
    first, second = RunFolder.create(SPEC, None), RunFolder.create(SPEC, None)
    assert (str(first.path), str(second.path)) == ("runs/toy-my-file-csv", "runs/toy-my-file-csv-2")
    assert second.spec == SPEC


def test_steps_redone_after_a_kill_replace_their_metrics():
    trial = RunFolder.create(SPEC, "run").trial(3)
    trial.save(None, [{"step": 1}, {"step": 2}, {"step": 3}], None)
    trial.save(None, [{"step": 2, "again": True}], None)
    assert trial.metrics() == [{"step": 1}, {"step": 2, "again": True}]


@pytest.mark.parametrize(
    ("text", "message"), [(json.dumps({"format": 99}), "upgrade"), ("{", "damaged")]
)
def test_an_unreadable_run_says_why(text, message):
    (RunFolder.create(SPEC, "run").path / "run.json").write_text(text)
    with pytest.raises(UserError, match=message):
        _ = RunFolder("run").spec


def test_checkpoints_round_trip_and_damage_is_named():
    state = {"weights": np.arange(6.0).reshape(2, 3).T, "step": np.int32(4)}
    data = checkpoint.dump(state, {"symbols": "a b"})
    np.testing.assert_array_equal(checkpoint.load(data, state)["weights"], state["weights"])
    assert checkpoint.metadata(data) == {"symbols": "a b"}
    with pytest.raises(UserError, match="damaged"):
        checkpoint.load(data[:-3], state)


def test_no_byte_of_a_checkpoint_can_change_its_contents_unnoticed():
    state = {"weights": np.arange(1.0, 4.0, dtype=np.float32), "step": np.int32(4)}
    data = checkpoint.dump(state, {"progress": "12"})
    name = range(data.index(b"crc32"), data.index(b"crc32") + 5)  # then it passes for format 1
    for place in set(range(len(data))) - set(name):
        with pytest.raises(UserError, match="damaged"):
            checkpoint.load(data[:place] + bytes([data[place] ^ 1]) + data[place + 1 :], state)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("task.json", ""),
        ("trials/seed-3/result.json", '{"seed": 3}'),
        ("trials/seed-3/metrics.jsonl", "{}"),
        ("trials/seed-3/checkpoint.safetensors", ""),
    ],
)
def test_a_damaged_file_is_named(name, text):
    write_atomically(RunFolder.create(SPEC, "run").path / name, text)
    run = RunFolder("run")
    with pytest.raises(UserError, match=f"{name} is damaged"):
        run.results(), run.trial(3).metrics(), run.trial(3).checkpoint()


@pytest.mark.parametrize(("version", "message"), [(2, "upgrade"), ("1", "damaged"), (0, "damaged")])
def test_a_study_of_another_format_is_refused(command, version, message):
    write_atomically(Path("study/study.json"), json.dumps({"format": version}))
    for name in ("resume", "report"):
        status, _, errors = command(name, "study")
        assert status == 2 and message in errors
