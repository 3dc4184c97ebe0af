"""The Memory Game, on generated glyphs or a user's own."""

from collections.abc import Callable, Collection
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from neurotape.agents.collectors import Compiled
from neurotape.agents.scoring import AgentTask
from neurotape.agents.settings import GameSettings
from neurotape.agents.tasks.kind import TaskKind, TaskRecord
from neurotape.data.glyph_files import SIDE, Glyphs, read_glyphs
from neurotape.errors import UserError
from neurotape.models import Values
from neurotape.runs.spec import Spec
from neurotape.worlds.layout import Layout, Part
from neurotape.worlds.memory_game import MemoryGame
from neurotape.worlds.pen_strokes import generated

GAME = "memory-game"


def _task(spec: Spec, glyphs: Callable[[], tuple[Glyphs, Glyphs]], name: str) -> AgentTask:
    """`glyphs` gives those to train on, and those held out."""
    cards, window = spec.settings["cards"], spec.settings["window"]

    def collector(part: int) -> Any:
        return lambda count: Compiled(MemoryGame(glyphs()[part], cards), count, window)

    where = (
        f"pairs of {cards // 2}, on held-out {f'glyphs of {name}' if name else 'generated glyphs'}"
    )
    return AgentTask(spec.task_as(TaskRecord).layout.spaces, collector(0), collector(1), where)


class GameKind(TaskKind):
    world, about, settings = GAME, GAME, GameSettings

    def sizes(self, values: Values, preset: str) -> Values:
        moves = values["cards"] * 3 // 2
        paper = {"rows": max(40, moves), "return_weight": 1 / moves}
        return {"window": moves, "rows": moves} | (paper if preset == "paper" else {})

    def survey(self, spec: Spec, chosen: Collection[str]) -> tuple[TaskRecord, str, Values]:
        cards, path = spec.settings["cards"], spec.settings["glyphs"]
        card = Part((), "image", (SIDE, SIDE, 1), "uint8", (0,), (255,))
        layout = Layout((card,), Part((), "category", (), "int64", (0,), (cards - 1,)))
        if not path:
            return TaskRecord(layout), f"{cards} cards, of generated glyphs", {}
        glyphs = read_glyphs(Path(path), cards // 2)
        trained_on = tuple(glyphs.trained.characters())
        record = TaskRecord(layout, Path(path).resolve().name, glyphs.digest, trained_on)
        return record, f"{cards} cards, from {glyphs.description}", {}

    def build(self, spec: Spec) -> AgentTask:
        record, path = spec.task_as(TaskRecord), spec.settings["glyphs"]

        @cache
        def glyphs() -> tuple[Glyphs, Glyphs]:
            if not path:
                return generated()
            if not Path(path).exists():
                raise UserError(f"the glyphs are not at {path}; work from where training began")
            found = read_glyphs(Path(path), spec.settings["cards"] // 2)
            if found.digest != record.glyphs_sha256:
                raise UserError(f"{path} has changed since training began; restore it")
            return found.trained, found.held_out

        return _task(spec, glyphs, record.glyphs_name)

    def for_scoring(self, spec: Spec, other: Any, changes: Values) -> AgentTask:
        """With the glyphs given; else those of training, if still there; else generated ones."""
        record, pairs = spec.task_as(TaskRecord), spec.settings["cards"] // 2
        if other is not None or "cards" in changes:
            raise UserError(f"an agent of {GAME} plays only its own game; vary glyphs or episodes")
        if path := changes.get("glyphs"):
            found = read_glyphs(Path(path), pairs)
            fresh = found.held_out
            if found.digest != record.glyphs_sha256:
                every = found.trained.characters() | found.held_out.characters()
                unseen = [every[name] for name in sorted(every.keys() - set(record.trained_on))]
                if len(unseen) < pairs:
                    raise UserError(f"{path} has under {pairs} glyphs that were not trained on")
                fresh = Glyphs.of(unseen)
            return _task(spec, lambda: (fresh, fresh), Path(path).resolve().name)
        with suppress(UserError):
            (task := self.build(spec)).tested(1)
            return task
        task = _task(spec, generated, "")
        return task._replace(
            description=f"{task.description}; give --glyphs for {record.glyphs_name}"
        )
