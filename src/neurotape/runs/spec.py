"""What a run is, before any training: all that a worker on another machine needs to know."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeVar

import msgspec

from neurotape import options
from neurotape.errors import UserError
from neurotape.runs.formats import settings_of_others
from neurotape.user_code import UserCode

if TYPE_CHECKING:  # it imports JAX, which running a program does not need
    from neurotape.runs.learner import Learner

Settings = TypeVar("Settings")


@dataclass(frozen=True)
class Spec:
    model: str
    task: str
    preset: str
    seeds: tuple[int, ...]
    settings: dict[str, Any]
    # JSON that the model needs to rebuild a user's own task; empty for a built-in one.
    task_data: str = field(default="", repr=False)
    # Steps between periodic evaluations, which change no weight. None leaves it to the learner.
    eval_every: int | None = field(default=None, compare=False)
    init: str = ""  # the run whose weights it started from
    id: str = field(default="", repr=False, compare=False)  # given when its folder is made
    code: UserCode = field(default=UserCode(), repr=False, compare=False)  # never stored

    def trial_id(self, seed: int) -> str:
        """What a trial's checkpoints and result say that they belong to. Older runs have none."""
        return self.id and f"{self.id}/{seed}"

    def stored(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "code"}

    def settings_as(self, kind: type[Settings]) -> Settings:
        """As the family's dataclass, whose defaults play no part."""
        values = settings_of_others(self.model, self.task) | self.settings
        return kind(**options.check(kind, values))

    def task_as(self, kind: Any) -> Any:
        try:
            return msgspec.json.decode(self.task_data or "{}", type=kind)
        except msgspec.DecodeError as error:
            raise UserError(f"the run's task.json is damaged ({error}); restore it") from None


Build = Callable[[Spec], "Learner[Any]"]
