"""The machine's layers, the gated pathways between them, and the ticks of each instruction."""

from itertools import accumulate
from typing import NamedTuple

from neurotape.nvm.assembly.language import OPERANDS

OPCODES = list(OPERANDS)
SEQUENCER_NEURONS, FLAG_NEURONS = 32, 2


class Sizes(NamedTuple):
    """Neurons in the layers of each kind, which share a code; and the number of registers."""

    symbols: int
    lines: int
    addresses: int
    depths: int
    registers: int

    def neurons(self, kind: str) -> int:
        if kind == "instruction":
            return self.layers()["instruction"].stop
        return FLAG_NEURONS if kind == "flag" else getattr(self, kind)

    def layers(self) -> dict[str, slice]:
        """Their places in one vector of activity.

        An operand has a neuron for the literal and one for each register. The active one gates
        the pathways to and from that layer.
        """
        widths = {
            "opcode": len(OPCODES),
            **dict.fromkeys(["operand 1", "operand 2"], self.registers + 1),
            "literal": self.symbols,
            "registers": self.symbols * self.registers,
            "bus": self.symbols,
            "ip": self.lines,
            **dict.fromkeys(["head", "anchor"], self.addresses),
            "stack": self.depths,
            "flag": FLAG_NEURONS,
            "sequencer": SEQUENCER_NEURONS,
        }
        ends = zip(widths.items(), accumulate(widths.values()), strict=True)
        places = {name: slice(end - width, end) for (name, width), end in ends}
        return places | {"instruction": slice(0, places["literal"].stop)}


# The kinds of target and source of each matrix. Each register has its own cells and bindings.
WEIGHTS = {
    "instructions": ("instruction", "lines"),
    "next line": ("lines", "lines"),
    "labels": ("lines", "symbols"),
    **dict.fromkeys(["next address", "previous address", "pointers"], ("addresses", "addresses")),
    **dict.fromkeys(["deeper", "shallower"], ("depths", "depths")),
    "returns": ("lines", "depths"),
    "cells": ("symbols", "addresses"),
    "bindings": ("addresses", "symbols"),
    "detector": ("flag", "symbols"),
}
PER_REGISTER = ("cells", "bindings")


class Pathway(NamedTuple):
    """With no weights it copies. If it recalls nothing, the machine stops with its `fault`.

    "first" and "second" are the layers that the operands choose.
    """

    target: str
    source: str
    weights: str | None = None
    fault: str = "faded"


RECALLS = {
    "fetch": Pathway("instruction", "ip", "instructions", "end"),
    "advance": Pathway("ip", "ip", "next line"),
    "read first": Pathway("bus", "first"),
    "read second": Pathway("bus", "second"),
    "write first": Pathway("first", "bus"),
    "detect": Pathway("flag", "bus", "detector"),
    "jump": Pathway("ip", "bus", "labels", "label"),
    "push": Pathway("stack", "stack", "deeper", "stack top"),
    "pop": Pathway("stack", "stack", "shallower", "stack bottom"),
    "return": Pathway("ip", "stack", "returns"),
    "head forward": Pathway("head", "head", "next address", "heap top"),
    "head back": Pathway("head", "head", "previous address", "heap bottom"),
    "recall cell": Pathway("bus", "head", "cells", "cell"),
    "head to binding": Pathway("head", "bus", "bindings", "binding"),
    "anchor to binding": Pathway("anchor", "bus", "bindings", "binding"),
    "follow pointer": Pathway("head", "head", "pointers", "pointer"),
}
LEARNS = {
    "learn detector": RECALLS["detect"],
    "learn return": RECALLS["return"],
    "learn cell": RECALLS["recall cell"],
    "learn binding": RECALLS["head to binding"],
    "learn pointer": Pathway("head", "anchor", "pointers"),
}
# The layer from which the sequencer recalls its own next state.
SEQUENCING = {"go on": "sequencer", "decode": "opcode", "branch": "flag"}
HALT = "halt"

# Three groups of gate neurons. In each, the most active one opens its gate.
GATES: tuple[list[str | None], ...] = ([None, *RECALLS], [None, *LEARNS], [*SEQUENCING, HALT])


class Tick(NamedTuple):
    recall: str | None = None
    learn: str | None = None
    then: str = "go on"


Routine = tuple[Tick, ...]  # the ticks still to come are a state of the sequencer

FETCH: Routine = (Tick("fetch"), Tick("advance", then="decode"))
_READ, _WRITE, _JUMP = Tick("read first"), Tick("write first"), Tick("jump")
ROUTINES: dict[str, Routine] = {
    "mov": (Tick("read second"), _WRITE),
    "cmp": (Tick("read second"), Tick("read first", "learn detector"), Tick("detect")),
    "jmp": (_READ, _JUMP),
    "jie": (Tick("read first", then="branch"),),
    "sub": (_READ, Tick("push", "learn return"), _JUMP),
    "ret": (Tick("pop"), Tick("return")),
    "nxt": (Tick("head forward"),),
    "prv": (Tick("head back"),),
    "mem": (_READ, Tick(learn="learn cell")),
    "rem": (Tick("recall cell"), _WRITE),
    "ref": (_READ, Tick(learn="learn binding")),
    "drf": (_READ, Tick("head to binding")),
    "mref": (_READ, Tick("anchor to binding"), Tick(learn="learn pointer")),
    "mdrf": (Tick("follow pointer"),),
    "nop": FETCH,
    "exit": (Tick(then=HALT),),
}
BRANCHES: tuple[Routine, Routine] = (FETCH, (_JUMP,))  # if the flag is false, and true
