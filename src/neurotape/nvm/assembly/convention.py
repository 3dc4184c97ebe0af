"""Input and output: the heap cells of two registers, from address 0 up to the first null."""

import itertools
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence

from neurotape.data.alphabet import Alphabet
from neurotape.errors import UserError
from neurotape.nvm.assembly.language import NULL, symbol_of, word_for, words_in

INPUT, OUTPUT = "input", "output"

_OTHERS = "..."
_ALPHABET = re.compile(r"^#alphabet:(.*)$", re.MULTILINE)

Cells = Mapping[tuple[int, str], str]


def alphabet_line(symbols: Iterable[str], *, others: bool) -> str:
    """A comment that says what a program takes. With `others`, any other word is welcome too."""
    words = [word_for(symbol, [_OTHERS]) for symbol in symbols]
    return " ".join(["#alphabet:", *words, *[_OTHERS] * others])


def wants_input(source: str) -> bool:
    return bool(_ALPHABET.search(source))


def input_symbols(given: str | Iterable[object], source: str) -> list[str]:
    """Words; or the characters of one word, if the source's alphabet is all single characters."""
    declared = _ALPHABET.search(source)
    known = words_in(declared[1]) if declared else [_OTHERS]
    alphabet = Alphabet(tuple(symbol_of(word) for word in known if word != _OTHERS))
    if isinstance(given, str):
        symbols = alphabet.split(given)
        if _OTHERS in known and not set(symbols) <= set(alphabet.symbols):
            symbols = unicodedata.normalize("NFC", given).split()
    else:
        symbols = list(map(str, given))
    for symbol in symbols:
        if not symbol or (_OTHERS not in known and symbol not in alphabet.symbols):
            raise UserError(f"unknown symbol {symbol!r}; this program takes {' '.join(known)}")
    return symbols


def input_cells(symbols: Sequence[str]) -> Cells:
    return {(address, INPUT): symbol for address, symbol in enumerate([*symbols, NULL])}


def output_in(cells: Cells) -> list[str]:
    each = (cells.get((address, OUTPUT), NULL) for address in itertools.count())
    return list(itertools.takewhile(lambda symbol: symbol != NULL, each))
