"""What each kind of world supplies, and what a run keeps of one."""

from abc import ABC, abstractmethod
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, ClassVar

from neurotape.agents.scoring import AgentTask
from neurotape.models import Values
from neurotape.runs.spec import Spec
from neurotape.worlds.layout import Layout


@dataclass(frozen=True)
class TaskRecord:
    """task.json: the spaces, and the name and hash of any outside glyphs."""

    layout: Layout
    glyphs_name: str = ""
    glyphs_sha256: str = ""
    trained_on: tuple[str, ...] = ()  # hashes of characters, never to be scored on


class TaskKind(ABC):
    world: ClassVar[str]  # as presets.toml calls it
    about: ClassVar[str]
    settings: ClassVar[type]  # those that are for it alone

    def sizes(self, values: Values, preset: str) -> Values:
        """The settings that follow from the task's."""
        return {}

    @abstractmethod
    def survey(self, spec: Spec, chosen: Collection[str]) -> tuple[TaskRecord, str, Values]:
        """What the run will keep, words on what was read, and any settings that this calls for."""

    @abstractmethod
    def build(self, spec: Spec) -> AgentTask:
        """Nothing is read or imported until training or evaluation needs it."""

    @abstractmethod
    def for_scoring(self, spec: Spec, other: Any, changes: Values) -> AgentTask:
        """On an `other` task if there is one, and with these of its `settings` changed."""
