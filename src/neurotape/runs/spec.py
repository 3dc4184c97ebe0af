"""What a run is, before any training: all that a worker on another machine needs to know."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import msgspec

from neurotape.errors import UserError

if TYPE_CHECKING:  # it imports JAX, which running a program does not need
    from neurotape.learner import Learner

FORMAT_VERSION = 2


@dataclass(frozen=True)
class Spec:
    model: str
    task: str
    preset: str
    seeds: tuple[int, ...]
    settings: dict[str, Any]
    # JSON that the model needs to rebuild a user's own task; empty for a built-in one.
    task_data: str = field(default="", repr=False)

    def task_as(self, kind: Any) -> Any:
        try:
            return msgspec.json.decode(self.task_data, type=kind)
        except msgspec.DecodeError as error:
            raise UserError(f"the run's task.json is damaged ({error}); restore it") from None


Build = Callable[[Spec], "Learner[Any]"]
