import itertools
import json
from pathlib import Path

import jax
import pytest
from support import HERE, ROOT, arrays_of

import neurotape
from neurotape import UserError
from neurotape.runs import slices
from neurotape.runs.folder import RunFolder
from neurotape.sequences import family
from neurotape.sequences.curriculum import TASKS
from neurotape.sequences.settings import MODELS

TRAM = ROOT / "examples" / "tram.csv"
TRAVERSAL = ROOT / "results" / "dnc-traversal"
NEEDED = {"cell": {"cell": "equinox.nn:GRUCell", "steps": 800}}
SMALL = {"length": 2, "units": 32, "steps": 500, **HERE}


@pytest.mark.parametrize("model", MODELS)
def test_every_model_learns_to_copy(model):
    run = neurotape.train(model, "copy", **SMALL | NEEDED.get(model, {}))
    assert run.score > 0.9 and run("10110010 00001111") == ["10110010", "00001111"]


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_every_model_can_be_planned_on_every_task(preset):
    for model, task in itertools.product(MODELS, TASKS):
        spec, description = family.plan(model, task, preset, [0], NEEDED.get(model, {}))
        assert spec.settings["optimizer"] == {"default": "soap", "paper": "rmsprop"}[preset]
        assert description.startswith(f"{task}: ")


def test_a_file_of_examples_trains_answers_and_reports(command):
    words = ["<b>", "0", "$x$"]
    inputs = [items for size in range(5) for items in itertools.product(words, repeat=size)]
    rows = [f"{' '.join(items)};{' '.join(items[::-1])}\n" for items in inputs]
    Path("mirror.csv").write_text("Input;Output\n" + "".join(rows))
    options = ("--steps=1500", "--units=32", "--workers=0", "--out=run", "--json")
    status, out, errors = command("train", "dnc", "mirror.csv", *options)
    assert status == 0 and json.loads(out)["score"] > 0.9 and "120 different examples" in errors
    assert command("run", "run", "<b>", "0", "$x$")[1] == "$x$ 0 <b>\n"
    assert "unknown symbol 'z'" in command("run", "run", "z")[2]
    assert (
        json.loads(command("eval", "run", "--holdout=0", "--json")[1])["trials"][0]["episodes"]
        == 120
    )
    assert "read head 2" in Path(command("report", "run")[1].strip()).read_text()


def test_cores_and_interruptions_change_no_bit(monkeypatch):
    settings = {"length": 2, "units": 8, "steps": 75, "seed": 3, "quiet": True}
    whole = neurotape.train("ntm", "copy", workers=2, **settings)
    folder = RunFolder.create(whole.spec, "stopped")
    monkeypatch.setattr(slices, "SLICE_SECONDS", 0)
    (first,) = slices.train_slice(family.build, folder.spec, [slices.Trial(3, None)])
    assert first.result is None
    folder.trial(3).save(first.checkpoint, first.rows, None)
    assert arrays_of(neurotape.resume("stopped", **HERE), 3) == arrays_of(whole, 3)
    exported = whole.export("exported")
    assert len(exported.weights(3)) < len(whole.weights(3)) / 4
    assert exported.evaluate()["score"] == whole.score


@pytest.mark.parametrize("name", ["ntm-copy", "dnc-copy"])
def test_the_kept_copiers_work_at_six_times_their_length(name):
    assert neurotape.load(ROOT / "results" / name).evaluate(length=120, episodes=32)["score"] > 0.95


def test_the_kept_dnc_travels_on_a_users_graph(command):
    question = "from West Gate: Red east, Ring clockwise, blue south, Blue south"
    assert command("run", TRAVERSAL, "--graph", TRAM, question)[:2] == (
        0,
        "Market, Museum, Old Bridge, Station\n",
    )
    options = ("--graph", TRAM, "--path-length=5", "--episodes=64", "--json")
    scores = json.loads(command("eval", TRAVERSAL, *options)[1])
    assert scores["score"] > 0.9 and scores["graph"]["name"] == "tram.csv"
    Path("odd.csv").write_text(TRAM.read_text().replace("Market", "<i>$Market$"))
    page = neurotape.write_report(TRAVERSAL, graph="odd.csv", out="page.html").read_text()
    assert "<i>" not in page and "&lt;i&gt;$Market$ · Red east · Old Bridge" in page


def test_a_wrong_journey_is_no_answer(command):
    """The kept DNC never saw so many edges with one name."""
    Path("ring.csv").write_text(
        "source,edge,destination\n" + "".join(f"s{n},on,s{(n + 1) % 150}\n" for n in range(150))
    )
    question = ("run", TRAVERSAL, "--graph=ring.csv", "from s0: " + "on, " * 30)
    status, out, errors = command(*question)
    assert (status, out) == (1, "") and "no answer: the model gave" in errors
    assert "induce" not in errors
    status, out, _ = command(*question, "--guess")
    assert status == 0 and out.count(",") == 29


def test_a_kept_model_answers_in_a_host_with_64_bits():
    with jax.enable_x64(True):
        assert neurotape.load(ROOT / "results" / "dnc-copy")("10110010") == ["10110010"]


@pytest.mark.parametrize(
    ("task", "question", "sizes"),
    [
        ("shortest-path", "from Museum to Market", {"length": 2}),
        ("inference", "from West Gate: Red east, Red east", {"length": 2}),
    ],
)
def test_the_other_graph_tasks_train_answer_and_report(task, question, sizes):
    run = neurotape.train("append", task, steps=50, nodes=5, units=8, width=8, **sizes, **HERE)
    losses = [row["loss"] for row in run.folder.trial(0).metrics()]
    assert losses[-1] < losses[0]
    assert run.evaluate(graph=TRAM, path_length=2, episodes=16)["trials"][0]["episodes"] == 16
    try:
        assert set(run(question, graph=TRAM, guess=True)) <= {"?", *run.task_on(TRAM).graph.nodes}
    except neurotape.NoAnswerError as error:
        assert "did not reach Market" in str(error)
    assert "decoded" in neurotape.write_report(run, graph=TRAM).read_text()


@pytest.mark.parametrize(
    ("model", "task", "settings", "message"),
    [
        ("ntm", "copy", {"masking": True}, "does not apply to the model ntm"),
        ("dnc", "cpy", {}, "did you mean 'copy'"),
        ("dnc", "copy", {"nodes": 5}, "no nodes to set"),
        ("dnc", "copy", {"holdout": 0.1}, "leave out --holdout"),
        ("dnc", "copy", {"length": 1000}, "past the limit"),
        ("dnc", "shortest-path", {"nodes": 5}, "no path fits"),
        ("dnc", "copy", {"pass_mark": 0.5}, "does not apply to this task"),
        ("dnc", "associative-recall", {"length": 1}, "takes 2 to"),
    ],
)
def test_a_mistake_is_named_before_anything_is_written(model, task, settings, message):
    with pytest.raises(UserError, match=message):
        neurotape.train(model, task, **settings)
    assert not Path("runs").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("run", TRAVERSAL, "from A: b"), "needs a graph"),
        (("run", TRAVERSAL, "--engine=neural", "a"), "engine does not apply"),
        (("eval", TRAVERSAL, "--graph=missing.csv"), "cannot read missing.csv"),
        (("eval", TRAVERSAL, "--path-length=3000"), "past the limit"),
        (("eval", ROOT / "results" / "ntm-copy", "--graph", TRAM), "not a task on graphs"),
        (("run", ROOT / "results" / "ntm-copy", "101"), "words of 8 bits"),
    ],
)
def test_a_mistake_with_a_run_exits_2(command, arguments, message):
    status, _, errors = command(*arguments)
    assert status == 2 and message in errors
