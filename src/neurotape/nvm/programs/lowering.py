"""A program as a gate table, on a Neural Virtual Machine with only the parts that it uses."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from neurotape.data.alphabet import Alphabet
from neurotape.data.symbols import BLANK, NEXT
from neurotape.nvm.machine import (
    INPUT,
    OUTPUT,
    PADDING,
    Head,
    Layer,
    Lookup,
    Machine,
    Pathway,
    Sense,
)
from neurotape.nvm.programs.gate_table import LAYERS, STATE, GateRule, GateTable, state_pathways
from neurotape.nvm.programs.listing import state_name
from neurotape.nvm.programs.program import HEADS, OUTCOMES, Is, Move, Program, Put, Rule, Test
from neurotape.nvm.programs.reach import changer, changes_of

_SILENCE = Pathway(OUTPUT, OUTPUT, load=PADDING)
_HALT = Pathway(OUTPUT, OUTPUT, load=PADDING, halts=True)
# Each of these places is a layer that mirrors one entry of a plastic pathway.
_STORES = {
    "cell": Pathway(LAYERS["cell"], LAYERS["tape"], load=PADDING, plastic=True),
    "table": Pathway(LAYERS["table"], INPUT, plastic=True),
}

Condition = dict[Sense, set[int]]
Ending = Literal["failure", "overflow"]


class Lowered(NamedTuple):
    table: GateTable
    alphabet: Alphabet
    states: list[str]  # "B" is the program's; "B2.3" is the third tick of its second rule
    costs: list[int]  # 1 for each gate rule that ends one of the program's rules
    passes: int  # what the interpreter's step limit grows with
    failures: set[int]  # the gate rules that halt with no answer
    overflows: set[int]  # those that halt because a change gave a symbol outside the alphabet


class _Opening(NamedTuple):
    """One open gate, and the values of its source at which the program cannot go on."""

    pathway: Pathway
    learns: bool = False
    refuses: Sequence[tuple[Ending, set[int]]] = ()


class _Tick(NamedTuple):
    state: str
    when: Condition
    openings: Sequence[_Opening]
    then: str
    cost: int = 1
    ending: Ending | None = None


def lower(program: Program, alphabet: Alphabet) -> Lowered:
    """`alphabet` is in order of rank, and holds every symbol that the program names."""
    compiler = _Compiler(program, alphabet)
    ticks = list(compiler.ticks())
    states = {name: n for n, name in enumerate(dict.fromkeys(tick.state for tick in ticks))}
    machine = compiler.machine(ticks, max(len(states), 2))
    senses = {sense: index for index, sense in enumerate(machine.senses)}
    choices = {
        (pathway, gate.learns): (index, choice + gate.learns)
        for index, gate in enumerate(machine.gates)
        for choice, pathway in enumerate(gate.pathways)
    }

    def rule(tick: _Tick) -> GateRule:
        when = {senses[sense]: tuple(sorted(readings)) for sense, readings in tick.when.items()}
        opened = dict(choices[opening.pathway, opening.learns] for opening in tick.openings)
        action = (states[tick.then], *(opened.get(g, 0) for g in range(1, len(machine.gates))))
        return GateRule({0: (states[tick.state],), **when}, action)

    ring = len({BLANK, *program.alphabet}) if NEXT in changes_of(program) else 0
    return Lowered(
        GateTable(machine, alphabet.size, tuple(map(rule, ticks))),
        alphabet,
        list(states),
        [tick.cost for tick in ticks],
        ring + len(program.states),
        {index for index, tick in enumerate(ticks) if tick.ending == "failure"},
        {index for index, tick in enumerate(ticks) if tick.ending == "overflow"},
    )


class _Compiler:
    def __init__(self, program: Program, alphabet: Alphabet) -> None:
        self.program, self.symbols = program, (BLANK, *alphabet.symbols)
        self.numbers = {symbol: number for number, symbol in enumerate(self.symbols)}
        # A machine with no head would have its input streamed in.
        self.parts = program.parts() | {"output", "input", program.readers[0].head}
        self.heads = [
            Head(LAYERS[r.name], LAYERS[r.head], r.part, self.numbers[r.separator])
            for r in program.readers
            if r.name in self.parts
        ]
        self.stores = [pathway for place, pathway in _STORES.items() if place in self.parts]

    def machine(self, ticks: Sequence[_Tick], states: int) -> Machine:
        layers = [
            Layer(layer, "cells" if name in HEADS else "symbols")
            for name, layer in LAYERS.items()
            if name in self.parts
        ]
        used = [*self.stores, *(opening.pathway for tick in ticks for opening in tick.openings)]
        holding = [Pathway(p.target, p.target) for p in used if p.target != OUTPUT]
        pathways = dict.fromkeys([*state_pathways(states), _SILENCE, _HALT, *holding, *used])
        senses = dict.fromkeys([Sense(STATE), *(sense for tick in ticks for sense in tick.when)])
        return Machine(
            (Layer(STATE, states), *layers), tuple(pathways), tuple(senses), tuple(self.heads)
        )

    def ticks(self) -> Iterator[_Tick]:
        if "table" in self.parts:
            yield _Tick("start", {}, [_Opening(_STORES["table"])], state_name(0), cost=0)
        for state in self.program.states:
            rules = [rule for rule in self.program.rules if rule.state == state]
            for number, rule in enumerate(rules, start=1):
                yield from self._ticks_of(rule, number)
            if all(rule.tests for rule in rules):
                yield _ending(state_name(state), {}, "failure")

    def _ticks_of(self, rule: Rule, number: int) -> Iterator[_Tick]:
        openings = [
            opening
            for step in rule.steps
            for opening in (self._move(step) if isinstance(step, Move) else self._put(step))
        ]
        packed = self._packed(openings + [_Opening(_HALT)] * (rule.then is None))
        name, when = state_name(rule.state), _both(*map(self._condition, rule.tests))
        names = [name, *(f"{name}{number}.{tick}" for tick in range(2, len(packed) + 1))]
        names.append(name if rule.then is None else state_name(rule.then))
        for index, together in enumerate(packed):
            for pathway, _, refuses in together:
                for ending, values in refuses:
                    yield _ending(
                        names[index], _both(when, {Sense(pathway.source): values}), ending
                    )
            yield _Tick(names[index], when, together, names[index + 1], index + 1 == len(packed))
            when = {}

    def _packed(self, openings: Sequence[_Opening]) -> list[list[_Opening]]:
        """Gates act on the values from before their tick, so one waits for what it depends on."""
        ticks: list[list[_Opening]] = [[]]
        written: set[object] = set()
        for opening in openings:
            pathway = opening.pathway
            if written & {pathway.source, pathway.target, pathway}:
                ticks.append([])
                written.clear()
            ticks[-1].append(opening)
            written.add(pathway if opening.learns else pathway.target)
            written |= {head.register for head in self.heads if head.address == pathway.target}
        return ticks

    def _condition(self, test: Test) -> Condition:
        if not isinstance(test, Is):
            sense = Sense(LAYERS[test.left], "order", LAYERS[test.right])
            return {sense: set(OUTCOMES[test.relation])}
        if test.symbols == (BLANK,) and not test.classes:
            return {Sense(LAYERS[test.place], "blank"): {int(test.negated)}}
        accepted = {number for number, symbol in enumerate(self.symbols) if test.accepts(symbol)}
        return {Sense(LAYERS[test.place]): accepted}

    def _move(self, move: Move) -> Iterator[_Opening]:
        address = LAYERS[move.head]
        if move.rewinds:
            yield _Opening(Pathway(address, address, load=0))
        if move.by:
            yield _Opening(Pathway(address, address, move.by, stops=move.stops))
        moved = {address, *(head.register for head in self.heads if head.address == address)}
        yield from (_Opening(store) for store in self.stores if store.source in moved)

    def _put(self, put: Put) -> Iterator[_Opening]:
        target = LAYERS[put.target]
        source = LAYERS[put.source] if put.source else target
        if put.source is None and not put.change:
            yield _Opening(Pathway(target, target, load=self.numbers[put.symbol]))
        # A plain pathway from the input would have the same name as the table's plastic one.
        elif put.change or (put.target, put.source) == ("table", "input"):
            yield self._change(put, target, source)
        elif source != target:
            yield _Opening(Pathway(target, source))
        if put.target in _STORES:
            yield _Opening(_STORES[put.target], learns=True)

    def _change(self, put: Put, target: str, source: str) -> _Opening:
        change = changer(self.program, put.change)
        results = [change(symbol if put.source else put.symbol) for symbol in self.symbols]
        values = tuple(self.numbers.get(result or BLANK, PADDING) for result in results)
        pathway = Pathway(target, source, lookup=Lookup(put.change or "copy", values))
        refuses: dict[Ending, set[int]] = {}
        for number, result in enumerate(results):
            if result not in self.numbers:
                refuses.setdefault("failure" if result is None else "overflow", set()).add(number)
        if put.source is None:
            pathway = Pathway(target, target, load=values[0])
        return _Opening(pathway, refuses=tuple(refuses.items()))


def _ending(state: str, when: Condition, ending: Ending) -> _Tick:
    return _Tick(state, when, [_Opening(_HALT)], state, ending=ending)


def _both(*conditions: Condition) -> Condition:
    joint: Condition = {}
    for sense, readings in (item for condition in conditions for item in condition.items()):
        joint[sense] = joint.get(sense, readings) & readings
    return joint
