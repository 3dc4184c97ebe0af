"""The settings of `induce`. None of them tunes the search to a task."""

from dataclasses import dataclass
from typing import Annotated

from msgspec import Meta

from neurotape.options import Positive, option

MAX_EXAMPLE_LENGTH = 64
MAX_SYMBOLS = 64


@dataclass(frozen=True)
class InduceSettings:
    time_limit: Positive = option(120.0, "Seconds that a trial may search.")
    symbols: Annotated[int, Meta(ge=2, le=MAX_SYMBOLS)] | None = option(
        None, "A built-in task or a function uses the symbols 1 to this."
    )
    examples: Annotated[int, Meta(ge=10, le=10_000)] = option(
        200, "How many examples of a built-in task to draw."
    )
    length: Annotated[int, Meta(ge=3, le=MAX_EXAMPLE_LENGTH)] = option(10, "The longest of them.")
