"""What a task gives the learner: batches of episodes, at the sizes that a lesson allows."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from itertools import zip_longest
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from neurotape.sequences.settings import MAX_STEPS
from neurotape.sequences.tasks.codings import Coding

Span = tuple[int, int]  # both ends included
Steps = Float[np.ndarray, "time batch channels"]
Feed = Callable[[Steps], Steps]  # inputs to outputs; each call goes on from the last
Player = Callable[[int], Feed]  # starts the model afresh, for episodes of so many steps

TEST_BATCH = 16
_LONGEST_PROBE = 512  # steps


class Lesson(NamedTuple):
    """A batch's sizes are drawn uniformly from these. A task ignores those that it has not."""

    length: Span
    nodes: Span = (0, 0)
    degree: Span = (0, 0)
    copies: Span = (0, 0)
    relations: Span = (0, 0)  # which of each length's to use; unset, all

    def at(self, **sizes: int) -> "Lesson":
        return self._replace(**{name: (size, size) for name, size in sizes.items()})

    def describe(self, unit: str) -> str:
        spans = zip((unit, *self._fields[1:]), self, strict=True)
        words = [
            (name, " to ".join(map(str, dict.fromkeys(span)))) for name, span in spans if span[1]
        ]
        return ", ".join(f"{name} {span}" for name, span in words)


class Batch(NamedTuple):
    inputs: Steps
    targets: Float[np.ndarray, "time batch ..."]
    scored: Bool[np.ndarray, "time batch"]
    source: Any = None  # what the episodes were made from, where a picture needs it

    @property
    def arrays(self) -> tuple[np.ndarray, ...]:
        return self.inputs, self.targets, self.scored

    @staticmethod
    def asking(question: Steps, answer: Steps, cue: int | None = None) -> "Batch":
        """The question, then the answer. Meanwhile the input is blank but for the `cue` channel."""
        inputs = np.pad(question, ((0, len(answer)), (0, 0), (0, 0))).astype(np.float32)
        if cue is not None:
            inputs[len(question) :, :, cue] = 1
        targets = np.pad(answer, ((len(question), 0), (0, 0), (0, 0))).astype(np.float32)
        scored = np.zeros(inputs.shape[:2], bool)
        scored[len(question) :] = True
        return Batch(inputs, targets, scored)


class Answer(NamedTuple):
    symbols: list[str]
    fault: str = ""  # how they are wrong, where the task can tell

    @staticmethod
    def against(right: Sequence[str], symbols: list[str], unit: str) -> "Answer":
        for place, (got, wanted) in enumerate(zip_longest(symbols, right), start=1):
            if got != wanted:
                fault = (
                    f"{got or 'nothing'} at {unit} {place}, where {wanted or 'the end'} is right"
                )
                return Answer(symbols, f"the model gave {fault}")
        return Answer(symbols)


class Task(ABC):
    inputs: int
    outputs: int
    coding: Coding
    lessons: tuple[Lesson, ...]
    quick_lessons: tuple[Lesson, ...] = ()  # our own, which learn the same task sooner
    sizes: tuple[str, ...] = ("length",)  # the parts of a lesson that a user may set
    lengths: Span = (1, MAX_STEPS)  # those that make sense
    reach = 2  # error is plotted out to this many times the trained size
    unit = "length"  # what a lesson's length counts
    pass_mark = 0.9
    review = 0.1  # the share of batches that come from earlier lessons

    @abstractmethod
    def batch(self, rng: np.random.Generator, lesson: Lesson, count: int, player: Player) -> Batch:
        """Episodes to train on. Only a task whose inputs depend on the outputs needs `player`."""

    @abstractmethod
    def longest(self, lesson: Lesson) -> int:
        """The most steps that an episode of this lesson can have."""

    @abstractmethod
    def answer(self, question: str, player: Player) -> Answer:
        """The model's answer to a question as a user types it."""

    def tests(
        self, rng: np.random.Generator, lesson: Lesson, count: int, player: Player
    ) -> Iterator[Batch]:
        """At least `count` episodes to be scored on."""
        for _ in range(0, count, TEST_BATCH):
            yield self.batch(rng, lesson, TEST_BATCH, player)

    def describe(self, lesson: Lesson) -> str:
        """A few words on what `tests` gives."""
        return lesson.describe(self.unit)

    def probes(self, lesson: Lesson) -> dict[str, dict[int, Lesson]]:
        """For each curve of error against size, the lesson at each point."""
        curves = {}
        for size in sorted({"length", "copies"} & set(self.sizes), reverse=True):
            low, high = getattr(lesson, size)
            within = np.linspace(min(low, max(high // 4, self.lengths[0])), high, 4)
            values = np.unique(np.round([*within, *np.linspace(high, self.reach * high, 6)]))
            points = {int(n): lesson.at(**{size: int(n)}) for n in values}
            short = {
                n: probe for n, probe in points.items() if self.longest(probe) <= _LONGEST_PROBE
            }
            curves[self.unit if size == "length" else size] = short
        return curves


def draw(rng: np.random.Generator, span: Span) -> int:
    return int(rng.integers(*span, endpoint=True))


def pick(
    rng: np.random.Generator, allowed: Bool[np.ndarray, "batch n"]
) -> Int[np.ndarray, " batch"]:
    """For each episode, one of the places allowed, uniformly."""
    return np.argmax(allowed * (1 + rng.random(allowed.shape)), axis=1)


def play(player: Player, batch: Batch) -> Float[np.ndarray, "answer outputs"]:
    """The outputs for the first episode, at its scored steps."""
    return player(len(batch.inputs))(batch.inputs)[batch.scored[:, 0], 0]
