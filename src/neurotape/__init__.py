"""Neural networks that learn to use memory.

Names are imported on first use, so that the command's `--help` does not wait for JAX.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from neurotape.api import load as load
    from neurotape.api import record as record
    from neurotape.api import resume as resume
    from neurotape.api import train as train
    from neurotape.errors import NoAnswerError as NoAnswerError
    from neurotape.errors import TrainingError as TrainingError
    from neurotape.errors import UserError as UserError
    from neurotape.memory.append import AppendMemory as AppendMemory
    from neurotape.memory.dnc import DncMemory as DncMemory
    from neurotape.memory.ntm import NtmMemory as NtmMemory
    from neurotape.nn.cell import Cell as Cell
    from neurotape.nvm.assembly.computer import Computer as Computer
    from neurotape.nvm.assembly.computer import ProgramError as ProgramError
    from neurotape.nvm.machine import Head as Head
    from neurotape.nvm.machine import Layer as Layer
    from neurotape.nvm.machine import Machine as Machine
    from neurotape.nvm.machine import Pathway as Pathway
    from neurotape.nvm.machine import Sense as Sense
    from neurotape.nvm.programs.induction import induce as induce
    from neurotape.report.machine_page import write_machine_report as write_machine_report
    from neurotape.report.pages import write_report as write_report
    from neurotape.runs.run import Run as Run
    from neurotape.studies.study import reproduce as reproduce
    from neurotape.worlds.world import JaxEnvironment as JaxEnvironment

_HOMES = {
    "worlds.world": ("JaxEnvironment",),
    "errors": ("NoAnswerError", "TrainingError", "UserError"),
    "memory.append": ("AppendMemory",),
    "memory.dnc": ("DncMemory",),
    "memory.ntm": ("NtmMemory",),
    "nvm.machine": ("Head", "Layer", "Machine", "Pathway", "Sense"),
    "report.machine_page": ("write_machine_report",),
    "report.pages": ("write_report",),
    "nn.cell": ("Cell",),
    "nvm.assembly.computer": ("Computer", "ProgramError"),
    "nvm.programs.induction": ("induce",),
    "runs.run": ("Run",),
    "studies.study": ("reproduce",),
    "api": ("load", "record", "resume", "train"),
}
__all__ = [name for names in _HOMES.values() for name in names]


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(importlib.import_module(f"neurotape.{home}"), name)
    raise AttributeError(f"module 'neurotape' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
