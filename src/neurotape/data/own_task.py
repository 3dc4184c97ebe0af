"""A user's own task, given as a file, a list of pairs or a function, and kept as plain JSON."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

import msgspec

from neurotape.data.alphabet import Alphabet
from neurotape.data.example_columns import ColumnNames
from neurotape.data.example_files import read_rows
from neurotape.data.examples import (
    MAX_EXAMPLES,
    PAIRS,
    Cell,
    Example,
    Row,
    place,
    refuse_contradictions,
    show,
)
from neurotape.data.notation import Notation
from neurotape.data.readings import Reading, Split, readings_of, split_rows, training_reading
from neurotape.errors import UserError, unknown

Function = Callable[[list[Any]], Iterable[Any]]
Pairs = Iterable[tuple[Iterable[Any], Iterable[Any]]]
Examples = str | os.PathLike[str] | Pairs
TaskLike = Examples | Function


@dataclass(frozen=True)
class OwnExamples:
    """As a run stores them. A built-in task stores nothing."""

    examples: list[Example] = field(default_factory=list)

    def dump(self) -> str:
        return msgspec.json.encode(self).decode() if any(vars(self).values()) else ""


def gather_readings(
    task: Examples,
    builtins: Iterable[str] = (),
    *,
    split: Split | None = None,
    columns: ColumnNames = (None, None),
    notation: Notation | None = None,
) -> tuple[str, list[Reading]]:
    """A name for the task, and the plausible readings of its examples, likeliest first.

    There is one reading if `split` or `notation` is given. Contradictory examples are kept.
    """
    name, rows, notes = _gather_rows(task, builtins, columns, as_written=bool(split or notation))
    readings = readings_of(rows, name, split, notation)
    return name, [reading._replace(notes=notes) for reading in readings]


def gather_examples(
    task: Examples, builtins: Iterable[str], length: int, symbols: int
) -> tuple[str, Reading]:
    """A name for the task, and the one reading to train a model on, within its limits."""
    name, rows, notes = _gather_rows(task, builtins)
    reading = training_reading(rows, name, length, symbols)
    _check_trainable(reading.examples, name)
    return name, reading._replace(notes=notes + reading.notes)


def gather_tests(task: Examples, alphabet: Alphabet) -> tuple[str, list[Example]]:
    """Examples to score a trained model on, split as its inputs are."""
    name, rows, _ = _gather_rows(task, as_written="E" in alphabet.symbols)
    examples = split_rows(rows, alphabet.split)
    refuse_contradictions(examples, name)
    return name, examples


def apply_function(
    function: Function, inputs: Iterable[Sequence[int]]
) -> tuple[str, list[Example]]:
    name = getattr(function, "__name__", "function").strip("<>")
    rows = _limited(_pair_rows(((items, function(list(items))) for items in inputs), name), PAIRS)
    examples = readings_of(rows, PAIRS)[0].examples
    _check_trainable(examples, PAIRS)
    return name, examples


def _gather_rows(
    task: Examples,
    builtins: Iterable[str] = (),
    columns: ColumnNames = (None, None),
    *,
    as_written: bool = False,
) -> tuple[str, list[Row], tuple[str, ...]]:
    """The name, the rows and the notes. With `as_written`, a rounded number is only noted."""
    if not isinstance(task, str | os.PathLike):
        if any(columns):
            raise UserError("pairs have no columns; leave out input_column and output_column")
        return PAIRS, _limited(_pair_rows(task, PAIRS), PAIRS), ()
    path = Path(task)
    if builtins and not path.exists() and not path.suffix:
        raise unknown("task", str(task), builtins)
    rows, notes = read_rows(path, columns, as_written=as_written)
    return path.name, _limited(rows, path.name), notes


def _pair_rows(pairs: Pairs, name: str) -> Iterator[Row]:
    def cell(items: Iterable[Any], where: str) -> Cell:
        if not isinstance(items, Iterable):
            raise UserError(f"{where}: {items!r} is not a list; write [{items!r}]")
        return items if isinstance(items, str) else tuple(map(str, items))

    for number, pair in enumerate(pairs, start=1):
        where = f"{name}, example {number}"
        cells = list(pair) if isinstance(pair, Iterable) and not isinstance(pair, str) else []
        if len(cells) != 2:
            raise UserError(f"{where}: {pair!r} is not a pair; write (input, output)")
        yield Row(cell(cells[0], where), cell(cells[1], where), number)


def _limited(rows: Iterable[Row], name: str) -> list[Row]:
    taken = list(islice(rows, MAX_EXAMPLES + 1))
    if not taken:
        raise UserError(f"{name} has no examples; give an input and its output for each")
    if len(taken) > MAX_EXAMPLES:
        raise UserError(
            f"{name}, {place(name, taken[-1].line)}: more than {MAX_EXAMPLES:,} examples; use fewer"
        )
    return taken


def _check_trainable(examples: Sequence[Example], name: str) -> None:
    refuse_contradictions(examples, name)
    if len(examples) < 2:
        raise UserError(f"{name} needs at least 2 different examples, and has {len(examples)}")


def describe_examples(lengths: Sequence[int], alphabet: Alphabet) -> str:
    span = " to ".join(map(str, dict.fromkeys([min(lengths), max(lengths)])))
    return (
        f"{len(lengths):,} different examples with inputs of length {span}, "
        f"over {len(alphabet.symbols)} symbols {show(alphabet.symbols)}"
    )
