import itertools
import random
import subprocess
import sys

import pytest
from support import reversing_table

from neurotape.data.alphabet import Alphabet
from neurotape.nvm.machine import Layout
from neurotape.nvm.programs import execution
from neurotape.nvm.programs.gate_table import GateRule, GateTable
from neurotape.nvm.programs.interpreter import Interpreter
from neurotape.nvm.programs.lifting import lift
from neurotape.nvm.programs.listing import listing
from neurotape.nvm.programs.search.reward.ladder import ladder

ALPHABET = Alphabet(("#", "input", "null"))
MACHINES = {c.machine: c.name for c in ladder([([1, 2], [3]), ([2, 1, 1], [3])], 4)}


def random_table(machine, rng):
    """Each state splits on two senses."""
    layout, rules = Layout(machine, ALPHABET.size, 1), []
    for state in range(4):
        halves = {}
        for sense in rng.sample(range(1, len(machine.senses)), 2):
            readings = range(layout.readings(machine.senses[sense]))
            some = sorted(rng.sample(readings, rng.randrange(1, len(readings))))
            halves[sense] = (tuple(some), tuple(n for n in readings if n not in some))
        for chosen in itertools.product(*halves.values()):
            action = tuple(rng.randrange(gate.choices) for gate in machine.gates)
            rules.append(GateRule({0: (state,)} | dict(zip(halves, chosen, strict=True)), action))
    return GateTable(machine, ALPHABET.size, tuple(rules))


@pytest.mark.parametrize("machine", MACHINES, ids=MACHINES.values())
def test_a_lifted_table_gives_the_same_answers(machine):
    rng, emitted = random.Random(0), 0
    for _ in range(60):
        table = random_table(machine, rng)
        interpreter = Interpreter(lift(table, ALPHABET.symbols))
        inputs = [rng.choices([1, 2, 3], k=length) for length in range(6)]
        for items, wanted in zip(inputs, execution.answers(table, inputs), strict=True):
            got = interpreter(ALPHABET.decode(items)).output
            assert got == (None if wanted is None else tuple(ALPHABET.decode(wanted)))
            emitted += len(wanted or ())
    assert emitted > 100


def test_a_lifted_table_keeps_its_rules():
    assert listing(lift(reversing_table().trimmed(), "123456789")).splitlines() == [
        "state A (start)",
        "  input is not blank  ->  move right",
        "  input is blank      ->  move left, go to B",
        "state B",
        "  input is not blank  ->  emit input, move left",
        "  input is blank      ->  halt",
    ]


def test_reading_and_writing_programs_needs_no_jax():
    modules = ("lifting", "listing", "exporting", "assembling")
    code = "".join(f"import neurotape.nvm.programs.{name}\n" for name in modules)
    subprocess.run(
        [sys.executable, "-c", f"{code}import sys; sys.exit('jax' in sys.modules)"], check=True
    )
