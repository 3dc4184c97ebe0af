"""An induced program, and one episode of a program or a controller."""

from pathlib import Path
from typing import Any

from neurotape.nvm.programs.induced import Induced
from neurotape.nvm.programs.listing import legend, lines
from neurotape.nvm.run import TrainedNvm
from neurotape.report.diagram import lay_out


def section(
    run: TrainedNvm | Induced, graph: Path | str | None, clips: Path | str | None
) -> dict[str, Any]:
    if not isinstance(run, Induced):
        return {"trace": run.trace()}
    best = next(trial for trial in run.summary()["trials"] if trial["seed"] == run.best_seed)
    if not run.solved:
        return {"best": best}
    program = {"diagram": lay_out(lines(run.program)), "legend": legend(run.program)}
    return {"best": best, "trace": run.trace(), **program}
