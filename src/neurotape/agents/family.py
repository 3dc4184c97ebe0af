"""From a user's request to the spec of an agent's run, and from a spec back to its learner."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import jax
import msgspec

from neurotape import options
from neurotape.agents import first_person, presets
from neurotape.agents.collectors import Compiled, Gym
from neurotape.agents.learner import LONGEST_EPISODE, AgentLearner, Task
from neurotape.agents.presets import GAME
from neurotape.agents.settings import Settings
from neurotape.data.glyph_files import SIDE, Glyphs, read_glyphs
from neurotape.errors import UserError, unknown
from neurotape.runs.spec import Spec
from neurotape.worlds import gym
from neurotape.worlds.first_person.catalogue import TASKS as FIRST_PERSON
from neurotape.worlds.layout import Layout, Part
from neurotape.worlds.memory_game import MemoryGame
from neurotape.worlds.pen_strokes import generated
from neurotape.worlds.survey import share_state, survey

_GYM_EPISODES = 256
_MOST_BYTES = 16e9


@dataclass(frozen=True)
class TaskRecord:
    """What a run keeps of its world: the spaces, and the name and hash of any outside glyphs."""

    layout: Layout
    glyphs_name: str = ""
    glyphs_sha256: str = ""
    trained_on: tuple[str, ...] = ()  # hashes of characters, never to be scored on

    @staticmethod
    def of(spec: Spec) -> "TaskRecord":
        return spec.task_as(TaskRecord)


def plan(
    model: str, task: Any, preset: str, seeds: Sequence[int], chosen: Mapping[str, Any]
) -> tuple[Spec, str]:
    """The spec, and a line that says what was read and what will learn it."""
    if not (
        isinstance(task, str) and (task in (GAME, *FIRST_PERSON) or task.startswith(gym.PREFIX))
    ):
        raise unknown(
            "task", str(task), [GAME, *FIRST_PERSON, f"{gym.PREFIX}ID", f"{gym.PREFIX}{task}"]
        )
    values = presets.resolve(model, task, preset, options.paths_as_text(chosen))
    if task in FIRST_PERSON:
        record = TaskRecord(first_person.layout(values["view"]))
        read = f"the {values['size']} size, seen in {values['view']}×{values['view']} pixels"
        read += f", which the agent resizes to {values['image_size']}"
    elif task != GAME:
        record = TaskRecord(survey(task, values["read_as"]))
        read = record.layout.description
        if values["environments"] > 1 and share_state(task, record.layout):
            if "environments" in chosen:
                raise UserError(f"instances of {task} disturb each other; give --environments 1")
            values = presets.resolve(model, task, preset, {**chosen, "environments": 1})
            read += "; one environment at a time, because its instances disturb each other"
    else:
        cards = values["cards"]
        card = Part((), "image", (SIDE, SIDE, 1), "uint8", (0,), (255,))
        record = TaskRecord(Layout((card,), Part((), "category", (), "int64", (0,), (cards - 1,))))
        read = f"{cards} cards, of generated glyphs"
        if values["glyphs"]:
            glyphs = read_glyphs(Path(values["glyphs"]), cards // 2)
            record = TaskRecord(
                record.layout,
                Path(values["glyphs"]).resolve().name,
                glyphs.digest,
                tuple(glyphs.trained.characters()),
            )
            read = f"{cards} cards, from {glyphs.description}"
    spec = Spec(model, task, preset, tuple(seeds), values, msgspec.json.encode(record).decode())
    learner = build(spec)
    _check_size(learner)
    weights = sum(leaf.size for leaf in jax.tree.leaves(learner.agent_shape))
    return spec, f"{task}: {read}.\n{model}: {weights:,} weights; {learner.total_steps:,} steps."


def _check_size(learner: AgentLearner) -> None:
    """A replay keeps a few copies of the agent's state for each step of a block of environments."""
    settings, state = (
        learner.settings,
        jax.eval_shape(lambda own: own.initial_state(), learner.agent_shape),
    )
    each = 12 * sum(leaf.size for leaf in jax.tree.leaves(state)) * min(settings.environments, 64)
    seen = 4 * sum(map(math.prod, learner.task.spaces.images)) * settings.environments
    if (needed := (each + seen) * settings.window) > _MOST_BYTES:
        raise UserError(
            f"a window would need about {needed / 1e9:.0f} GB, past the limit of "
            f"{_MOST_BYTES / 1e9:.0f}; lower --window, --rows or --environments"
        )


def settings_of(spec: Spec) -> Settings:
    return spec.settings_as(Settings)


def build(spec: Spec) -> AgentLearner:
    """Nothing is read or imported until training or evaluation needs it."""
    settings, kept = settings_of(spec), TaskRecord.of(spec)
    if spec.task in FIRST_PERSON:
        return AgentLearner(spec.model, first_person.task(spec.task, settings), settings)
    if spec.task != GAME:
        task = Task(
            kept.layout.spaces,
            lambda count: Gym(spec.task, kept.layout, count, settings.window),
            lambda count: Gym(spec.task, kept.layout, count, settings.window, LONGEST_EPISODE),
            spec.task,
            _GYM_EPISODES,
            min(settings.environments, 64),
        )
        learner = AgentLearner(spec.model, task, settings)
        learner.metadata["layout"] = msgspec.json.encode(kept.layout).decode()
        return learner

    @cache
    def glyphs() -> tuple[Glyphs, Glyphs]:
        if not settings.glyphs:
            return generated()
        if not Path(settings.glyphs).exists():
            raise UserError(
                f"the glyphs are not at {settings.glyphs}; work from where training began"
            )
        found = read_glyphs(Path(settings.glyphs), settings.cards // 2)
        if found.digest != kept.glyphs_sha256:
            raise UserError(f"{settings.glyphs} has changed since training began; restore it")
        return found.trained, found.held_out

    return AgentLearner(spec.model, game(kept, settings, glyphs, kept.glyphs_name), settings)


def game(kept: TaskRecord, settings: Settings, glyphs: Any, name: str) -> Task:
    """`glyphs` is a function that gives those to train on, and those held out."""

    def collector(part: int) -> Any:
        return lambda count: Compiled(
            MemoryGame(glyphs()[part], settings.cards), count, settings.window
        )

    which = f"glyphs of {name}" if name else "generated glyphs"
    where = f"pairs of {settings.cards // 2}, on held-out {which}"
    return Task(kept.layout.spaces, collector(0), collector(1), where)
