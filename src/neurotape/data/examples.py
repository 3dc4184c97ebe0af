"""Examples of a list-to-list rule, checked for size and consistency."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from neurotape.data.symbols import rank
from neurotape.errors import UserError

MAX_EXAMPLES = 100_000
PAIRS = "examples"  # what messages call examples that came from Python, and so have no lines

Symbols = tuple[str, ...]
Pair = tuple[Symbols, Symbols]
Cell = str | Symbols  # text still to be split, or a list that came split


class Example(NamedTuple):
    input: Symbols
    output: Symbols
    line: int = 0  # where a file had it


class Row(NamedTuple):
    """An example as it was written."""

    input: Cell
    output: Cell
    line: int

    @property
    def cells(self) -> tuple[Cell, Cell]:
        return self.input, self.output


def show(symbols: Sequence[str]) -> str:
    text = ("" if " " in symbols else " ").join(symbols)
    return repr(text if len(text) <= 60 else text[:57] + "...")


def place(source: str, line: int) -> str:
    return f"{'example' if source == PAIRS else 'line'} {line}"


def distinct(examples: Iterable[Example]) -> list[Example]:
    """The first of each set of exact repeats."""
    firsts: dict[tuple[Symbols, Symbols], Example] = {}
    for example in examples:
        firsts.setdefault((example.input, example.output), example)
    return list(firsts.values())


def refuse_contradictions(examples: Iterable[Example], source: str) -> None:
    by_input: dict[Symbols, Example] = {}
    for example in examples:
        first = by_input.setdefault(example.input, example)
        if first.output != example.output:
            raise UserError(
                f"{source}, {place(source, example.line)}: the input {show(example.input)} gives "
                f"{show(example.output)}, which contradicts {show(first.output)} on "
                f"{place(source, first.line)}; remove or correct one"
            )


def check_limits(examples: Iterable[Example], source: str, length: int, symbols: int) -> None:
    if problem := past_limits(examples, source, length, symbols):
        raise UserError(problem)


def past_limits(examples: Iterable[Example], source: str, length: int, symbols: int) -> str | None:
    """The message for the first example that is past a limit."""
    seen: set[str] = set()
    for example in examples:
        seen.update(example.input, example.output)
        longest = max(len(example.input), len(example.output))
        if longest > length:
            problem = f"a list of {longest:,} symbols is past the limit of {length}; shorten it"
        elif len(seen) > symbols:
            problem = f"more than {symbols} different symbols so far; use a smaller alphabet"
        else:
            continue
        return f"{source}, {place(source, example.line)}: {problem}"
    return None


def alphabet_of(examples: Iterable[Example]) -> Symbols:
    """Numbers in order of value, then words in dictionary order: the order of comparisons."""
    return tuple(sorted({s for each in examples for s in each.input + each.output}, key=rank))
