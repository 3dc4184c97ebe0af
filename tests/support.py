"""What several test files share."""

import sys
from pathlib import Path

from neurotape.nvm.programs.gate_table import GateRule, GateTable
from neurotape.nvm.programs.program import Is, Move, Program, Put, Rule
from neurotape.nvm.programs.search.reward.ladder import program_machine

ROOT = Path(__file__).parents[1]
COMMAND = [sys.executable, "-m", "neurotape"]
HERE = {"workers": 0, "quiet": True}

SILENT, HALT, EMIT = 0, 1, 2
STAY, RIGHT, LEFT = 0, 1, 2


def reversing_table(symbols=10):
    """Written by hand. Its gates are the next state, the output and the move."""
    return GateTable(
        program_machine((), None),
        symbols,
        (
            GateRule({0: (0,), 1: (1,)}, (0, SILENT, RIGHT)),
            GateRule({0: (0,), 1: (0,)}, (1, SILENT, LEFT)),
            GateRule({0: (1,), 1: (1,)}, (1, EMIT, LEFT)),
            GateRule({0: (1,), 1: (0,)}, (1, HALT, STAY)),
        ),
    )


def reversing_program(alphabet="123456789"):
    blank = (Is("input", ("",)),)
    rules = (
        Rule(0, blank, (Move("head", -1),), 1),
        Rule(0, (), (Move("head", 1),), 0),
        Rule(1, blank, (), None),
        Rule(1, (), (Put("output", "input"), Move("head", -1)), 1),
    )
    return Program(rules, tuple(alphabet))


def each_symbol(*steps, alphabet="ab", first=(), last=()):
    """Takes the `first` steps, then `steps` at each symbol, and the `last` at the blank."""
    rules = (
        Rule(0, (), first, 1),
        Rule(1, (Is("input", ("",)),), last, None),
        Rule(1, (), (*steps, Move("head", 1)), 1),
    )
    return Program(rules, tuple(alphabet))


def counting_program():
    """Gives the length of its input."""
    return each_symbol(
        Put("register", "register", change="+1"),
        first=(Put("register", symbol="0"),),
        last=(Put("output", "register"),),
    )


def arrays_of(run, seed):
    """A trial's checkpoint as bytes by name, for exact comparison."""
    import safetensors.numpy

    arrays = safetensors.numpy.load(run.folder.trial(seed).checkpoint())
    return {name: array.tobytes() for name, array in arrays.items()}
