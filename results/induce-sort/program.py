"""Learned from examples by neurotape induce.

    python program.py INPUT    answers that input, or with none, each line of standard input

It always takes this one program, as `neurotape run --guess` does, even on an input that the
examples leave open. The blank, which follows the last symbol, is "".
"""

import ast
import json
import re
import sys
import unicodedata
from collections.abc import Sequence
from typing import Literal

NOTATION = 'words'
ALPHABET = ('1', '2', '3', '4')


def run(symbols: Sequence[str]) -> list[str] | None:
    """The output, or None if no rule fits, a step fails or it does not halt."""
    symbols = list(symbols)
    size = len(symbols) + 1
    tape = [*symbols, ""]
    head = 0
    register = ""
    ring = sorted({"", *ALPHABET, *symbols}, key=rank)
    following = dict(zip(ring, [*ring[1:], ""]))
    state, output = "A", []
    for _ in range(step_limit(len(ring) + 2, len(symbols))):
        if state == "A":
            if tape[head] == '':
                if (value := following.get(register)) is None:
                    return None
                register = value
                head = (head + 1) % size
                state = "B"
            else:
                head = (head + 1) % size
        elif state == "B":
            if register == '':
                return [symbol for symbol in output if symbol]
            elif tape[head] == '':
                if (value := following.get(register)) is None:
                    return None
                register = value
                head = (head + 1) % size
            elif tape[head] == register:
                output.append(tape[head])
                head = (head + 1) % size
            else:
                head = (head + 1) % size
    return None


def answer(text: str) -> str | None:
    """As `run`, on text that is written as the examples were."""
    output = run(read(text, NOTATION))
    return None if output is None else write(output, NOTATION)


Notation = Literal["words", "text", "characters", "spaced characters"]
Symbols = tuple[str, ...]
_QUOTED = (
    r"'(?:[^'\\\n\0]|\\[\\'nrt]|\\x[0-9a-f]{2})*+'"
    r'|"(?:[^"\\]|\\["\\/nrt]|\\u[0-9a-fA-F]{4})*+"'
)
_NUMBER = r"[-+]?\d++(?:\.\d*+)?(?:e[-+]?\d++)?"
_NUMPY_SCALAR = re.compile(rf"np\.\w++\(({_QUOTED}|{_NUMBER})\)")
_BARE = r"""[^\s,\[\]'"]++"""
_ITEM = re.compile(rf"{_QUOTED}|{_BARE}")
_WITH_COMMAS = re.compile(rf"\[\s*+(?:{_ITEM.pattern})(?:\s*+,\s*+(?:{_ITEM.pattern}))++\s*+\]")
_LITERAL = rf"(?:{_QUOTED}|{_NUMBER}|True|False)"
_WITH_SPACES = re.compile(
    rf"\[ *+{_LITERAL}(?:\s++{_LITERAL})*+\]|\[(?=.*\.)(?:\s*+{_NUMBER})++ ++\]"
)
_SHORT = re.compile(rf"\[(?:{_BARE})?\]")


def from_arguments(arguments: Sequence[str], notation: Notation) -> str:
    """A command's arguments as one input. Where no example had a space, G A T means GAT."""
    spelled = notation == "characters" and all(len(argument) == 1 for argument in arguments)
    return ("" if spelled else " ").join(arguments)


def _unquote(item: str) -> str:
    if item.startswith('"'):
        return json.loads(item, strict=False)
    return ast.literal_eval(item) if item.startswith("'") else item


def parse_list(text: str) -> Symbols | None:
    """The items of "[4, 2]", "['a', 'b']", "[4 2]" or "[]"; None for any other text."""
    text = _NUMPY_SCALAR.sub(r"\1", text.strip())
    if not any(form.fullmatch(text) for form in (_WITH_COMMAS, _WITH_SPACES, _SHORT)):
        return None
    return tuple(map(_unquote, _ITEM.findall(text)))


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


def write(symbols: Sequence[str], notation: Notation) -> str:
    return ("" if notation in ("text", "characters") else " ").join(symbols)


def step_limit(symbols: int, length: int) -> int:
    """Rules enough for a pass over the input for every symbol, with a wide margin."""
    return 4 * (symbols + 5) * (length + 2)


def rank(symbol: str) -> tuple[int, float, str]:
    """Blank, then numbers by value, then words by character code."""
    if re.fullmatch(r"[-+]?[0-9]+(\.[0-9]+)?", symbol):
        return 1, float(symbol), symbol
    return 2 if symbol else 0, 0, symbol


if __name__ == "__main__":
    status = 0
    for line in [from_arguments(sys.argv[1:], NOTATION)] if sys.argv[1:] else sys.stdin:
        result = answer(line)
        if result is None:
            print(f"no answer for {line.strip()!r}", file=sys.stderr)
            status = 1
        print(result or "", flush=True)
    sys.exit(status)
