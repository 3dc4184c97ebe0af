"""Where rows of metrics go as they arrive: a status line, a callback and TensorBoard."""

from collections.abc import Callable
from contextlib import ExitStack
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from neurotape.errors import import_extra
from neurotape.metrics import METRICS
from neurotape.runs.folder import Row


def headline(rows: list[Row]) -> str:
    """The latest figure that says how learning is going."""
    for row in reversed(rows):
        for name, metric in METRICS.items():
            if metric.progress and name in row:
                return f", {metric.progress} {row[name]:.4g}"
    return ""


class Logs:
    """A trial has one TensorBoard event file for as long as one command trains it."""

    def __init__(self, callback: Callable[[Row], Any] | None, tensorboard: bool) -> None:
        self._callback, self._tensorboard, self._writers = callback, tensorboard, dict[Path, Any]()

    def add(self, trial: Path, rows: list[Row], labels: Row, ended: bool) -> None:
        begun = (trial / "tensorboard").is_dir() and find_spec("tensorboardX")
        if rows and (self._tensorboard or begun):
            self._add_scalars(trial, rows)
        if ended and trial in self._writers:
            self._writers.pop(trial).close()
        for row in rows if self._callback else ():
            self._callback(labels | row)  # type: ignore[misc]

    def _add_scalars(self, trial: Path, rows: list[Row]) -> None:
        if trial not in self._writers:
            self._writers[trial] = import_extra("tensorboardX", "tensorboard").SummaryWriter(
                str(trial / "tensorboard"), filename_suffix=f".{rows[0]['step']:010}", flush_secs=5
            )
        for row in rows:
            for name in row.keys() - {"step"}:
                self._writers[trial].add_scalar(name, row[name], row["step"])

    def close(self) -> None:
        with ExitStack() as stack:
            while self._writers:
                stack.callback(self._writers.popitem()[1].close)
