"""The built-in tasks, and the lessons that a run follows."""

from collections.abc import Mapping

from neurotape.data.graph_files import MAX_NAMES
from neurotape.errors import UserError
from neurotape.sequences.settings import MAX_STEPS, Settings
from neurotape.sequences.tasks.bits import AssociativeRecall, Copy, PrioritySort, RepeatCopy
from neurotape.sequences.tasks.inference import Inference
from neurotape.sequences.tasks.shortest_path import ShortestPath
from neurotape.sequences.tasks.task import Lesson, Task
from neurotape.sequences.tasks.traversal import Traversal

TASKS: dict[str, type[Task]] = {
    "copy": Copy,
    "repeat-copy": RepeatCopy,
    "associative-recall": AssociativeRecall,
    "priority-sort": PrioritySort,
    "traversal": Traversal,
    "shortest-path": ShortestPath,
    "inference": Inference,
}
SIZES = ("length", "copies", "nodes")


def whole_task(task: Task, settings: Settings) -> Lesson:
    """What a run is scored on: the paper's last lesson, up to any size that the user set."""
    whole = _resized(task.lessons[-1], settings, stretch=True)
    check_sizes(task, whole, _tops(settings))
    return whole


def lessons_for(task: Task, settings: Settings) -> list[Lesson]:
    """A size that the user sets is the top of the last lesson, and caps the lessons before it."""
    *before, last = {
        "paper": task.lessons,
        "quick": task.quick_lessons or task.lessons,
        "none": task.lessons[-1:],
    }[settings.curriculum]
    lessons = [_resized(lesson, settings, stretch=False) for lesson in before]
    return list(dict.fromkeys([*lessons, _resized(last, settings, stretch=True)]))


def _tops(settings: Settings) -> dict[str, int]:
    return {size: top for size in SIZES if (top := getattr(settings, size))}


def _resized(lesson: Lesson, settings: Settings, *, stretch: bool) -> Lesson:
    for size, top in _tops(settings).items():
        low, high = getattr(lesson, size)
        lesson = lesson._replace(**{size: (min(low, top), top if stretch else min(high, top))})
    return lesson


def check_sizes(task: Task, lesson: Lesson, chosen: Mapping[str, int]) -> None:
    limits = {"length": task.lengths, "copies": (1, MAX_STEPS), "nodes": (3, MAX_NAMES)}
    for size, value in chosen.items():
        if size not in task.sizes:
            raise UserError(f"this task has no {size} to set; leave out --{size}")
        low, high = limits[size]
        if not low <= value <= high:
            raise UserError(f"{size} cannot be {value}: this task takes {low} to {high:,}")
    if (steps := task.longest(lesson)) > MAX_STEPS:
        raise UserError(
            f"episodes would have up to {steps:,} steps, past the limit of {MAX_STEPS:,}; "
            "choose smaller sizes"
        )
