"""The symbol table: words to the numbers 1, 2, 3 and so on. 0 is the internal padding."""

import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from neurotape.data.bracketed_lists import parse_list
from neurotape.data.examples import Example, Symbols, place, show
from neurotape.data.notation import read
from neurotape.errors import UserError


@dataclass(frozen=True)
class Alphabet:
    symbols: Symbols
    padding: str | None = None  # how to type the padding, for a task whose inputs hold it

    @staticmethod
    def numbered(count: int, padding: str | None = None) -> "Alphabet":
        return Alphabet(tuple(str(number) for number in range(1, count + 1)), padding)

    @property
    def size(self) -> int:
        """The number of symbols, counting the padding."""
        return len(self.symbols) + 1

    @cached_property
    def has_words(self) -> bool:
        return any(len(symbol) > 1 for symbol in self.symbols)

    @cached_property
    def is_text(self) -> bool:
        """Whether a space is a symbol, and so cannot separate them."""
        return any(symbol.isspace() for symbol in self.symbols)

    @cached_property
    def _numbers(self) -> dict[str | None, int]:
        return {symbol: number for number, symbol in enumerate((self.padding, *self.symbols))}

    def split(self, text: str) -> list[str]:
        """Words, or a list in brackets. If every symbol is a character, one word is split."""
        if self.is_text:
            return list(read(text, "text"))
        text = unicodedata.normalize("NFC", text)
        words = text.split()
        symbols = list(words[0]) if len(words) == 1 and not self.has_words else words
        if all(symbol in self._numbers for symbol in symbols):
            return symbols
        items = parse_list(text)
        return symbols if items is None else list(items)

    def encode(self, symbols: Iterable[str]) -> list[int]:
        try:
            return [self._numbers[symbol] for symbol in symbols]
        except KeyError as error:
            raise UserError(
                f"unknown symbol {show(error.args)}; this run knows {show(self.symbols)}"
            ) from None

    def encode_example(self, example: Example, source: str) -> tuple[list[int], list[int]]:
        try:
            return self.encode(example.input), self.encode(example.output)
        except UserError as error:
            raise UserError(f"{source}, {place(source, example.line)}: {error}") from None

    def decode(self, numbers: Iterable[int]) -> list[str]:
        """The symbols, with the padding dropped."""
        return [self.symbols[number - 1] for number in numbers if number]
