"""A model is one folder and one line, as docs/architecture.md says."""

import sys
from importlib import import_module
from pathlib import Path

import pytest
from support import HERE

import neurotape
from neurotape import api

FILES = {
    "__init__.py": "",
    "presets.toml": '[presets]\ndefault = "Ours."\n[[rule]]\nsteps = 4\n',
    "settings.py": """
from dataclasses import dataclass
from neurotape.models import Model, by_name
from neurotape.options import Count, names_of, option

@dataclass(frozen=True)
class Settings:
    steps: Count = option(1, "Halvings.")

MODELS = by_name(Model("halver", "Halves its distance to 1.", "Any.", Settings, names_of(Settings)))
""",
    "family.py": """
import numpy as np
from neurotape.halving.settings import MODELS
from neurotape.runs.spec import Spec

class Halver:
    traceable, metadata = False, {}

    def __init__(self, spec):
        self.total_steps = spec.settings["steps"]

    def init(self, key):
        return {"x": np.float32(0), "step": np.int32(0)}

    def advance(self, state):
        x, step = (state["x"] + 1) / 2, state["step"] + 1
        row = {"step": step, "loss": 1 - x, "done": step == self.total_steps}
        return {"x": x, "step": step}, row

    def evaluate(self, state, key):
        return {"metric": "x", "score": float(state["x"])}

build = Halver

def plan(model, task, preset, seeds, chosen):
    return Spec(model, task, preset, tuple(seeds), MODELS[model].resolve(preset, chosen)), task
""",
    "run.py": """
from neurotape.runs import checkpoint
from neurotape.runs.trained_run import TrainedRun

class RUN(TrainedRun):
    def model_of(self, seed):
        return {"x": checkpoint.read(self.weights(seed))["x"]}

    def _answers(self, inputs):
        return ([str(self.model_of(self.best_seed)["x"])] for _ in inputs)

    def evaluate(self, examples=None, *, seed=None):
        scores = lambda n, _: {"metric": "x", "score": float(self.model_of(n)["x"])}
        return self._rescored(seed, scores)
""",
}


@pytest.fixture
def halving(monkeypatch):
    Path("halving").mkdir()
    for name, text in FILES.items():
        Path("halving", name).write_text(text)
    monkeypatch.setattr(neurotape, "__path__", [*neurotape.__path__, str(Path.cwd())])
    models = import_module("neurotape.halving.settings").MODELS
    monkeypatch.setattr(api, "MODELS", api.MODELS | models)
    yield
    for name in [name for name in sys.modules if name.startswith("neurotape.halving")]:
        del sys.modules[name]


def test_a_new_folder_trains_extends_continues_and_reports(halving):
    run = neurotape.train("halver", "any", trials=2, **HERE)
    assert run.score == run.evaluate()["score"] == 1 - 2**-4 and run("a") == ["0.9375"]
    assert neurotape.resume(run.path, steps=6, **HERE).score == 1 - 2**-6
    assert neurotape.train("halver", "any", init=run.path, steps=1, **HERE).score == 1 - 2**-7
    assert "halver any" in neurotape.write_report(run.path).read_text()
