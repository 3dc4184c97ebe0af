"""Input and output: the heap cells of two registers, from address 0 up to the first null."""

import itertools
import re
import textwrap
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from typing import cast, get_args

from neurotape.data.alphabet import Alphabet
from neurotape.data.examples import show
from neurotape.data.notation import Notation, read, write
from neurotape.errors import UserError, unknown
from neurotape.nvm.assembly.language import NULL, symbol_of, word_for, words_in

INPUT, OUTPUT = "input", "output"
FAILURE = "failure"  # in a file with a notation, this register may say why there is no output

_OTHERS = "..."
_MOST_SHOWN = 200  # characters of an alphabet, in a message

Cells = Mapping[tuple[int, str], str]


def directives(
    alphabet: Iterable[str] | None, notation: Notation, once: Sequence[str] = ()
) -> list[str]:
    """Comments that say what a program takes. With no alphabet, it takes any symbol."""
    words = [_OTHERS] if alphabet is None else [word_for(s, [_OTHERS]) for s in alphabet]
    lines = [" ".join(["#alphabet:", *words]), f"#notation: {notation}"]
    return lines + [" ".join(["#once:", *map(word_for, once)])] * bool(once)


def _directive(name: str, source: str) -> list[str] | None:
    found = re.search(rf"^#{name}:(.*)$", source, re.MULTILINE)
    return words_in(found[1]) if found else None


def wants_input(source: str) -> bool:
    return _directive("alphabet", source) is not None


def notation_of(source: str) -> Notation | None:
    words = _directive("notation", source)
    if words is None:
        return None
    if " ".join(words) not in get_args(Notation):
        raise unknown("#notation", " ".join(words), get_args(Notation))
    return cast(Notation, " ".join(words))


def input_symbols(items: str | Iterable[object], source: str) -> list[str]:
    """The symbols of an input, if the source's directives allow it."""
    declared = _directive("alphabet", source)
    known = [_OTHERS] if declared is None else declared
    alphabet = Alphabet(tuple(symbol_of(word) for word in known if word != _OTHERS))
    if not isinstance(items, str):
        symbols = list(map(str, items))
    elif notation := notation_of(source):
        symbols = list(read(items, notation))
    else:  # words; or the characters of one word, if the alphabet is all single characters
        symbols = alphabet.split(items)
        if _OTHERS in known and not set(symbols) <= set(alphabet.symbols):
            symbols = unicodedata.normalize("NFC", items).split()
    for symbol in symbols:
        if not symbol or (_OTHERS not in known and symbol not in alphabet.symbols):
            takes = textwrap.shorten(" ".join(known), _MOST_SHOWN, placeholder=" and more")
            raise UserError(f"unknown symbol {symbol!r}; this program takes {takes}")
    for mark in map(symbol_of, _directive("once", source) or []):
        if symbols.count(mark) != 1 or mark in (symbols[0], symbols[-1]):
            raise UserError(
                f"{show(symbols)} is not an input of this program; "
                f"give exactly one {mark!r}, with symbols before and after it"
            )
    return symbols


def output_text(symbols: Sequence[str], source: str) -> str:
    return write(symbols, notation_of(source) or "words")


def input_cells(symbols: Sequence[str]) -> Cells:
    return {(address, INPUT): symbol for address, symbol in enumerate([*symbols, NULL])}


def output_in(cells: Cells) -> list[str]:
    symbols = (cells.get((address, OUTPUT), NULL) for address in itertools.count())
    return list(itertools.takewhile(lambda symbol: symbol != NULL, symbols))
