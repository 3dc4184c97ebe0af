import itertools
import random

import pytest

from neurotape.data.alphabet import Alphabet
from neurotape.nvm.assembly import convention
from neurotape.nvm.assembly.interpreter import Interpreter
from neurotape.nvm.assembly.language import Library, registers_in
from neurotape.nvm.assembly.outcome import Limits
from neurotape.nvm.programs import execution
from neurotape.nvm.programs.assembling import assembly
from neurotape.nvm.programs.ladder import ladder
from neurotape.nvm.programs.program import Program, Rule

ALPHABET = Alphabet(("null", "#", "input"))  # each would mean something else, unquoted
MACHINES = {rung.machine: rung.name for rung in ladder([([1, 2], [3]), ([2, 1, 1], [3])], 4)}


def random_program(machine, rng):
    """Each state splits on two senses."""
    layout, rules = Program(machine, ALPHABET.size, ()).layout, []
    for state in range(4):
        halves = {}
        for sense in rng.sample(range(1, len(machine.senses)), 2):
            readings = range(layout.readings(machine.senses[sense]))
            some = sorted(rng.sample(readings, rng.randrange(1, len(readings))))
            halves[sense] = (tuple(some), tuple(n for n in readings if n not in some))
        for chosen in itertools.product(*halves.values()):
            action = tuple(rng.randrange(gate.choices) for gate in machine.gates)
            rules.append(Rule({0: (state,)} | dict(zip(halves, chosen, strict=True)), action))
    return Program(machine, ALPHABET.size, tuple(rules))


@pytest.mark.parametrize("machine", MACHINES, ids=MACHINES.values())
def test_assembly_gives_a_programs_answers(machine):
    rng, emitted = random.Random(0), 0
    for _ in range(60):
        program = random_program(machine, rng)
        source = assembly(program, ALPHABET)
        library = Library(tuple(registers_in(source))).extended({"p": source})
        inputs = [rng.choices([1, 2, 3], k=length) for length in range(6)]
        for items, wanted in zip(inputs, execution.answers(program, inputs), strict=True):
            if wanted is not None:
                interpreter = Interpreter(library, Limits())
                interpreter.cells |= convention.input_cells(ALPHABET.decode(items))
                assert interpreter.execute(0, {}, 100_000).fault is None
                assert convention.output_in(interpreter.cells) == ALPHABET.decode(wanted), source
                emitted += len(wanted)
    assert emitted > 100
