import json
import shutil
from pathlib import Path

import pytest
from support import HERE, ROOT

import neurotape
from neurotape import UserError
from neurotape.runs.formats import decode_settings
from neurotape.studies.plan import builtin_studies, plan_runs, read_study
from neurotape.studies.study import Study


def test_a_study_trains_its_grid_resumes_and_reports_from_its_results_alone(command):
    study = ROOT / "examples" / "study.toml"
    status, out, _ = command("reproduce", study, "--workers=0", "--json")
    runs = json.loads(out)["runs"]
    assert status == 0
    assert [(run["name"], len(run["trials"])) for run in runs] == [
        ("entropy=0.0", 3),
        ("entropy=0.1", 3),
    ]
    shutil.rmtree(next(Path("runs/study").glob("02-*/trials/seed-1")))
    again = neurotape.reproduce(study, **HERE).results().runs
    assert again[0].trials == runs[0]["trials"]
    assert again[1].values("train_sampled") == [
        trial["train_sampled"] for trial in runs[1]["trials"]
    ]
    with pytest.raises(UserError, match="already holds"):
        neurotape.reproduce(study, trials=2)
    Path("kept").mkdir()
    shutil.copy("runs/study/results.json", "kept")
    assert "entropy=0.1 (mean of 3)" in neurotape.write_report("kept").read_text()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("trails = 3", "unknown field `trails`"),
        ("[[grid]]\nhidden = [8, 16]", "no task"),
        ('[[grid]]\ntask = "swap"\nhiden = [8]', "did you mean 'hidden'"),
        ('[[grid]]\ntask = "swap"\nhidden = []', "empty list"),
        ('[[grid]]\ntask = "swap"\n[[grid]]\ntask = "swap"', "another run has this name"),
        ("title = ", "cannot read"),
    ],
)
def test_a_mistake_is_named_before_anything_is_written(text, message):
    Path("study.toml").write_text(text)
    with pytest.raises(UserError, match=message):
        neurotape.reproduce("study.toml")
    assert not Path("runs").exists()


@pytest.mark.parametrize("name", builtin_studies())
def test_the_kept_results_are_of_the_built_in_studies_as_they_stand(name):
    path, definition = read_study(name)
    kept = {run.name: run for run in Study(ROOT / "results" / name).results().runs}
    for cell, spec in plan_runs(definition, {}, path):
        stored = kept[cell.name].settings
        assert decode_settings(path, 1, spec.model, spec.task, stored) == spec.settings
        assert tuple(kept[cell.name].values("seed")) == spec.seeds
