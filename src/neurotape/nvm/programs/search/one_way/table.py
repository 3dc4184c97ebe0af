"""A deterministic one-way transducer, as a table."""

from collections.abc import Sequence
from typing import NamedTuple

Pair = tuple[Sequence[int], Sequence[int]]
"""An input and its output. Symbols count from 1, in one alphabet for both."""


class Transducer(NamedTuple):
    """A subsequential transducer that starts in state 0."""

    edges: dict[tuple[int, int], tuple[tuple[int, ...], int]]
    """(state, symbol) -> (emitted symbols, next state)."""
    finals: dict[int, tuple[int, ...]]
    """What a state emits at the end of the input."""
