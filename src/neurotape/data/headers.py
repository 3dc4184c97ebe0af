"""Tells whether the first row of a table names its columns or is an example like the rest."""

import re
from collections.abc import Callable, Sequence

Pair = tuple[str, str]

_NAME = re.compile(r"[^\W\d_][\w ()./-]{0,39}")
_HEADING = re.compile(
    r"(in|out|input|output|source|src|target|tgt|from|to|before|after|old|new|x|y|question|answer"
    r"|prompt|completion|response|query|result|expected|original|raw|clean|key|value|label|class"
    r"|text|string|word|sentence|list|sequence|seq|name|firstname|lastname|surname|first|last"
    r"|initial|lemma|form|verb|noun|infinitive|present|past|singular|plural|reverse|reversed"
    r"|sorted|plain|cipher|col|column)s?"
)
_ENOUGH_ROWS = 5  # to trust what they have in common
_SMALL_ALPHABET = 12


def is_header(first: Pair, rest: Sequence[Pair]) -> bool | None:
    """None if the data cannot tell."""
    if first[0] == first[1] or not all(_NAME.fullmatch(cell) for cell in first):
        return False
    if not rest:
        return all(map(_is_heading, first))
    if _in_other_letters(first, rest):
        return True
    underscored = "_" in "".join(first) and not any("_" in a + b for a, b in rest)
    named = underscored or all(map(_is_heading, first))
    held, broken = _compare(first, rest)
    if held and not broken:
        return None if named else False
    if named or {"input", "output"} & set(map(str.lower, first)):
        return True
    if broken and any(map(_is_heading, first)):
        return True
    same_lengths = all(len(source) == len(target) for source, target in (first, *rest))
    return False if same_lengths or _in_same_symbols(first, rest) else None


def _is_heading(cell: str) -> bool:
    return any(_HEADING.fullmatch(word) for word in re.findall(r"[^\W\d_]+", cell.lower()))


def _letters(text: str) -> set[str]:
    return set(filter(str.isalpha, text.lower()))


def _trigrams(text: str) -> set[str]:
    return {text[start : start + 3] for start in range(len(text) - 2)}


def _share_a_stem(source: str, target: str) -> bool:
    source, target = source.lower(), target.lower()
    if source[: max(2, len(source) - 2)] in target:
        return True
    # Headings may share three letters by chance, as "present" and "preterite" do.
    return len(_trigrams(source) & _trigrams(target)) > _is_heading(source)


_RELATIONS: tuple[Callable[[str, str], bool], ...] = (
    lambda source, target: _letters(target) <= _letters(source),
    lambda source, target: _letters(source) <= _letters(target),
    _share_a_stem,
)


def _compare(first: Pair, rest: Sequence[Pair]) -> tuple[bool, bool]:
    """Whether its cells have a relation that most rows' have, and lack one that nearly all have."""
    held = broken = False
    for relation in _RELATIONS:
        share = sum(relation(*pair) for pair in rest) / len(rest)
        if relation(*first):
            held |= share >= 0.5
        else:
            broken |= share >= 0.95 and len(rest) >= _ENOUGH_ROWS
    return held, broken


def _in_other_letters(first: Pair, rest: Sequence[Pair]) -> bool:
    """Whether it has a word above a column of numbers, or of a few other letters such as DNA's."""
    for cell, column in zip(first, zip(*rest, strict=True), strict=True):
        text = "".join(column).lower()
        known, count = _letters(text), sum(map(str.isalpha, text))
        # Letters that have each come up many times are the whole alphabet.
        is_complete = len(known) <= _SMALL_ALPHABET and count >= 8 * len(known)
        if len(rest) > 1 and text and is_complete and len(_letters(cell) - known) > bool(known):
            return True
    return False


def _in_same_symbols(first: Pair, rest: Sequence[Pair]) -> bool:
    """Whether the other rows have all its words, or all its letters in a small alphabet."""
    words = {word for pair in rest for cell in pair for word in cell.split()}
    letters = _letters("".join(words))
    return all(
        words.issuperset(cell.split())
        or (len(letters) <= _SMALL_ALPHABET and _letters(cell) <= letters)
        for cell in first
    )
