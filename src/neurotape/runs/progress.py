"""Progress on stderr: bars on a terminal, and a line now and then anywhere else."""

import math
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from datetime import timedelta

from rich import progress
from rich.console import Console

_SECONDS_BETWEEN_LINES = 15


def say(text: str, *, quiet: bool) -> None:
    if not quiet:
        print(text, file=sys.stderr, flush=True)


class Reporter:
    """Follows work that is made of equal parts, such as trials."""

    def __init__(self, bars: progress.Progress, label: str, parts: int, quiet: bool) -> None:
        self._bars, self._label, self._quiet = bars, label, quiet
        self._task = bars.add_task(label, total=parts, status="compiling")
        self._parts, self._shares = parts, dict[object, float]()
        self._last_line = time.monotonic()

    def announce(self, status: str) -> None:
        """A wait before the first update, which then gets a line at once."""
        self._bars.update(self._task, status=status)
        if not self._bars.console.is_terminal:
            self._last_line = -math.inf
            say(f"{self._label}: {status}", quiet=self._quiet)

    def update(self, part: object, share: float, status: str) -> None:
        self._shares[part] = share
        done = sum(self._shares.values())
        self._bars.update(self._task, completed=done, status=status)
        now = time.monotonic()
        if not self._bars.console.is_terminal and now - self._last_line > _SECONDS_BETWEEN_LINES:
            self._last_line, left = now, self._bars.tasks[0].time_remaining
            estimate = f", {timedelta(seconds=round(left))} left" if left else ""
            say(f"{self._label}: {done / self._parts:.0%}{estimate}; {status}", quiet=self._quiet)


@contextmanager
def reporting(label: str, parts: int, *, quiet: bool) -> Iterator[Reporter]:
    console = Console(stderr=True)
    bars = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(),
        progress.TextColumn("left; {task.fields[status]}", markup=False),
        console=console,
        transient=True,
        speed_estimate_period=300,
        redirect_stdout=False,
        disable=quiet or not console.is_terminal,
    )
    with nullcontext() if bars.disable else bars:  # some versions of rich would print a blank line
        yield Reporter(bars, label, parts, quiet)
