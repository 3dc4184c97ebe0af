"""How a run is carried out, and what to say when that is cut short."""

import shlex
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from neurotape.errors import ClusterError, TrainingError, UserError, import_extra, shortage
from neurotape.options import checked
from neurotape.user_code import UserCode


@dataclass(frozen=True)
class Execution:
    """How training is carried out. None of it changes a result."""

    workers: int | None = None
    cluster: str | None = None
    tensorboard: bool = False
    quiet: bool = False
    callback: Callable[[dict[str, Any]], Any] | None = None

    def __post_init__(self) -> None:
        # Fail before a run folder is made, not after.
        if not (self.workers is None or (isinstance(self.workers, int) and self.workers >= 0)):
            raise UserError(f"workers cannot be {self.workers!r}; give a count, or 0 for none")
        for name, kind in (("cluster", str), ("tensorboard", bool), ("quiet", bool)):
            checked(name, getattr(self, name), kind | None)
        if not (self.callback is None or callable(self.callback)):
            raise UserError("callback must be a function of one row of metrics, given from Python")
        if self.tensorboard:
            import_extra("tensorboardX", "tensorboard")
        if self.cluster:
            import_extra("distributed", "cluster")

    def check_can_run(self, code: UserCode) -> None:
        if self.cluster or self.workers != 0:
            code.check_portable()


@contextmanager
def resumable(path: Path) -> Iterator[None]:
    """On Ctrl-C, the death of a worker, or a lack of memory or disk, say how to go on."""
    advice = f"to go on: neurotape resume {shlex.quote(str(path))}"
    try:
        yield
    except KeyboardInterrupt:
        raise KeyboardInterrupt(advice) from None
    except ClusterError as error:
        raise TrainingError(f"{error}; {advice}") from None
    except BrokenExecutor:
        raise TrainingError(f"a worker was killed, perhaps for lack of memory; {advice}") from None
    except Exception as error:
        if cause := shortage(error):
            raise TrainingError(f"{cause}; {advice}") from error
        raise
