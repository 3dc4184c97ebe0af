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


def lessons_for(task: Task, settings: Settings) -> list[Lesson]:
    """A size that the user sets is the top of the last lesson, and caps the lessons before it."""
    *before, last = task.lessons
    by_curriculum = {"paper": before, "quick": list(task.quick_lessons or before), "none": []}
    tops = {size: top for size in SIZES if (top := getattr(settings, size))}
    last = last._replace(**{size: (getattr(last, size)[0], top) for size, top in tops.items()})
    lessons = [
        lesson._replace(
            **{s: tuple(min(n, top) for n in getattr(lesson, s)) for s, top in tops.items()}
        )
        for lesson in [*by_curriculum[settings.curriculum], last]
    ]
    check_sizes(task, lessons[-1], tops)
    return list(dict.fromkeys(lessons))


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
