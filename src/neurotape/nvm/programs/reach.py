"""Which symbols a program can come to hold, for machines whose alphabet must be fixed."""

from collections import deque
from collections.abc import Callable, Collection, Iterator
from functools import partial

from neurotape.data.symbols import BLANK, NEXT, changed, rank
from neurotape.nvm.programs.program import Is, Program, Put

_FROM_INPUT = ("input", "input2", "table")
_FROM_BLANK = ("register", "register2", "register3", "cell", "output")


def puts(program: Program) -> Iterator[Put]:
    return (step for rule in program.rules for step in rule.steps if isinstance(step, Put))


def changes_of(program: Program) -> set[str]:
    return {put.change for put in puts(program) if put.change}


def named_symbols(program: Program) -> set[str]:
    """Those that it tests for, puts or splits at; and its alphabet, if it steps through that."""
    tests = (test for rule in program.rules for test in rule.tests if isinstance(test, Is))
    named = {symbol for test in tests for symbol in test.symbols}
    named |= {put.symbol for put in puts(program)} | {r.separator for r in program.readers}
    return named.union(program.alphabet if NEXT in changes_of(program) else ()) - {BLANK}


def changer(program: Program, change: str) -> Callable[[str], str | None]:
    """A change as a function, for inputs over the program's alphabet."""
    if change != NEXT:
        return partial(changed, change=change)
    ring = sorted({BLANK, *program.alphabet}, key=rank)
    return dict(zip(ring, [*ring[1:], BLANK], strict=True)).get


def reach(program: Program, symbols: Collection[str], spare: int) -> dict[str, set[str]]:
    """What each place may hold, given inputs over `symbols`.

    Counting has no end, so changes add at most `spare` new symbols: those of the fewest steps.
    """
    known = {BLANK, *symbols, *named_symbols(program)}
    most, held = len(known) + spare, {place: set[str]() for place in _FROM_INPUT + _FROM_BLANK}
    waiting = deque((place, BLANK) for place in held)
    waiting += ((place, symbol) for place in _FROM_INPUT for symbol in sorted(symbols, key=rank))
    leaving: dict[str, list[tuple[str, Callable[[str], str | None]]]] = {}
    for put in dict.fromkeys(puts(program)):
        change = changer(program, put.change)
        if put.source:
            leaving.setdefault(put.source, []).append((put.target, change))
        elif (constant := change(put.symbol)) is not None:
            waiting.append((put.target, constant))
    while waiting:
        place, symbol = waiting.popleft()
        if symbol in held[place] or (symbol not in known and len(known) >= most):
            continue
        known.add(symbol)
        held[place].add(symbol)
        for target, change in leaving.get(place, ()):
            if (result := change(symbol)) is not None:
                waiting.append((target, result))
    return held
