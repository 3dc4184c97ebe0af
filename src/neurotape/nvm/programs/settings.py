"""The settings of `induce`. None of them tunes the search to a task."""

from dataclasses import dataclass
from typing import Annotated, Literal

from msgspec import Meta

from neurotape.options import Positive, option

MAX_EXAMPLE_LENGTH = 256
MAX_SYMBOLS = 100_000
REWARD_LIMITS = (10, 64, 64)  # the fewest examples, the longest list, and the most symbols
Method = Literal["auto", "slices", "enumeration", "merging", "gradient", "reward"]


@dataclass(frozen=True)
class InduceSettings:
    time_limit: Positive = option(120.0, "Seconds that a trial may search.")
    method: Method = option("auto", "Search by this method alone. Default: each in turn.")
    split: Literal["characters", "words"] | None = option(
        None, "What a symbol is. Default: decided from the examples."
    )
    input_column: str | None = option(None, "The inputs' column, by name or number.")
    output_column: str | None = option(None, "The outputs' column, by name or number.")
    symbols: Annotated[int, Meta(ge=2, le=1000)] | None = option(
        None, "A built-in task or a function uses the symbols 1 to this."
    )
    examples: Annotated[int, Meta(ge=3, le=10_000)] = option(
        200, "How many examples of a built-in task to draw."
    )
    length: Annotated[int, Meta(ge=3, le=64)] = option(10, "The longest of them.")
