"""A gate table of the reward search, as a program with the same answers."""

from collections.abc import Sequence
from typing import Any

from neurotape.data.symbols import BLANK, NEXT
from neurotape.nvm.machine import OUTPUT, PADDING, Pathway, Sense
from neurotape.nvm.programs.gate_table import LAYERS, REGISTER, Action, GateRule, GateTable
from neurotape.nvm.programs.program import (
    OUTCOMES,
    READERS,
    Compare,
    Is,
    Move,
    Program,
    Put,
    Reader,
    Rule,
    Step,
    Store,
    Test,
)

# The output layer keeps what the last tick emitted, which a program must store for itself.
_PREVIOUS: Store = "register2"
_SPARE: Store = "register3"
_PLACES: dict[str, Any] = {layer: name for name, layer in LAYERS.items()} | {OUTPUT: _PREVIOUS}
_RELATIONS = {outcomes: relation for relation, outcomes in OUTCOMES.items()}


def lift(table: GateTable, alphabet: Sequence[str]) -> Program:
    """A rule for each of the table's. `alphabet` names its symbols from 1 up, in order of rank."""
    symbols, senses = [BLANK, *alphabet], table.machine.senses
    remembers = any(
        any(senses[sense].layer == OUTPUT for sense in when)
        or any(learns and pathway.target == OUTPUT for pathway, learns in table.opened(action))
        for when, action in table.rules
    )

    def lifted(rule: GateRule) -> Rule:
        tests = tuple(_test(senses[s], readings, symbols) for s, readings in rule.when.items() if s)
        if table.halts(rule.action):
            return Rule(rule.state, tests, (), None)
        steps = _steps(table, rule.action, symbols, remembers=remembers)
        return Rule(rule.state, tests, steps, rule.action[0])

    readers = {reader.name: reader for reader in READERS}
    for head in table.machine.heads:
        name = _PLACES[head.register]
        readers[name] = Reader(name, _PLACES[head.address], head.part, symbols[head.separator])
    rules = tuple(map(lifted, table.rules))
    return Program(rules, tuple(alphabet), (readers["input"], readers["input2"]))


def _test(sense: Sense, readings: tuple[int, ...], symbols: Sequence[str]) -> Test:
    place = _PLACES[sense.layer]
    if sense.other:
        return Compare(place, _RELATIONS[readings], _PLACES[sense.other])
    if sense.kind == "blank" or readings == tuple(range(1, len(symbols))):
        return Is(place, (BLANK,), negated=PADDING not in readings)
    return Is(place, tuple(symbols[reading] for reading in readings))


def _steps(
    table: GateTable, action: Action, symbols: Sequence[str], *, remembers: bool
) -> tuple[Step, ...]:
    """A tick's gates all act on the values from before it, which fixes the order of the steps."""
    opened = table.opened(action)
    recalled = {pathway.target: pathway for pathway, learns in opened if not learns}
    learned = {pathway.target for pathway, learns in opened if learns}
    emitted, loaded = recalled.pop(OUTPUT, None), recalled.pop(REGISTER, None)
    steps: list[Step] = [_put("output", emitted, symbols)] if emitted else []
    if remembers:
        remember = _put(_PREVIOUS, emitted, symbols) if emitted else Put(_PREVIOUS)
        steps += _after_storing(remember, "table") if OUTPUT in learned else [remember]
    if loaded:
        load = _put("register", loaded, symbols)
        steps += _after_storing(load, "cell") if REGISTER in learned else [load]
    elif REGISTER in learned:
        steps.append(Put("cell", "register"))
    return (*steps, *(Move(_PLACES[head], pathway.shift) for head, pathway in recalled.items()))


def _put(target: Any, pathway: Pathway, symbols: Sequence[str]) -> Put:
    if pathway.plastic:
        return Put(target, "table" if pathway.target == OUTPUT else "cell")
    if pathway.load is not None:
        return Put(target, symbol=symbols[pathway.load])
    return Put(target, _PLACES[pathway.source], change=NEXT if pathway.shift else "")


def _after_storing(load: Put, store: Store) -> list[Step]:
    """Store a register's old value and load its new one, which may come from that same store."""
    assert load.target != "output"
    if load.source == store:
        return [Put(_SPARE, store), Put(store, load.target), Put(load.target, _SPARE)]
    return [Put(store, load.target), load]
