"""The programmable machine as users hold it: files in, and symbols out."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any

import msgspec

from neurotape import options
from neurotape.data.tables import read_text
from neurotape.errors import NoAnswerError, UserError
from neurotape.jax_settings import methods_with_jax_settings
from neurotape.nvm.assembly import convention
from neurotape.nvm.assembly.language import MOST, Line, registers_in, symbol_of
from neurotape.nvm.assembly.machine import NeuralMachine, NeuralRun
from neurotape.nvm.assembly.outcome import FAULTS, Limits, Step
from neurotape.nvm.assembly.wiring import Sizes
from neurotape.options import NonNegative
from neurotape.runs.compilation import prepare_jax

_LIMIT, _LIMIT_PER_SYMBOL = 100_000, 10_000  # instructions

Places = Annotated[int, msgspec.Meta(ge=1, le=MOST)]
Neurons = Annotated[int, msgspec.Meta(ge=2, le=MOST)]
Instructions = Annotated[int, msgspec.Meta(ge=1, le=2**27)]
Natural = Annotated[int, msgspec.Meta(ge=0, le=2**27)]


@dataclass(frozen=True)
class Result:
    """Of one run. Symbols are words here, and an unset register holds "null"."""

    names: tuple[str, ...]
    lines: tuple[Line, ...]
    sizes: Sizes
    execution: NeuralRun
    cells: convention.Cells
    source: str  # of the program that was started

    @property
    def registers(self) -> dict[str, str]:
        return self._registers(self.execution.outcome.last)

    @property
    def heap(self) -> dict[int, dict[str, str]]:
        """The cells that are set, by address and register."""
        heap: dict[int, dict[str, str]] = {}
        for (address, name), symbol in sorted(self.cells.items()):
            heap.setdefault(address, {})[name] = symbol or "null"
        return heap

    @property
    def output(self) -> list[str]:
        return convention.output_in(self.cells)

    @property
    def text(self) -> str:
        """The output, in the program's notation."""
        return convention.output_text(self.output, self.source)

    @cached_property
    def trace(self) -> list[dict[str, Any]]:
        """Each instruction and the machine after it, if the run was traced."""
        return [
            {"file": line.program, "line": line.number, "source": line.text}
            | {"registers": self._registers(step), "flag": step.flag}
            | {"head": step.head, "depth": step.depth}
            for step in self.execution.outcome.steps
            for line in [self.lines[step.address]]
        ]

    def _registers(self, step: Step) -> dict[str, str]:
        return {
            name: symbol or "null" for name, symbol in zip(self.names, step.registers, strict=True)
        }

    def summary(self) -> dict[str, Any]:
        """What `--json` prints, besides any trace."""
        outcome = self.execution.outcome
        return {
            "registers": self.registers,
            "output": self.output,
            "flag": outcome.last.flag,
            "head": outcome.last.head,
            "heap": self.heap,
            "instructions": outcome.instructions,
            "ticks": self.execution.ticks,
            "neurons": self.sizes.layers()["sequencer"].stop,
        }


class ProgramError(UserError):
    """A program stopped before its exit. `result` is the machine as it was left."""

    def __init__(self, message: str, result: Result) -> None:
        super().__init__(message)
        self.result = result


class NoOutputError(NoAnswerError):
    """A program exited with no answer for its input. `result` is the machine as it was left."""

    def __init__(self, message: str, result: Result) -> None:
        super().__init__(message)
        self.result = result


@methods_with_jax_settings
class Computer:
    """A programmable Neural Virtual Machine. Its heap lasts from one run to the next.

    With `neurons`, codes are random and every layer has that many; otherwise they are orthogonal,
    and layers grow as needed. `heap` and `stack` are the most addresses and nested calls.
    """

    def __init__(
        self,
        registers: Sequence[str],
        *,
        heap: int = Limits().heap,
        stack: int = Limits().stack,
        neurons: int | None = None,
        noise: float = 0.0,
        seed: int = 0,
    ) -> None:
        prepare_jax()
        self._sources = dict[str, str]()
        self._machine = NeuralMachine(
            registers.replace(",", " ").split() if isinstance(registers, str) else registers,
            Limits(options.checked("heap", heap, Places), options.checked("stack", stack, Places)),
            random_neurons=options.checked("neurons", neurons, Neurons | None),
            noise=options.checked("noise", noise, NonNegative),
            seed=options.checked("seed", seed, Natural),
        )

    @staticmethod
    def load(
        *files: Path | str,
        registers: Sequence[str] | None = None,
        more_registers: Iterable[str] = (),
        **settings: Any,
    ) -> "Computer":
        """One that holds these files. By default its registers are those that they use as such."""
        sources = {str(file): read_text(Path(file)) for file in files}
        if registers is None:
            named = {*more_registers, *(n for text in sources.values() for n in registers_in(text))}
            used = (name for text in sources.values() for name in registers_in(text, named))
            registers = list(dict.fromkeys(used))
        computer = Computer(registers, **settings)
        computer.assemble(sources)
        return computer

    def assemble(self, programs: Mapping[str, str] | str) -> None:
        """Add programs, as names and their text, to those that it holds."""
        if isinstance(programs, str):
            programs = {f"program {len(self._sources) + 1}": programs}
        self._machine.assemble(programs)
        self._sources |= programs

    def preload(
        self,
        cells: Mapping[int, Mapping[str, str]] | None = None,
        bindings: Mapping[int, Mapping[str, str]] | None = None,
    ) -> None:
        """By address and register: symbols to store as `mem` does, and to bind as `ref` does."""
        stored, bound = (
            [
                (int(at), name, symbol_of(str(word)))
                for at, row in (table or {}).items()
                for name, word in row.items()
            ]
            for table in (cells, bindings)
        )
        self._machine.preload(
            {(at, name): symbol for at, name, symbol in stored},
            {(name, symbol): at for at, name, symbol in bound},
        )

    def run(
        self,
        start: str | None = None,
        *,
        registers: Mapping[str, str] | None = None,
        input: str | Iterable[Any] | None = None,
        limit: int | None = None,
        trace: bool = False,
        report_from: int = 1,
    ) -> Result:
        """From a program's name or a label, to `exit`. By default, from the first program.

        A traced run also keeps some ticks for a report, from the instruction `report_from` on.
        """
        machine, library = self._machine, self._machine.library
        address, symbols = library.address_of(start), list[str]()
        source = self._sources[library.lines[address].program]
        if input is None and convention.wants_input(source) and not machine.cells():
            raise UserError(f"{library.lines[address].program} takes an input; give --input")
        if input is not None:
            if convention.INPUT not in library.registers:
                raise UserError("input goes in the heap cells of the register input; add one")
            symbols = convention.input_symbols(input, source)
            if len(symbols) >= machine.limits.heap:
                raise UserError(
                    f"an input of {len(symbols):,} symbols does not fit the heap of "
                    f"{machine.limits.heap:,}; raise --heap, up to {MOST:,}"
                )
            stale = dict.fromkeys(
                (key for key in machine.cells() if key[1] == convention.OUTPUT), ""
            )
            machine.preload(stale | dict(convention.input_cells(symbols)), {})
        default = _LIMIT + _LIMIT_PER_SYMBOL * len(symbols)
        limit = options.checked("limit", default if limit is None else limit, Instructions)
        values = {name: symbol_of(str(word)) for name, word in (registers or {}).items()}
        execution = machine.execute(
            address,
            values,
            limit,
            traced=trace,
            unlogged=options.checked("report_from", report_from, Instructions) - 1,
        )
        sizes, outcome = machine.network.sizes, execution.outcome
        result = Result(library.registers, library.lines, sizes, execution, machine.cells(), source)
        if outcome.fault:
            line = library.lines[outcome.last.address]
            cause = FAULTS[outcome.fault].format(limit=limit, **machine.limits._asdict())
            raise ProgramError(f"{line.place} ({line.text}): {cause}", result)
        reason = result.registers.get(convention.FAILURE, "null")
        if reason != "null" and convention.notation_of(source):
            raise NoOutputError(f"{library.lines[address].program} has no answer: {reason}", result)
        return result
