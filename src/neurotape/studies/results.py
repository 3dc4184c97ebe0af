"""Scores and curves without weights: all that a comparison needs, and what `results/` keeps."""

from typing import Any

import msgspec
import numpy as np

from neurotape.metrics import METRICS, SOLVED
from neurotape.runs.folder import Row, RunFolder

_POINTS = 50


class Figure(msgspec.Struct, forbid_unknown_fields=True):
    title: str
    runs: list[str]
    histogram: bool = False
    against: str = ""  # a setting, to plot final scores against


class Sweep(msgspec.Struct):
    """A figure of the share of successes against a setting."""

    title: str
    axis: str
    lines: dict[str, list[tuple[float, str]]]  # each point's place, and the name of its run
    logarithmic: bool = False


class RunResults(msgspec.Struct):
    name: str
    task: str
    settings: dict[str, Any]
    trials: list[Row]
    steps: list[int]
    curves: dict[str, list[list[float]]]  # by metric and trial, at those steps
    published: str = ""

    def values(self, name: str) -> list[Any]:
        return [trial[name] for trial in self.trials if name in trial]


class Results(msgspec.Struct):
    """A trial counts as a success if its `measure` is above the `threshold`."""

    title: str
    runs: list[RunResults]
    about: str = ""
    measure: str = "score"
    threshold: float = SOLVED
    figures: list[Figure] = []
    sweeps: list[Sweep] = []


def gather(name: str, folder: RunFolder, published: str = "") -> RunResults:
    """A trial that stopped early keeps its last value to the end of the curve."""
    logs = [rows for seed in folder.spec.seeds if (rows := folder.trial(seed).metrics())]
    logged = sorted({row["step"] for rows in logs for row in rows})
    places = np.linspace(0, len(logged) - 1, min(_POINTS, len(logged))).round().astype(int)
    steps = [logged[place] for place in places]

    def curve(rows: list[Row], metric: str) -> list[float]:
        own_steps, values = (
            [row[key] for row in rows if metric in row] for key in ("step", metric)
        )
        return np.interp(steps, own_steps, values).round(5 if metric == "kl" else 3).tolist()

    metrics = [
        metric
        for metric, declared in METRICS.items()
        if declared.curve and logs and all(any(metric in row for row in rows) for rows in logs)
    ]
    metrics += ["loss"] * ("success" in metrics)  # a policy's loss says nothing of its progress
    curves = {metric: [curve(rows, metric) for rows in logs] for metric in metrics}
    spec = folder.spec
    return RunResults(name, spec.task, spec.settings, folder.results(), steps, curves, published)
