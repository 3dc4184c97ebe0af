"""What a run is, before any training: all that a worker on another machine needs to know."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from neurotape.learner import Learner

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Spec:
    model: str
    task: str
    preset: str
    seeds: tuple[int, ...]
    settings: dict[str, Any]
    # JSON that the model needs to rebuild a user's own task; empty for a built-in one.
    task_data: str = field(default="", repr=False)


Build = Callable[[Spec], Learner[Any]]
