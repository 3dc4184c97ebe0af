"""Random programs, and whether the neural machine does with them what the symbolic one does."""

import random
from typing import Any, NamedTuple

from neurotape.nvm.assembly.interpreter import Interpreter
from neurotape.nvm.assembly.language import NULL, OPERANDS, Library
from neurotape.nvm.assembly.machine import NeuralMachine, NeuralRun
from neurotape.nvm.assembly.outcome import Ending, Limits

REGISTERS, LIMITS, INSTRUCTIONS = ("r0", "r1", "r2"), Limits(heap=8, stack=7), 100

_SYMBOLS, _LINES, _LABEL_EVERY = ["null", "a", "b", "c"], 24, 4
_RARE = {"exit": 0.1, "ret": 0.3, "jmp": 0.4, "prv": 0.5, "mdrf": 0.3, "nop": 0.3}


class Case(NamedTuple):
    source: str
    cells: dict[tuple[int, str], str]
    bindings: dict[tuple[str, str], int]

    def interpreted(self) -> tuple[Ending, Interpreter]:
        library = Library(REGISTERS).extended({"case": self.source})
        interpreter = Interpreter(library, LIMITS)
        interpreter.cells, interpreter.bindings = dict(self.cells), dict(self.bindings)
        return interpreter.execute(0, {}, INSTRUCTIONS), interpreter

    def executed(self, **options: Any) -> tuple[NeuralRun, NeuralMachine]:
        machine = NeuralMachine(REGISTERS, LIMITS, **options)
        machine.assemble({"case": self.source})
        machine.preload(self.cells, self.bindings)
        return machine.execute(0, {}, INSTRUCTIONS, traced=True), machine


def generate(rng: random.Random) -> Case:
    """Most of the heap is preloaded, so that most programs get some way before any fault."""
    labels = [f"l{number}" for number in range(_LINES // _LABEL_EVERY)]
    weights, lines = [_RARE.get(opcode, 1) for opcode in OPERANDS], []
    for number, opcode in enumerate(rng.choices(list(OPERANDS), weights, k=_LINES)):
        jumps = opcode in ("jmp", "jie", "sub")
        values = [*labels * 4, *REGISTERS] if jumps else [*_SYMBOLS * 2, *REGISTERS, *labels[-2:]]
        operands = [rng.choice(REGISTERS if kind == "r" else values) for kind in OPERANDS[opcode]]
        label = f"{labels[number // _LABEL_EVERY]}:" * (number % _LABEL_EVERY == 2)
        lines.append(" ".join([label, opcode, *operands]))
    symbols, places = [NULL, *_SYMBOLS[1:], *labels[-2:]], range(LIMITS.heap)
    cells = {(at, name): rng.choice(symbols) for at in places for name in REGISTERS}
    bindings = {(name, symbol): rng.choice(places) for name in REGISTERS for symbol in symbols}
    tables: Any = (
        {k: v for k, v in table.items() if rng.random() < 0.95} for table in (cells, bindings)
    )
    return Case("\n".join(lines + ["exit"] * (rng.random() < 0.9)), *tables)


def agree(symbolic: Ending, neural: Ending) -> bool:
    """After every instruction, and in how and where they stop."""
    ends = [(end.fault, end.instructions, end.last.address) for end in (symbolic, neural)]
    return symbolic.steps == neural.steps and ends[0] == ends[1]
