"""How a run is carried out, and what to say when that is cut short."""

import shlex
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from neurotape.errors import TrainingError, UserError, import_extra


@dataclass(frozen=True)
class Execution:
    """How training is carried out. None of it changes a result."""

    workers: int | None = None
    cluster: str | None = None
    tensorboard: bool = False
    quiet: bool = False

    def __post_init__(self) -> None:
        # Fail before a run folder is made, not after.
        if not (self.workers is None or (isinstance(self.workers, int) and self.workers >= 0)):
            raise UserError(f"workers cannot be {self.workers!r}; give a count, or 0 for none")
        if self.tensorboard:
            import_extra("tensorboardX", "tensorboard")
        if self.cluster:
            import_extra("distributed", "cluster")


@contextmanager
def resumable(path: Path) -> Iterator[None]:
    """On Ctrl-C, or the death of a worker, say how to go on."""
    advice = f"to go on: neurotape resume {shlex.quote(str(path))}"
    try:
        yield
    except KeyboardInterrupt:
        raise KeyboardInterrupt(advice) from None
    except BrokenExecutor:
        raise TrainingError(f"a worker was killed, perhaps for lack of memory; {advice}") from None
