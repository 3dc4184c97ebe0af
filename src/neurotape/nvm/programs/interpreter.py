"""Runs a program on the symbols themselves, so that it needs neither JAX nor a fixed alphabet."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from neurotape.data.symbols import BLANK, NEXT, changed, rank
from neurotape.nvm.programs.program import HEADS, OUTCOMES, Is, Move, Program, Reader, Step

# A rule's index, whether the input was blank as it was chosen, and whether a move was cut short.
Event = tuple[int, bool, bool]

_SLOTS = {
    name: slot
    for slot, name in enumerate(
        ["input", "input2", "register", "register2", "register3", "cell", "table", *HEADS]
    )
}
_CELL, _TABLE, _HEAD, _TAPE = (_SLOTS[name] for name in ("cell", "table", "head", "tape"))
_OUTPUT = _CONSTANT = -1
_rank, _changed = lru_cache(2**16)(rank), lru_cache(2**16)(changed)


class Interpretation(NamedTuple):
    output: tuple[str, ...] | None
    events: set[Event]
    fault: str = ""  # why there is no output


def step_limit(symbols: int, length: int) -> int:
    """Rules enough for a pass over the input for every symbol, with a wide margin."""
    return 4 * (symbols + 5) * (length + 2)


def tape_of(reader: Reader, items: Sequence[str]) -> list[str]:
    split = items.index(reader.separator) if reader.separator in items else len(items)
    parts = {"all": (0, None), "rest": (1, None), "before": (0, split), "after": (split + 1, None)}
    part = items[slice(*parts[reader.part])]
    return [*part, *[BLANK] * (len(items) + 1 - len(part))]


class Interpreter:
    """Remembers which rule each reading chooses, so that a step is a look-up."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self._steps = [tuple(map(_decoded, rule.steps)) for rule in program.rules]
        self._then = [rule.then for rule in program.rules]
        self._rules: dict[int, list[int]] = {}
        for index, rule in enumerate(program.rules):
            self._rules.setdefault(rule.state, []).append(index)
        self._states = {state: (*self._sensed(state), dict[Any, int]()) for state in self._rules}
        steps = (step for rule in program.rules for step in rule.steps)
        self._counts = any(getattr(step, "change", "") == NEXT for step in steps)
        self._stores = bool({"cell", "table"} & program.parts())

    def _sensed(self, state: int) -> tuple[tuple[int, ...], tuple[tuple[int, int], ...]]:
        """The slots that a state's tests read, and the pairs of heads that they compare."""
        slots, heads = dict[int, None](), dict[tuple[int, int], None]()
        for test in (t for index in self._rules[state] for t in self.program.rules[index].tests):
            if isinstance(test, Is):
                slots[_SLOTS[test.place]] = None
            elif test.left in HEADS:
                heads[_SLOTS[test.left], _SLOTS[test.right]] = None
            else:
                slots |= dict.fromkeys([_SLOTS[test.left], _SLOTS[test.right]])
        return tuple(slots), tuple(heads)

    def _choose(self, state: int, values: list[Any]) -> int:
        for index in self._rules[state]:
            for test in self.program.rules[index].tests:
                if isinstance(test, Is):
                    holds = test.accepts(values[_SLOTS[test.place]])
                else:
                    left, right = values[_SLOTS[test.left]], values[_SLOTS[test.right]]
                    if test.left not in HEADS:
                        left, right = _rank(left), _rank(right)
                    holds = 1 + (left > right) - (left < right) in OUTCOMES[test.relation]
                if not holds:
                    break
            else:
                return index
        return -1

    def __call__(self, items: Sequence[str]) -> Interpretation:
        first, second = (tape_of(reader, items) for reader in self.program.readers)
        at_first, at_second = (_SLOTS[reader.head] for reader in self.program.readers)
        size, following = len(items) + 1, dict[str, str]()
        if self._counts:
            ring = sorted({BLANK, *self.program.alphabet, *items}, key=_rank)
            following = dict(zip(ring, [*ring[1:], BLANK], strict=True))
        limit = step_limit(len(following) + len(self._states), len(items))
        values: list[Any] = [first[0], second[0], BLANK, BLANK, BLANK, BLANK, first[0], 0, 0, 0]
        cells, table = dict[int, str](), dict[str, str]()
        output, events = list[str](), set[Event]()
        states, all_steps, then, stores = self._states, self._steps, self._then, self._stores
        state: int | None = 0
        for _ in range(limit):
            slots, heads, chosen = states[state]  # type: ignore[index]
            if len(slots) == 1 and not heads:
                key = values[slots[0]]
            else:
                key = (
                    *[values[slot] for slot in slots],
                    *[(values[a] > values[b]) - (values[a] < values[b]) for a, b in heads],
                )
            index = chosen.get(key)
            if index is None:
                index = chosen[key] = self._choose(state, values)  # type: ignore[arg-type]
            if index < 0:
                return Interpretation(None, events, _no_rule(values[0]))
            blank, cut = not values[0], False
            for moves, target, source, symbol, change in all_steps[index]:
                if moves:  # then the last three are the distance, stops and rewinds
                    cell = source if change else values[target] + source
                    if not 0 <= cell < size:
                        cut = cut or symbol
                        cell = min(max(cell, 0), size - 1) if symbol else cell % size
                    values[target] = cell
                    values[0], values[1] = first[values[at_first]], second[values[at_second]]
                    if stores:
                        values[_CELL] = cells.get(values[_TAPE], BLANK)
                        values[_TABLE] = table.get(values[0], values[0])
                    continue
                value = symbol if source == _CONSTANT else values[source]
                if change:
                    before = value
                    value = following.get(value) if change == NEXT else _changed(value, change)
                    if value is None:
                        return Interpretation(
                            None, events, f"the program cannot count with {before!r}"
                        )
                if target == _OUTPUT:
                    if value:
                        output.append(value)
                    continue
                values[target] = value
                if target == _CELL:
                    cells[values[_TAPE]] = value
                elif target == _TABLE:
                    table[values[0]] = value
            events.add((index, blank, cut))
            state = then[index]
            if state is None:
                return Interpretation(tuple(output), events)
        return Interpretation(None, events, f"the program did not halt within {limit:,} steps")


def _no_rule(symbol: str) -> str:
    return f"no example shows what to do with {repr(symbol) if symbol else 'the end'} there"


def _decoded(step: Step) -> tuple[bool, int, int, Any, Any]:
    if isinstance(step, Move):
        return True, _SLOTS[step.head], step.by, step.stops, step.rewinds
    source = _CONSTANT if step.source is None else _SLOTS[step.source]
    return False, _SLOTS.get(step.target, _OUTPUT), source, step.symbol, step.change
