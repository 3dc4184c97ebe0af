"""What a run of a program gives, on the neural machine or the symbolic one."""

from typing import NamedTuple

FAULTS = {
    "runaway": "no exit after {limit:,} instructions; end the loop, or raise --limit",
    "end": "the program ran past its last line; end it with exit, ret or jmp",
    "label": "the symbol jumped to is not a label",
    "heap top": "the heap overflowed its {heap:,} addresses; use less, or raise --heap",
    "heap bottom": "the head moved off the heap, below address 0",
    "stack top": "the stack overflowed its {stack:,} calls; return from them, or raise --stack",
    "stack bottom": "ret with no call to return from; use exit",
    "cell": "this register's heap cell at the head is unset; store it with mem first",
    "binding": "this register's symbol is bound to no address; bind it with ref first",
    "pointer": "the head's address has no pointer; set one with mref first",
    "faded": "a pattern faded away; use more neurons, or less noise",
}


class Limits(NamedTuple):
    heap: int = 1024  # addresses
    stack: int = 1000  # calls


class Step(NamedTuple):
    """The machine after the instruction at `address`."""

    address: int
    registers: tuple[str, ...]
    flag: bool
    head: int
    depth: int


class Ending(NamedTuple):
    last: Step  # after a fault, only its address means anything
    instructions: int
    fault: str | None
    steps: list[Step]  # of every instruction that ended, if they were asked for
