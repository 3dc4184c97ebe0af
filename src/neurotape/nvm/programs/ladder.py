"""The machines that a search climbs through, from simple to rich.

Each keeps its controller's whole memory in its layers, `state` among them. The controller is then
a function of finitely many readings, so what is extracted from it is exact.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from neurotape.nvm.machine import INPUT, OUTPUT, PADDING, Head, Layer, Machine, Pathway, Sense
from neurotape.nvm.machines import emitting, moves
from neurotape.nvm.problem import needed_constants

STATE, REGISTER, SECOND_INPUT = "state", "rtmp", "rinp2"
CONTROLLER_STATES = 4

Pair = tuple[Sequence[int], Sequence[int]]
Register = Literal["copies", "counts", "table", "tape"]

_FIRST_SYMBOL = Pathway(REGISTER, REGISTER, load=1)
_ONE_HEAD = (Head(INPUT, "head"),)
_FORWARD, _NEVER_BACK, _ANY_WAY = (1,), (0, 1), (0, 1, -1)


def state_pathways(states: int) -> list[Pathway]:
    return [Pathway(STATE, STATE, load=state) for state in range(states)]


def program_machine(
    constants: Sequence[int], register: Register | None, heads: Sequence[Head] = _ONE_HEAD
) -> Machine:
    """The input under moving heads, and a register that copies the input, counts through the
    alphabet, or has a plastic memory: a table keyed by the input symbol, or a work tape.

    The state is the first sense and the first gate. Any other gate's first choice does nothing.
    """
    registers = [head.register for head in heads] + [REGISTER] * bool(register)
    addresses = list(dict.fromkeys(head.address for head in heads)) + ["m"] * (register == "tape")
    layers = [Layer(STATE, CONTROLLER_STATES), *map(Layer, [OUTPUT, *registers])]
    layers += [Layer(address, "cells") for address in addresses]
    pathways = [*state_pathways(CONTROLLER_STATES), *emitting(registers, constants)]
    pathways += [pathway for address in addresses for pathway in moves(address)]
    if register:
        copy = Pathway(REGISTER, INPUT)
        pathways += [Pathway(REGISTER, REGISTER)] + {
            "copies": [copy],
            "counts": [Pathway(REGISTER, REGISTER, shift=1)],
            "table": [Pathway(REGISTER, INPUT, load=PADDING, plastic=True), _FIRST_SYMBOL],
            "tape": [copy, Pathway(REGISTER, "m", load=PADDING, plastic=True)],
        }[register]
    senses = [Sense(STATE), *(Sense(name, "blank") for name in [*registers, OUTPUT])]
    senses += [Sense(INPUT, "order", other) for other in registers[1:]]
    senses += map(Sense, registers + [OUTPUT] * bool(constants))
    return Machine(tuple(layers), tuple(pathways), tuple(senses), tuple(heads))


@dataclass(frozen=True)
class Rung:
    """A machine narrowed to some of its gates and senses. The rungs of one machine share its
    compiled code, and a narrow one is far easier to search."""

    name: str
    machine: Machine
    moves: tuple[int, ...] = _ANY_WAY
    symbols: bool = False  # otherwise only blanks and comparisons are seen, as suits any symbol
    register: bool = True
    emits_input: bool = True
    passes: int = 1  # how many times over the input an episode has time for
    opening: bool = False  # tried before the other machines are compiled

    def allows(self, pathway: Pathway) -> bool:
        if pathway.target in (head.address for head in self.machine.heads):
            return pathway.shift in self.moves
        if pathway.target == OUTPUT and pathway.source in (INPUT, SECOND_INPUT):
            return self.emits_input
        holds = pathway == Pathway(REGISTER, REGISTER)
        return self.register or holds or REGISTER not in (pathway.target, pathway.source)

    def sees(self, sense: Sense, *, output: bool) -> bool:
        """What was just emitted is memory that costs no learning, but it can mislead."""
        if REGISTER in (sense.layer, sense.other) and not self.register:
            return False
        if sense.layer == OUTPUT:
            return output and (sense.kind == "blank" or not self.emits_input)
        return sense.kind != "pattern" or sense.layer == STATE or self.symbols


def separator(pairs: Sequence[Pair]) -> int | None:
    """A symbol that every input holds exactly once, and so divides it into two arguments."""
    candidates = (s for s in sorted(set(pairs[0][0])) if all(x.count(s) == 1 for x, _ in pairs))
    return next(candidates, None)


def ladder(pairs: Sequence[Pair], symbols: int) -> list[Rung]:
    """The rungs for these examples. Only their constants and separator depend on the examples."""
    constants = needed_constants(pairs)
    basic = program_machine(constants, "copies")
    counter = program_machine(constants, "counts")
    two_heads = program_machine(constants, None, (*_ONE_HEAD, Head(SECOND_INPUT, "head2")))

    def opening(name: str, moves: tuple[int, ...], **features: bool) -> Rung:
        return Rung(name, basic, moves, opening=True, **features)

    rungs = [
        opening("forward head", _FORWARD, register=False),
        opening("two-way head", _ANY_WAY, register=False),
        opening("forward head, register", _FORWARD),
        opening("pausing head, register", _NEVER_BACK),
        opening("forward head, symbols", _FORWARD, register=False, symbols=True),
        opening("two-way head, symbols", _ANY_WAY, register=False, symbols=True),
    ]
    if constants:
        name = "forward head, symbols, constants only"
        rungs.append(opening(name, _FORWARD, register=False, symbols=True, emits_input=False))
    rungs += [
        Rung("two-way head, register", basic),
        Rung("counter", counter, _FORWARD, emits_input=False, passes=symbols),
        Rung("pausing head, register, symbols", basic, _NEVER_BACK, symbols=True),
        Rung("two heads", two_heads),
        Rung("table", program_machine(constants, "table"), _NEVER_BACK),
        Rung("work tape", program_machine(constants, "tape"), _NEVER_BACK, passes=2),
    ]
    if mark := separator(pairs):
        tracks = (Head(INPUT, "head", "before", mark), Head(SECOND_INPUT, "head", "after", mark))
        machine = program_machine(constants, None, tracks)
        rungs[:0] = [
            Rung("two tracks", machine, _NEVER_BACK, opening=True),
            Rung("two tracks, symbols", machine, _FORWARD, symbols=True, opening=True),
        ]
    return rungs
