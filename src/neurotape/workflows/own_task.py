"""A user's own task, given as a file, a list of pairs or a function, and kept as plain JSON."""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec

from neurotape.data.alphabet import Alphabet
from neurotape.data.example_files import read_examples
from neurotape.data.examples import Example, Symbols, distinct, show
from neurotape.errors import UserError, unknown
from neurotape.nvm.machine import Machine

Function = Callable[[list[Any]], Iterable[Any]]
Pairs = Iterable[tuple[Iterable[Any], Iterable[Any]]]
TaskLike = str | os.PathLike[str] | Function | Pairs


@dataclass(frozen=True)
class OwnTask:
    examples: list[Example] = field(default_factory=list)
    machine: Machine | None = None

    def dump(self) -> str:
        return msgspec.json.encode(self).decode() if self.examples or self.machine else ""

    @staticmethod
    def load(text: str) -> "OwnTask":
        try:
            return msgspec.json.decode(text or "{}", type=OwnTask)
        except msgspec.DecodeError as error:
            raise UserError(f"the run's task.json is damaged ({error}); restore it") from None


def gather_examples(
    task: str | os.PathLike[str] | Pairs, builtins: Iterable[str] = (), *, whole_words: bool = False
) -> tuple[str, list[Example]]:
    """A name for the task, and its examples."""
    if isinstance(task, str | os.PathLike):
        path = Path(task)
        if builtins and not path.exists() and not path.suffix:
            raise unknown("task", str(task), builtins)
        return path.name, read_examples(path, whole_words=whole_words)
    return "examples", _from_pairs(task, "examples")


def apply_function(
    function: Function, inputs: Iterable[Sequence[int]]
) -> tuple[str, list[Example]]:
    name = getattr(function, "__name__", "function").strip("<>")
    return name, _from_pairs(((items, function(list(items))) for items in inputs), name)


def _from_pairs(pairs: Pairs, name: str) -> list[Example]:
    def words(items: Iterable[Any], number: int) -> Symbols:
        where = f"{name}, example {number}"
        if not isinstance(items, Iterable):
            raise UserError(f"{where}: {items!r} is not a list; write [{items!r}]")
        if isinstance(items, str) and " " in items:
            items = items.split()
        symbols = tuple(map(str, items))
        if any(symbol.split() != [symbol] for symbol in symbols):
            raise UserError(f"{where}: a symbol is empty or has a space; use single words")
        return symbols

    examples = (
        Example(words(items, number), words(answer, number), number)
        for number, (items, answer) in enumerate(pairs, start=1)
    )
    return distinct(examples, name, unit="example")


def describe_examples(lengths: Sequence[int], alphabet: Alphabet) -> str:
    span = " to ".join(map(str, dict.fromkeys([min(lengths), max(lengths)])))
    return (
        f"{len(lengths):,} different examples with inputs of length {span}, "
        f"over {len(alphabet.symbols)} symbols {show(alphabet.symbols)}"
    )
