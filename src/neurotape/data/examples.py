"""Examples of a list-to-list rule, checked for size and consistency."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from neurotape.errors import UserError

MAX_EXAMPLES = 100_000

Symbols = tuple[str, ...]


class Example(NamedTuple):
    input: Symbols
    output: Symbols
    line: int = 0  # where a file had it


def show(symbols: Sequence[str]) -> str:
    text = " ".join(symbols)
    return repr(text if len(text) <= 60 else text[:57] + "...")


def distinct(examples: Iterable[Example], source: str, unit: str = "line") -> list[Example]:
    """Drop repeated examples, and refuse contradictory ones."""
    by_input: dict[Symbols, Example] = {}
    for count, example in enumerate(examples, start=1):
        if count > MAX_EXAMPLES:
            raise UserError(
                f"{source}, {unit} {example.line}: more than {MAX_EXAMPLES:,} examples; use fewer"
            )
        first = by_input.setdefault(example.input, example)
        if first.output != example.output:
            raise UserError(
                f"{source}, {unit} {example.line}: the input {show(example.input)} gives "
                f"{show(example.output)}, which contradicts {show(first.output)} on {unit} "
                f"{first.line}; remove or correct one"
            )
    if len(by_input) < 2:
        raise UserError(f"{source} needs at least 2 different examples, and has {len(by_input)}")
    return list(by_input.values())


def check_limits(examples: Iterable[Example], source: str, length: int, symbols: int) -> None:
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
        raise UserError(f"{source}, line {example.line}: {problem}")


def alphabet_of(examples: Iterable[Example]) -> Symbols:
    """Numbers in order of value, then words in dictionary order: the order of comparisons."""

    def rank(symbol: str) -> tuple[bool, float, str]:
        number = re.fullmatch(r"[-+]?[0-9]+(\.[0-9]+)?", symbol)
        return (not number, float(symbol) if number else 0, symbol)

    return tuple(sorted({s for each in examples for s in each.input + each.output}, key=rank))
