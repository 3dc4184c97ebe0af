"""One episode of a sequence model."""

from pathlib import Path
from typing import Any

from neurotape.report.sequence_episode import episode_of
from neurotape.sequences.run import TrainedSequences


def section(
    run: TrainedSequences, graph: Path | str | None, clips: Path | str | None
) -> dict[str, Any]:
    return {"sequence": episode_of(run, graph)}
