"""The tasks of the Neural Turing Machine's paper (Graves, Wayne and Danihelka 2014)."""

import re
from itertools import pairwise
from typing import final

import numpy as np
from jaxtyping import Float, Int

from neurotape.errors import UserError
from neurotape.sequences.tasks.codings import Bits
from neurotape.sequences.tasks.task import Answer, Batch, Lesson, Player, Steps, Task, draw, play

_BITS = 8
_ITEM_VECTORS, _ITEM_BITS = 3, 6
_COPIES_MEAN, _COPIES_DEVIATION = 5.5, 8.25**0.5  # of a count that is uniform from 1 to 10


def _widen(steps: Steps, *, channels: int, after: int = 0) -> Steps:
    """Add blank channels, and blank steps at the end."""
    return np.pad(steps.astype(np.float32), ((0, after), (0, 0), (0, channels)))


def _read_bits(words: list[str], bits: int, example: str) -> Steps:
    if not words or not all(re.fullmatch(f"[01]{{{bits}}}", word) for word in words):
        raise UserError(f"this task reads words of {bits} bits, as in: {example}")
    return np.array([[list(map(int, word))] for word in words])


def _write_bits(outputs: Float[np.ndarray, "steps bits"]) -> list[str]:
    return ["".join(str(int(value > 0)) for value in step) for step in outputs]


@final
class Copy(Task):
    """Repeat a sequence of 8-bit vectors."""

    inputs, outputs, coding = _BITS + 1, _BITS, Bits()
    lessons = (Lesson((1, 20)),)
    reach = 6

    def batch(self, rng: np.random.Generator, lesson: Lesson, count: int, player: Player) -> Batch:
        return self._of(rng.integers(2, size=(draw(rng, lesson.length), count, _BITS)))

    def _of(self, vectors: Steps) -> Batch:
        question = _widen(vectors, channels=1, after=1)
        question[-1, :, -1] = 1
        return Batch.asking(question, vectors)

    def longest(self, lesson: Lesson) -> int:
        return 2 * lesson.length[1] + 1

    def answer(self, question: str, player: Player) -> Answer:
        vectors = _read_bits(question.split(), _BITS, "10110010 00001111")
        return Answer.against(
            question.split(), _write_bits(play(player, self._of(vectors))), "word"
        )


@final
class RepeatCopy(Task):
    """Repeat a sequence of 8-bit vectors a given number of times, then mark the end."""

    inputs, outputs, coding = _BITS + 2, _BITS + 1, Bits()
    lessons = (Lesson((1, 10), copies=(1, 10)),)
    quick_lessons = (
        Lesson((1, 4), copies=(1, 4)),
        Lesson((1, 3), copies=(1, 10)),
        Lesson((1, 6), copies=(1, 10)),
        *lessons,
    )
    sizes = ("length", "copies")

    def batch(self, rng: np.random.Generator, lesson: Lesson, count: int, player: Player) -> Batch:
        """Each episode has its own count, or a whole batch would be one lesson in counting."""
        vectors = rng.integers(2, size=(draw(rng, lesson.length), count, _BITS))
        return self._of(vectors, rng.integers(*lesson.copies, count, endpoint=True))

    def _of(self, vectors: Steps, copies: Int[np.ndarray, " batch"]) -> Batch:
        question = _widen(vectors, channels=2, after=1)
        question[-1, :, -2], question[-1, :, -1] = 1, (copies - _COPIES_MEAN) / _COPIES_DEVIATION
        answer = _widen(np.tile(vectors, (copies.max(), 1, 1)), channels=1, after=1)
        left = len(vectors) * copies - np.arange(len(answer))[:, None]
        answer[left <= 0] = 0
        answer[..., -1] = left == 0
        batch = Batch.asking(question, answer)
        batch.scored[len(question) :] = left >= 0
        return batch

    def longest(self, lesson: Lesson) -> int:
        return lesson.length[1] * (lesson.copies[1] + 1) + 2

    def answer(self, question: str, player: Player) -> Answer:
        example, words = "10110010 00001111 x3", question.lower().split()
        if not re.fullmatch("x[1-9][0-9]?", words[-1]):
            raise UserError(f"end with the number of copies, from 1 to 99, as in: {example}")
        copies = int(words.pop()[1:])
        outputs = play(player, self._of(_read_bits(words, _BITS, example), np.array([copies])))
        written = _write_bits(outputs[np.cumsum(outputs[:, -1] > 0) == 0, :-1])
        return Answer.against(words * copies, written, "word")


@final
class AssociativeRecall(Task):
    """See items of three 6-bit vectors, then one of them again, and give the one after it."""

    inputs, outputs, coding = _ITEM_BITS + 2, _ITEM_BITS, Bits()
    lessons = (Lesson((2, 6)),)
    unit, lengths = "items", (2, 1000)

    def batch(self, rng: np.random.Generator, lesson: Lesson, count: int, player: Player) -> Batch:
        length, episodes = draw(rng, lesson.length), np.arange(count)
        items = rng.integers(2, size=(length, _ITEM_VECTORS, count, _ITEM_BITS))
        asked = rng.integers(length - 1, size=count)
        query, answer = (items[at, :, episodes].swapaxes(0, 1) for at in (asked, asked + 1))
        return self._of(items, query, answer)

    def _of(self, items: np.ndarray, query: Steps, answer: Steps) -> Batch:
        item_mark, query_mark = np.zeros((2, 1, query.shape[1], self.inputs))
        item_mark[..., -2] = query_mark[..., -1] = 1
        parts = [part for item in items for part in (item_mark, _widen(item, channels=2))]
        parts += [query_mark, _widen(query, channels=2), query_mark]
        return Batch.asking(np.concatenate(parts), answer)

    def longest(self, lesson: Lesson) -> int:
        return (lesson.length[1] + 2) * (_ITEM_VECTORS + 1)

    def answer(self, question: str, player: Player) -> Answer:
        example = "three words to an item, and last the item to look up"
        vectors = _read_bits(question.split(), _ITEM_BITS, f"101100 001111 110000 ({example})")
        if len(vectors) % _ITEM_VECTORS:
            raise UserError(f"give {example}")
        items = vectors.reshape(-1, _ITEM_VECTORS, 1, _ITEM_BITS)
        right = [
            _write_bits(after[:, 0])
            for item, after in pairwise(items[:-1])
            if np.array_equal(item, items[-1])
        ]
        if not right:
            raise UserError(f"the item to look up has no item after it; give {example}")
        written = _write_bits(play(player, self._of(items[:-1], items[-1], items[-1])))
        return Answer.against(written if written in right else right[0], written, "word")


@final
class PrioritySort(Task):
    """See 20 vectors of 8 bits, each with a priority, and give the highest 16 in order."""

    inputs, outputs, coding = _BITS + 2, _BITS, Bits()
    lessons = (Lesson((20, 20)),)
    quick_lessons = tuple(map(Lesson, [(2, 5), (4, 8), (6, 12), (10, 16), (20, 20)]))
    unit = "vectors"

    def batch(self, rng: np.random.Generator, lesson: Lesson, count: int, player: Player) -> Batch:
        shape = (draw(rng, lesson.length), count)
        return self._of(rng.integers(2, size=(*shape, _BITS)), rng.uniform(-1, 1, shape))

    def _of(self, vectors: Steps, priorities: Float[np.ndarray, "time batch"]) -> Batch:
        question = _widen(vectors, channels=2, after=1)
        question[:-1, :, -2], question[-1, :, -1] = priorities, 1
        order = np.argsort(-priorities, axis=0)[: len(vectors) - len(vectors) // 5]
        return Batch.asking(question, np.take_along_axis(vectors, order[..., None], axis=0))

    def longest(self, lesson: Lesson) -> int:
        return 2 * lesson.length[1] + 1

    def answer(self, question: str, player: Player) -> Answer:
        example = "10110010:0.5 00001111:-0.25"
        words, _, numbers = zip(*(word.partition(":") for word in question.split()), strict=True)
        vectors = _read_bits(list(words), _BITS, example)
        if not all(re.fullmatch(r"[-+]?(0?\.[0-9]+|0|1(\.0*)?)", number) for number in numbers):
            raise UserError(f"give each vector a priority from -1 to 1, as in: {example}")
        priorities = np.array(numbers, float)
        written = _write_bits(play(player, self._of(vectors, priorities[:, None])))
        left, right = list(zip(priorities, words, strict=True)), []
        for got in written:  # of equal priorities, any may come first
            right.append(max(left, key=lambda pair: (pair[0], pair[1] == got)))
            left.remove(right[-1])
        return Answer.against([word for _, word in right], written, "word")
