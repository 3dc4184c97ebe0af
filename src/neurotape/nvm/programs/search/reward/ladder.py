"""The machines that a search climbs through, from simple to rich.

Each keeps its controller's whole memory in its layers, `state` among them. The controller is then
a function of finitely many readings, so what is extracted from it is exact.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal

from neurotape.nvm.machine import INPUT, OUTPUT, PADDING, Head, Layer, Machine, Pathway, Sense
from neurotape.nvm.machines import emitting, moves
from neurotape.nvm.problem import needed_constants
from neurotape.nvm.programs.gate_table import REGISTER, SECOND_INPUT, STATE, state_pathways

CONTROLLER_STATES = 4

Pair = tuple[Sequence[int], Sequence[int]]
Register = Literal["copies", "counts", "tape"]

_ONE_HEAD = (Head(INPUT, "head"),)
_FORWARD, _NEVER_BACK, _ANY_WAY = (1,), (0, 1), (0, 1, -1)


def program_machine(
    constants: Sequence[int],
    register: Register | None,
    heads: Sequence[Head] = _ONE_HEAD,
    *,
    table: bool = False,
) -> Machine:
    """The input under moving heads, and a register that copies the input, counts through the
    alphabet, or uses a work tape. With `table`, the pathway that emits the input is plastic.

    The senses start with the state and whether rinp is blank, and the gates with the state and
    the output. The first choice of any gate but the state's does nothing.
    """
    registers = [head.register for head in heads] + [REGISTER] * bool(register)
    addresses = list(dict.fromkeys(head.address for head in heads)) + ["m"] * (register == "tape")
    layers = [Layer(STATE, CONTROLLER_STATES), *map(Layer, [OUTPUT, *registers])]
    layers += [Layer(address, "cells") for address in addresses]
    pathways = [*state_pathways(CONTROLLER_STATES), *emitting(registers, constants)]
    pathways += [pathway for address in addresses for pathway in moves(address)]
    if table:
        pathways[pathways.index(Pathway(OUTPUT, INPUT))] = Pathway(OUTPUT, INPUT, plastic=True)
    if register:
        copy = Pathway(REGISTER, INPUT)
        pathways += [Pathway(REGISTER, REGISTER)] + {
            "copies": [copy],
            "counts": [Pathway(REGISTER, REGISTER, shift=1)],
            "tape": [copy, Pathway(REGISTER, "m", load=PADDING, plastic=True)],
        }[register]
    senses = [Sense(STATE), *(Sense(name, "blank") for name in [*registers, OUTPUT])]
    senses += [Sense(INPUT, "order", other) for other in registers[1:]]
    senses += map(Sense, registers + [OUTPUT] * bool(constants))
    return Machine(tuple(layers), tuple(pathways), tuple(senses), tuple(heads))


@dataclass(frozen=True)
class CandidateMachine:
    """A machine narrowed to some of its gates and senses. The candidates of one machine share
    its compiled code, and a narrow one is far easier to search."""

    name: str
    machine: Machine
    moves: tuple[int, ...] = _ANY_WAY
    symbols: bool = False  # otherwise only blanks and comparisons are seen, as suits any symbol
    register: bool = True
    emits_input: bool = True
    sweeps: bool = False  # the state changes only at the end of the input
    quiet_states: int = 0  # so many states emit only at the end of the input
    passes: int = 1  # how many times over the input an episode has time for
    first_round: int = 0  # richer machines wait their turn, as each takes seconds to compile

    def allows(self, pathway: Pathway) -> bool:
        if pathway.target in (head.address for head in self.machine.heads):
            return pathway.shift in self.moves
        if pathway.target == OUTPUT and pathway.source in (INPUT, SECOND_INPUT):
            return self.emits_input
        holds = pathway == Pathway(REGISTER, REGISTER)
        return self.register or holds or REGISTER not in (pathway.target, pathway.source)

    def waits(self, pathway: Pathway, state: int) -> bool:
        """Whether, in this state, the pathway opens only when the head is on the blank cell."""
        if pathway.target == STATE:
            return self.sweeps and pathway.load != state
        emits = pathway.target == OUTPUT and pathway.load != PADDING
        return emits and state < self.quiet_states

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


def ladder(pairs: Sequence[Pair], symbols: int) -> list[CandidateMachine]:
    """The candidate machines. Only their constants and separator depend on the examples."""
    constants = needed_constants(pairs)
    basic = program_machine(constants, "copies")
    counter = program_machine(constants, "counts")
    two_heads = program_machine(constants, None, (*_ONE_HEAD, Head(SECOND_INPUT, "head2")))

    looking_ahead = program_machine(
        constants, None, (*_ONE_HEAD, Head(SECOND_INPUT, "head", "rest"))
    )
    plain = partial(CandidateMachine, machine=basic, register=False)
    reading = partial(plain, symbols=True)
    candidates = [
        plain("forward head", moves=_FORWARD),
        plain("two-way head"),
        CandidateMachine("forward head, register", basic, _FORWARD),
        CandidateMachine("pausing head, register", basic, _NEVER_BACK),
        reading("forward head, symbols", moves=_FORWARD),
        reading("two-way head, symbols"),
        reading("two-way head, symbols, quiet start", quiet_states=1),
        reading("sweeping head, symbols", moves=_FORWARD, sweeps=True, first_round=1),
        CandidateMachine("two-way head, register", basic, first_round=1),
        CandidateMachine(
            "pausing head, register, symbols", basic, _NEVER_BACK, symbols=True, first_round=1
        ),
    ]
    if constants:
        translating = partial(reading, emits_input=False, moves=_FORWARD)
        candidates += [
            translating("forward head, constants"),
            translating("forward head, constants, at the end", quiet_states=CONTROLLER_STATES),
            translating("two-way head, constants, quiet start", moves=_ANY_WAY, quiet_states=1),
        ]
    counting = partial(
        CandidateMachine, moves=_FORWARD, emits_input=False, sweeps=True, passes=symbols
    )
    candidates += [
        CandidateMachine("head that looks ahead", looking_ahead, first_round=2),
        counting("sweeping head, counter", counter, first_round=2),
        CandidateMachine("two heads", two_heads, first_round=3),
        CandidateMachine(
            "table", program_machine(constants, None, table=True), _NEVER_BACK, first_round=3
        ),
        CandidateMachine("work tape", program_machine(constants, "tape"), passes=3, first_round=5),
    ]
    if mark := separator(pairs):
        tracks = (Head(INPUT, "head", "before", mark), Head(SECOND_INPUT, "head", "after", mark))
        two_tracks = partial(
            CandidateMachine, machine=program_machine(constants, None, tracks), symbols=True
        )
        candidates[:0] = [
            two_tracks("two tracks", moves=_NEVER_BACK, symbols=False),
            two_tracks("two tracks, symbols", moves=_FORWARD, emits_input=not constants),
        ]
    return candidates
