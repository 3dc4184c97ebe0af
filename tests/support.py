"""What several test files share."""

import sys
from pathlib import Path

from neurotape.nvm.programs.gate_table import GateRule, GateTable
from neurotape.nvm.programs.search.reward.ladder import program_machine

ROOT = Path(__file__).parents[1]
COMMAND = [sys.executable, "-m", "neurotape"]
HERE = {"workers": 0, "quiet": True}

SILENT, HALT, EMIT = 0, 1, 2
STAY, RIGHT, LEFT = 0, 1, 2


def reversing_program(symbols=10):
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


def arrays_of(run, seed):
    """A trial's checkpoint as bytes by name, for exact comparison."""
    import safetensors.numpy

    arrays = safetensors.numpy.load(run.folder.trial(seed).checkpoint())
    return {name: array.tobytes() for name, array in arrays.items()}
