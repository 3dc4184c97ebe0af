import json
import sys
from pathlib import Path

import equinox as eqx
import pytest
from nn import mock_cells
from support import HERE, arrays_of

import neurotape
from neurotape import UserError
from neurotape.runs import slices
from neurotape.runs.folder import RunFolder
from neurotape.sequences import family


def test_a_cell_named_on_the_command_line_serves_every_command(command, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path("my_cells.py").write_text(Path(mock_cells.__file__).read_text())
    Path("swap.csv").write_text(
        "input,output\n" + "".join(f"{a} {b},{b} {a}\n" for a in "abc" for b in "abc")
    )
    options = ("--units=16", "--steps=200", "--holdout=0", "--workers=0", "--out=run", "--json")
    status, out, _ = command("train", "cell", "swap.csv", "--cell=my_cells:Attention", *options)
    assert status == 0 and json.loads(out)["score"] == 1

    del sys.modules["my_cells"]
    assert neurotape.load("run").summary()["score"] == 1 and "my_cells" not in sys.modules
    assert command("run", "run", "a", "c")[1] == "c a\n"
    assert json.loads(command("eval", "run", "--json")[1])["score"] == 1
    assert "my_cells:Attention" in Path(command("report", "run")[1].strip()).read_text()
    assert type(neurotape.load("run").cell.controller.module).__name__ == "Attention"
    del sys.modules["my_cells"]


def test_a_cell_that_cannot_be_imported_reaches_workers_and_is_given_again(monkeypatch):
    def make(inputs, units, *, key):
        return eqx.nn.LSTMCell(inputs, units, key=key)

    pairs = [("ab", "ba"), ("ba", "ab"), ("a", "a")]
    settings = {"units": 4, "steps": 50, "holdout": 0, "quiet": True}
    whole = neurotape.train("cell", pairs, cell=make, trials=2, workers=2, **settings)
    assert whole.spec.settings["cell"] == "<make>"

    folder = RunFolder.create(whole.spec, "stopped")
    monkeypatch.setattr(slices, "SLICE_SECONDS", 0)
    (first,) = slices.train_slice(family.build, folder.spec, [slices.Trial(0, None)])
    folder.trial(0).save(first.checkpoint, first.rows, None)
    with pytest.raises(UserError, match="needs your cell <make>"):
        neurotape.resume("stopped", **HERE)
    resumed = neurotape.resume("stopped", cell=make, **HERE)
    assert eqx.tree_equal(arrays_of(resumed, 0), arrays_of(whole, 0))
    with pytest.raises(UserError, match="needs your cell <make>"):
        neurotape.load("stopped").evaluate()
    assert neurotape.load("stopped", cell=make).evaluate()["score"] == whole.score


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({}, "needs your cell; give --cell"),
        ({"cell": "GRUCell"}, "write module:Name"),
        ({"cell": "equinox.nn:Linear"}, "needs the methods"),
        ({"cell": eqx.nn.Identity()}, "give its class"),
        ({"cell": eqx.nn.GRUCell, "layers": 2}, "layers does not apply"),
    ],
)
def test_mistakes_are_explained_before_a_run_is_made(settings, message):
    with pytest.raises(UserError, match=message):
        neurotape.train("cell", "copy", out="run", **settings)
    assert not Path("run").exists()
