"""Opens a run folder as the kind of run that it holds."""

from pathlib import Path

from neurotape.runs.folder import RunFolder
from neurotape.workflows.induced import Induced
from neurotape.workflows.induction_task import MODEL
from neurotape.workflows.run import Run


def load(path: Path | str) -> Run:
    """Open a run folder. Nothing in it is executed."""
    folder = RunFolder(path)
    if folder.spec.model == MODEL:
        return Induced(folder)
    from neurotape.workflows.catalogue import model_named  # a program needs no JAX

    return model_named(folder.spec.model).open(folder)
