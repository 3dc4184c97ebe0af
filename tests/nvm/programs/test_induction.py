import json
import random
import shutil
from pathlib import Path

import pytest
from support import HERE

import neurotape
from neurotape import UserError

PATIENT = {"time_limit": 600}  # results depend on the seed, and not on the machine's speed


@pytest.fixture(scope="module")
def dedupe(tmp_path_factory):
    return neurotape.induce(
        "dedupe", out=tmp_path_factory.mktemp("run"), method="reward", **PATIENT, **HERE
    )


def test_a_short_program_is_right_at_length_1000_on_both_engines(dedupe):
    (trial,) = dedupe.summary()["trials"]
    assert trial["solved"] and trial["score"] == 1 and trial["rules"] <= 6
    assert (trial["method"], trial["verdict"]) == ("reward", "confirmed")
    assert "regular inputs up to length 1,000" in [check["on"] for check in trial["checks"]]
    for engine in ("symbolic", "neural"):
        assert dedupe([3, 3, 3, 1, 2] * 200, engine=engine) == [3, 1, 2] * 200
    assert dedupe([]) == []
    assert dedupe.evaluate(length=30, engine="neural")["score"] == 1
    assert dedupe.evaluate([("1 1 2", "1 2"), ("3 3", "3 3")])["score"] == 0.5


def test_an_interrupted_search_on_two_cores_finds_the_same_program(dedupe):
    trial = shutil.copytree(dedupe.path, Path("run")) / "trials" / "seed-0"
    first_attempt = (trial / "metrics.jsonl").read_text().splitlines()[0]
    assert json.loads(first_attempt)["verdict"] != "fits"
    for path in trial.iterdir():
        path.unlink()
    (trial / "metrics.jsonl").write_text(first_attempt + "\n")
    assert neurotape.resume("run", workers=2, quiet=True).listing == dedupe.listing


def test_two_arguments_are_added():
    run = neurotape.induce("add", **PATIENT, **HERE)
    assert run("1" * 500 + "+1") == ["0"] * 500 + ["1"]
    with pytest.raises(UserError, match="not an input of add"):
        run("1+1+1")


def test_examples_with_no_rule_exit_1_and_give_no_answers(command):
    rng = random.Random(0)
    inputs = {" ".join(rng.choices("123456789", k=rng.randint(1, 10))) for _ in range(200)}
    rows = [f"{items},{rng.choice(items.split())}" for items in sorted(inputs)]
    Path("noise.csv").write_text("\n".join(["input,output", *rows]))
    status, out, _ = command("induce", "noise.csv", "--method=slices", "--workers=0", "--out=run")
    assert status == 1 and "No program fits" in out and "should give" in out
    assert neurotape.load("run").verdict == "none"
    assert "passed its checks" in command("run", "run", "1")[2]
    assert command("report", "run")[0] == 0
    assert "No program fits" in Path("run/report.html").read_text()


def test_no_method_passes_off_a_program_for_a_few_random_outputs():
    rng = random.Random(1)
    pairs = [(rng.choices(range(10), k=rng.randint(3, 8)), [rng.randrange(10)]) for _ in range(11)]
    assert neurotape.induce(pairs, **PATIENT, **HERE).verdict == "none"


def test_an_interrupted_search_starts_again_and_finds_the_same_program():
    run = neurotape.induce("max", out="run", **HERE)
    listing, trial = run.listing, Path("run/trials/seed-0")
    for name in ("result.json", "program.json"):
        (trial / name).unlink()
    assert neurotape.resume("run", workers=2, quiet=True).listing == listing
    assert [row["step"] for row in run.folder.trial(0).metrics()] == [1, 2]


def test_resuming_a_finished_run_writes_nothing():
    neurotape.induce("copy", out="run", **HERE)
    Path("run/program.nvm").write_text("exit")
    neurotape.resume("run", **HERE)
    assert Path("run/program.nvm").read_text() == "exit"


def test_a_counterexample_outside_the_sample_is_learned_from(monkeypatch):
    monkeypatch.setattr("neurotape.nvm.programs.search.attempts._MOST_EXAMPLES", 12)
    pairs = [(f"a{n} b{n}", f"b{n}") for n in range(300)] + [("x y z", "z"), ("p q r s", "s")]
    assert neurotape.induce(pairs, **HERE)("a b c", guess=True) == ["c"]
