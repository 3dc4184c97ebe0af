"""The protocol between a model and `runs/`, which checkpoints, resumes and spreads its trials."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Protocol, TypeVar

from jaxtyping import ArrayLike, PRNGKeyArray, Shaped

State = TypeVar("State")
_VALIDATIONS, _SHORTEST_PERIOD = 10, 50_000  # in a run; environment steps


class Validation(NamedTuple):
    score: float
    cost: int = 0  # in the learner's steps


def validation_period(total_steps: int) -> int:
    """The usual number of environment steps between periodic evaluations."""
    return max(total_steps // _VALIDATIONS, _SHORTEST_PERIOD)


class Learner(Protocol[State]):
    """Training as pure functions of a state: a PyTree of arrays that holds all that changes.

    A learner that holds environments also has `close()`, which is called when it is dropped. One
    with a `validation_period` is evaluated that often by default, and one with
    `validate(state, key) -> Validation` is evaluated by that and not by `evaluate`.
    """

    @property
    def traceable(self) -> bool:
        """Whether `advance` is one JAX function, so that a GPU can run many trials by `vmap`."""

    @property
    def total_steps(self) -> int:
        """The most steps that a trial takes."""

    @property
    def metadata(self) -> dict[str, str]:
        """Text that a checkpoint needs to make sense alone, such as the symbol table."""

    def init(self, key: PRNGKeyArray) -> State: ...

    def advance(self, state: State) -> tuple[State, Mapping[str, Shaped[ArrayLike, ""]]]:
        """Train for one chunk of updates.

        The metrics hold `step`, `loss` and `done`, and whatever else is worth a curve.
        """

    def evaluate(self, state: State, key: PRNGKeyArray) -> dict[str, Any]:
        """Score on fresh episodes: `metric` (a name), `score`, and other JSON values."""
