"""How a list of symbols is written as text."""

import unicodedata
from collections.abc import Sequence
from typing import Literal

from neurotape.data.bracketed_lists import parse_list
from neurotape.data.examples import Symbols

# With "text", a space is a symbol like any other. "characters" is the same, but the examples had
# none. "spaced characters" reads "G A T" or "GAT", and is written with spaces.
Notation = Literal["words", "text", "characters", "spaced characters"]


def split_of(notation: Notation) -> Literal["characters", "words"]:
    return "words" if notation == "words" else "characters"


def read(text: str, notation: Notation) -> Symbols:
    text = unicodedata.normalize("NFC", text).strip()
    if notation == "words" and (items := parse_list(text)) is not None:
        return items
    words = text.split()
    if notation == "words" or (
        notation == "spaced characters" and all(len(word) == 1 for word in words)
    ):
        return tuple(words)
    return tuple(text.replace("\N{NO-BREAK SPACE}", " "))


def from_arguments(arguments: Sequence[str], notation: Notation) -> str:
    """A command's arguments as one input. Where no example had a space, G A T means GAT."""
    spelled = notation == "characters" and all(len(argument) == 1 for argument in arguments)
    return ("" if spelled else " ").join(arguments)


def write(symbols: Sequence[str], notation: Notation) -> str:
    return ("" if notation in ("text", "characters") else " ").join(symbols)
