"""A user's examples, from list to list: the input, a delimiter, then the output and an end mark."""

from collections.abc import Collection, Iterator, Sequence
from typing import final

import numpy as np

from neurotape.data.alphabet import Alphabet
from neurotape.errors import NoAnswerError, UserError
from neurotape.sequences.tasks.codings import Digits
from neurotape.sequences.tasks.task import TEST_BATCH, Answer, Batch, Lesson, Player, Task, play

MAX_LENGTH = 250
MAX_SYMBOLS = 1000

Pair = tuple[list[int], list[int]]


def split(
    pairs: Sequence[Pair], holdout: float, seen: Collection[tuple[int, ...]] = ()
) -> tuple[list[Pair], list[Pair]]:
    """The pairs to train on and to score on. It depends on the pairs alone, not on their order.

    No input that the weights have `seen` before is held out.
    """
    ordered = sorted(pairs)
    shuffled = [ordered[index] for index in np.random.RandomState(0).permutation(len(pairs))]
    if not holdout:
        return shuffled, shuffled
    shuffled.sort(key=lambda pair: tuple(pair[0]) in seen)
    unseen = sum(tuple(items) not in seen for items, _ in pairs)
    if not (held := min(max(round(holdout * len(pairs)), 1), len(pairs) - 1, unseen)):
        raise UserError("the run to start from has trained on every example; give --holdout 0")
    return shuffled[held:], shuffled[:held]


@final
class Lists(Task):
    """Channel 0 is the delimiter and the end mark; the last input is on during the answer."""

    sizes = ()

    def __init__(self, alphabet: Alphabet, trained: list[Pair], tested: list[Pair]) -> None:
        self.alphabet, self.trained, self.tested = alphabet, trained, tested
        self.inputs, self.outputs = alphabet.size + 1, alphabet.size
        self.coding = Digits(alphabet.size)
        lengths = [len(items) for items, _ in trained + tested]
        self.lessons = (Lesson((min(lengths), max(lengths))),)
        self._longest_answer = max(len(answer) for _, answer in trained + tested)

    def batch(self, rng: np.random.Generator, lesson: Lesson, count: int, player: Player) -> Batch:
        return self._of(
            [self.trained[i] for i in rng.integers(len(self.trained), size=count)], count
        )

    def tests(
        self, rng: np.random.Generator, lesson: Lesson, count: int, player: Player
    ) -> Iterator[Batch]:
        """Every held-out example of the lesson's lengths, whatever the count."""
        shortest, longest = lesson.length
        pairs = [pair for pair in self.tested if shortest <= len(pair[0]) <= longest]
        for first in range(0, len(pairs), TEST_BATCH):
            yield self._of(pairs[first : first + TEST_BATCH], TEST_BATCH)

    def describe(self, lesson: Lesson) -> str:
        which = "all" if self.tested is self.trained else "held-out"
        return f"{which} examples, {lesson.describe(self.unit)}"

    def probes(self, lesson: Lesson) -> dict[str, dict[int, Lesson]]:
        lengths = sorted({len(items) for items, _ in self.tested})
        return {self.unit: {length: Lesson((length, length)) for length in lengths}}

    def _of(self, pairs: Sequence[Pair], count: int) -> Batch:
        steps = max(len(items) + len(answer) for items, answer in pairs) + 2
        inputs = np.zeros((steps, count, self.inputs), np.float32)
        targets = np.zeros((steps, count, self.outputs), np.float32)
        for episode, (items, answer) in enumerate(pairs):
            start = len(items) + 1
            inputs[range(start), episode, [*items, 0]] = inputs[start:, episode, -1] = 1
            targets[range(start, start + len(answer) + 1), episode, [*answer, 0]] = 1
        return Batch(inputs, targets, targets.sum(axis=-1) > 0)

    def longest(self, lesson: Lesson) -> int:
        return max(len(items) + len(answer) for items, answer in self.trained + self.tested) + 2

    def answer(self, question: str, player: Player) -> Answer:
        items, (shortest, longest) = (
            self.alphabet.encode(self.alphabet.split(question)),
            self.lessons[0].length,
        )
        if not items and shortest:
            return Answer([])
        if len(items) > MAX_LENGTH:
            raise UserError(f"the input is past the limit of {MAX_LENGTH} symbols; shorten it")
        room = (self._longest_answer + 1) * (1 + len(items) // (longest + 1))
        numbers = play(player, self._of([(items, [0] * room)], 1)).argmax(axis=-1).tolist()
        if 0 not in numbers:
            raise NoAnswerError(f"the model did not end its answer within {room} symbols")
        return Answer(self.alphabet.decode(numbers[: numbers.index(0)]))
