"""What programs know of any symbol, seen or not: its classes, its order, and how to change it.

It imports only the standard library, since exported programs carry these definitions.
"""

import re
import unicodedata
from collections.abc import Callable

BLANK = ""
NEXT = "next"  # the change that steps through the alphabet in order, and from its end to blank


def integer(symbol: str) -> int | None:
    return int(symbol) if re.fullmatch(r"0|-?[1-9][0-9]{0,17}", symbol) else None


def rank(symbol: str) -> tuple[int, float, str]:
    """Blank, then numbers by value, then words by character code."""
    if re.fullmatch(r"[-+]?[0-9]+(\.[0-9]+)?", symbol):
        return 1, float(symbol), symbol
    return 2 if symbol else 0, 0, symbol


def is_vowel(symbol: str) -> bool:
    """In the Latin, Greek and Cyrillic scripts, with any accent."""
    base = unicodedata.normalize("NFD", symbol.lower())[:1]
    return len(symbol) == 1 and symbol not in "йЙўЎ" and base in "aeiouıæøœəαεηιουωаеиоуыэюяіє"


def is_in(symbol: str, name: str) -> bool:
    """Whether it is of the class with this name. A blank is of none."""
    if not symbol:
        return False
    if name in ("even", "odd") or name.startswith("above "):
        number = integer(symbol)
        if number is None:
            return False
        return number > int(name[6:]) if name[0] == "a" else number % 2 == (name == "odd")
    tests: dict[str, Callable[[str], bool]] = {
        "digit": str.isdecimal,
        "letter": str.isalpha,
        "alphanumeric": str.isalnum,
        "upper case": lambda text: text[0].isupper(),
        "lower case": lambda text: text[0].islower(),
        "vowel": is_vowel,
        "consonant": lambda text: len(text) == 1 and text.isalpha() and not is_vowel(text),
        "punctuation": lambda text: not text.isalnum() and not text.isspace(),
    }
    return tests[name](symbol)


def kind_of(symbol: str) -> str:
    """Its one broad class: what is learned of some symbols carries to others of their kind."""
    if symbol.isspace():
        return "space"
    if rank(symbol)[0] == 1:
        return "digit"
    broad = ("upper case", "lower case", "punctuation")
    return next((name for name in broad if is_in(symbol, name)), "letter")


def changed(symbol: str, change: str) -> str | None:
    """By "upper", "lower", or a sum such as "+2". None if a sum meets what is no whole number."""
    if not symbol or not change:
        return symbol
    if change in ("upper", "lower"):
        return symbol.upper() if change == "upper" else symbol.lower()
    number = integer(symbol)
    return None if number is None else str(number + int(change))


TEXT_CLASSES = (
    "digit",
    "letter",
    "alphanumeric",
    "upper case",
    "lower case",
    "vowel",
    "consonant",
    "punctuation",
)
CLASS_NAME = "|".join([*TEXT_CLASSES, "even", "odd", "above -?[0-9]{1,18}"])
CHANGE_NAME = "|upper|lower|next|[-+][0-9]{1,19}"
