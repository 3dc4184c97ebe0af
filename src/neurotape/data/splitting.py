"""Decides from the examples whether their symbols are characters or words."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from neurotape.data.examples import Cell, Row, Symbols
from neurotape.data.notation import Notation

_NUMBER = re.compile(r"[-+]?\d+(\.\d*)?")
_SMALL_NUMBER = re.compile(r"-?\d\d?")
_MOST = 0.8  # a share that leaves room for wrong labels

Words = Sequence[tuple[Symbols, Symbols]]  # each row's input and output, split at spaces


def plausible_notations(rows: Sequence[Row]) -> list[Notation]:
    """One or two, likeliest first."""
    pairs = _words(rows)
    if any(not isinstance(cell, str) for row in rows for cell in row.cells):
        return _beside_lists(rows)
    if all(len(cell) < 2 for pair in pairs for cell in pair):
        outputs = [word for _, output in pairs for word in output]
        has_words = any(len(word) > 1 for word in _all_words(pairs))
        whole = _all_numbers(_all_words(pairs)) or _recur(outputs)
        return ["characters", "words"] if has_words and whole else ["characters"]
    if stray_space(rows):
        return ["text"]
    words = _all_words(pairs)
    if all(len(word) == 1 or _SMALL_NUMBER.fullmatch(word) for word in words):
        return ["words"]
    if spaces_are_rare(rows):
        return ["text", "words"] if _shares(pairs)[2] >= _MOST else ["text"]
    if _all_numbers(word for word in words if len(word) > 1):
        return _of_numbers(pairs)
    return _of_words(pairs)


def characters_or_text(rows: Sequence[Row]) -> Notation:
    cells = (cell.strip() if isinstance(cell, str) else cell for row in rows for cell in row.cells)
    return "text" if any(symbol.isspace() for cell in cells for symbol in cell) else "characters"


def spaces_are_rare(rows: Sequence[Row]) -> bool:
    """Whether most inputs are one word, which is in no longer list and so is hardly a symbol."""
    pairs = _words(rows)
    listed = {word for pair in pairs for cell in pair if len(cell) > 1 for word in cell}
    alone = sum(
        len(items) == 1 and len(items[0]) > 1 and items[0] not in listed for items, _ in pairs
    )
    return 2 * alone > len(pairs)


def stray_space(rows: Sequence[Row]) -> tuple[str, int] | None:
    """A cell and its line, if hardly any has a space, and the other cell of its row has none."""
    texts = [
        ([cell.strip() for cell in row.cells if isinstance(cell, str) and _is_spaced(cell)], row)
        for row in rows
    ]
    spaced = [(cells, row.line) for cells, row in texts if cells]
    if len(spaced) > max(2, len(rows) // 100) or not spaces_are_rare(rows):
        return None
    return next(((cells[0], line) for cells, line in spaced if len(cells) == 1), None)


def _is_spaced(text: str) -> bool:
    return len(text.split()) > 1


def _split(cell: Cell) -> Symbols:
    return tuple(cell.split()) if isinstance(cell, str) else cell


def _words(rows: Sequence[Row]) -> Words:
    """Repeated rows count once, or every word would seem to recur."""
    return list(dict.fromkeys((_split(row.input), _split(row.output)) for row in rows))


def _all_words(pairs: Words) -> set[str]:
    return {word for pair in pairs for cell in pair for word in cell}


def _all_numbers(words: Iterable[str]) -> bool:
    return all(map(_NUMBER.fullmatch, words))


def _recur(words: Sequence[str], times: int = 2) -> bool:
    return times * len(set(words)) <= len(words)


def _beside_lists(rows: Sequence[Row]) -> list[Notation]:
    """Lists are words; but beside lists of single characters, strings are characters."""
    cells = [cell for row in rows for cell in row.cells]
    items = {item for cell in cells if not isinstance(cell, str) for item in cell}
    texts = [cell.strip() for cell in cells if isinstance(cell, str)]
    words = [word for text in texts for word in text.split()]
    if any(len(item) != 1 for item in items):
        return ["words"]
    if any(map(str.isspace, items)):
        return ["text"]
    long_words = [word for word in words if len(word) > 1]
    if not long_words or (any(map(_is_spaced, texts)) and _all_numbers(long_words)):
        return ["words"]
    characters = characters_or_text(rows)
    if not _all_numbers(words) and not _recur(words):
        return [characters]
    # A sum or a label is one symbol. A string that spells out its row's list is not.
    spelled = sum(len(a) == len(b) or set(b) <= set(a) for a, b, _ in rows)
    return [characters, "words"] if spelled >= _MOST * len(rows) else ["words", characters]


def _of_numbers(pairs: Words) -> list[Notation]:
    """Numbers are values, unless they look like groups of digits, as in a telephone number."""
    changed = [
        ("".join(items), "".join(answer))
        for items, answer in pairs
        if not set(answer) <= set(items)
    ]
    regrouped = sum(
        len(answer) > 1 and (answer in items or answer[::-1] in items) for items, answer in changed
    )
    if 2 * len(changed) > len(pairs) and regrouped >= _MOST * len(changed):
        return ["text", "words"]
    in_groups = all(len(word) > 2 for items, _ in pairs for word in items)
    return ["words", "text"] if in_groups else ["words"]


def _of_words(pairs: Words) -> list[Notation]:
    copied, whole, known = _shares(pairs)
    if whole < _MOST:
        return ["text", "words"] if known >= _MOST else ["text"]
    inputs = [word for items, _ in pairs for word in items]
    is_list = all(len(word) == 1 or _NUMBER.fullmatch(word) for word in inputs)
    return ["words"] if is_list or (copied == 1 and _recur(inputs, 5)) else ["words", "text"]


def _shares(pairs: Words) -> tuple[float, float, float]:
    """The shares of output words that are copied from the input; that are copied, or recur as
    constants such as "Dr."; and that are copied or recur at all, as initials do by chance."""
    new, constants, total = Counter[str](), set[str](), 0
    for items, answer in pairs:
        words, characters = set(items), set("".join(items).casefold())
        total += len(answer)
        for word in answer:
            if word not in words:
                new[word] += 1
                spelling = set(filter(str.isalnum, word.casefold()))
                if not spelling or not spelling <= characters:
                    constants.add(word)
    if not total:
        return 1, 1, 1
    copied = total - new.total()
    whole = copied + sum(new[word] for word in constants if new[word] > 1)
    known = copied + sum(count for count in new.values() if count > 1)
    return copied / total, whole / total, known / total
