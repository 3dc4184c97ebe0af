"""The symbolic machine, which says what the neural one must do."""

from collections.abc import Mapping
from typing import TypeVar

from neurotape.nvm.assembly.language import NULL, Library, Line
from neurotape.nvm.assembly.outcome import Ending, Limits, Step

Key = TypeVar("Key")
Value = TypeVar("Value")


class _FaultError(Exception):
    pass


def _found(table: Mapping[Key, Value], key: Key, fault: str) -> Value:
    if key not in table:
        raise _FaultError(fault)
    return table[key]


class Interpreter:
    def __init__(self, library: Library, limits: Limits) -> None:
        self.library, self.limits = library, limits
        self.cells: dict[tuple[int, str], str] = {}  # by address and register
        self.bindings: dict[tuple[str, str], int] = {}  # by register and symbol
        self.pointers: dict[int, int] = {}

    def execute(self, start: int, registers: Mapping[str, str], limit: int) -> Ending:
        self.values = dict.fromkeys(self.library.registers, NULL) | dict(registers)
        self.flag, self.head, self.stack = False, 0, list[int | None]()
        self.next: int | None = start
        address, count, steps = start, 0, list[Step]()
        try:
            while not steps or self.library.lines[address].opcode != "exit":
                if count == limit or self.next is None:
                    raise _FaultError("runaway" if count == limit else "end")
                address, count = self.next, count + 1
                self.next = self.library.following(address)
                self._do(self.library.lines[address])
                steps.append(self._step(address))
        except _FaultError as fault:
            return Ending(self._step(address), count, str(fault), steps)
        return Ending(steps[-1], count, None, steps)

    def _step(self, address: int) -> Step:
        return Step(address, tuple(self.values.values()), self.flag, self.head, len(self.stack))

    def _do(self, line: Line) -> None:
        register = line.operands[0].word if line.operands else ""
        values = [self.values[word] if named else word for word, named in line.operands]
        match line.opcode:
            case "mov":
                self.values[register] = values[1]
            case "cmp":
                self.flag = values[0] == values[1]
            case "jmp" | "jie" | "sub" if self.flag or line.opcode != "jie":
                if line.opcode == "sub":
                    if len(self.stack) == self.limits.stack:
                        raise _FaultError("stack top")
                    self.stack.append(self.next)
                self.next = _found(self.library.labels, values[0], "label")
            case "ret":
                if not self.stack:
                    raise _FaultError("stack bottom")
                self.next = self.stack.pop()
            case "nxt" | "prv":
                self.head += 1 if line.opcode == "nxt" else -1
                if not 0 <= self.head < self.limits.heap:
                    raise _FaultError("heap bottom" if self.head < 0 else "heap top")
            case "mem":
                self.cells[self.head, register] = values[0]
            case "rem":
                self.values[register] = _found(self.cells, (self.head, register), "cell")
            case "ref":
                self.bindings[register, values[0]] = self.head
            case "drf":
                self.head = _found(self.bindings, (register, values[0]), "binding")
            case "mref":
                self.pointers[_found(self.bindings, (register, values[0]), "binding")] = self.head
            case "mdrf":
                self.head = _found(self.pointers, self.head, "pointer")
