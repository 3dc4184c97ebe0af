"""Reading and writing assembly: `label: opcode operand operand  # comment`."""

import json
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from neurotape.errors import UserError, unknown

NULL = ""  # no word is empty, so the word "null" in a user's data is a symbol of its own
MOST = 4096  # lines, symbols, heap addresses or calls: weights grow with the square of each
MOST_REGISTERS = 64

# r must be a register; x may be a register or a symbol.
OPERANDS = {
    **dict.fromkeys(["mov", "cmp"], "rx"),
    **dict.fromkeys(["jmp", "jie", "sub"], "x"),
    **dict.fromkeys(["mem", "rem", "ref", "drf", "mref"], "r"),
    **dict.fromkeys(["ret", "nxt", "prv", "mdrf", "nop", "exit"], ""),
}
# The original also takes a suffix, which says whether x is a value or a device (a register).
_FORMS = {name: (name, form) for name, form in OPERANDS.items()} | {
    name + suffix: (name, OPERANDS[name].replace("x", kind))
    for name in ("mov", "cmp", "jmp", "sub")
    for suffix, kind in (("v", "v"), ("d", "r"))
}
_QUOTED = r'"(?:[^"\\]|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})+"(?![^\s#])'
_WORD = re.compile(rf"{_QUOTED}|[^\s#]+|#.*")
_LABEL = re.compile(r"\s*([^\s#]+?)\s*:(?=\s|#|$|[a-zA-Z]{3,4}(?![^\s#]))")


class Operand(NamedTuple):
    word: str
    is_register: bool = False


class Line(NamedTuple):
    opcode: str
    operands: tuple[Operand, ...]
    program: str
    number: int
    text: str

    @property
    def place(self) -> str:
        return f"{self.program}, line {self.number}"


def symbol_of(word: str) -> str:
    if re.fullmatch(_QUOTED, word):
        return json.loads(word, strict=False)
    return NULL if word == "null" else word


def word_for(symbol: str, registers: Collection[str] = ()) -> str:
    """As an operand: in quotes, if it would otherwise mean something else."""
    plain = re.fullmatch(r'[^\s#"]*', symbol) and symbol.isprintable()
    if plain and symbol != "null" and symbol not in registers:
        return symbol or "null"
    return json.dumps(symbol, ensure_ascii=not symbol.isprintable())


def words_in(text: str) -> list[str]:
    """Up to any comment."""
    return [word for word in _WORD.findall(text) if not word.startswith("#")]


def _statements(source: str) -> Iterator[tuple[int, list[str], list[str]]]:
    """Each line's number, labels and words."""
    for number, text in enumerate(re.split(r"\r\n?|\n", source), start=1):
        labels = []
        while (label := _LABEL.match(text)) and not (
            label[1].lower() in _FORMS and " :" in label[0]
        ):
            labels.append(label[1])
            text = text[label.end() :]
        words = words_in(text)
        if len(words) > 1 and _FORMS.get(words[0].lower(), ("", ""))[0] in ("mov", "cmp"):
            words[1:2] = filter(None, words[1].split(",", 1))  # as in other assemblers: mov r0, x
            if len(words) == 4 and words[2] == ",":
                del words[2]
        yield number, labels, words


def registers_in(source: str, named: Collection[str] = ()) -> list[str]:
    """The words that stand where only a register can, and the operands that are among `named`.

    `cmp` does not count, or the slip `cmp true r0` would make a register of true.
    """
    found = []
    for _, _, words in _statements(source):
        opcode, form = _FORMS.get(words[0].lower(), ("", "")) if words else ("", "")
        for kind, word in zip(form, words[1:], strict=False):
            if (word in named or (kind == "r" and opcode != "cmp")) and word_for(word) == word:
                found.append(word)
    return list(dict.fromkeys(found))


def _instruction(words: list[str], registers: Sequence[str]) -> tuple[str, tuple[Operand, ...]]:
    name, *arguments = words
    if name.lower() not in _FORMS:
        if arguments and arguments[0].lower() in _FORMS:
            raise UserError(f"unknown instruction {name!r}; if it is a label, end it with a colon")
        raise unknown("instruction", name, OPERANDS)
    opcode, form = _FORMS[name.lower()]
    if len(arguments) < len(form) or set(arguments[len(form) :]) - {"null"}:
        count = ["no operand", "one operand", "two operands"][len(form)]
        raise UserError(f"{opcode} takes {count}, but has {len(arguments)}")
    operands = []
    for kind, word in zip(form, arguments, strict=False):
        if kind == "r" and word not in registers:
            known = ", ".join(registers) or "none"
            raise UserError(f"{opcode} needs a register, and {word!r} is not one of them: {known}")
        is_register = kind != "v" and word in registers
        operands.append(Operand(word if is_register else symbol_of(word), is_register))
    return opcode, tuple(operands)


@dataclass(frozen=True)
class Library:
    """Programs that share registers and labels. An address is an index of `lines`."""

    registers: tuple[str, ...]
    lines: tuple[Line, ...] = ()
    labels: dict[str, int] = field(default_factory=dict)
    starts: dict[str, int] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if len(self.registers) > MOST_REGISTERS:
            raise UserError(f"a machine has at most {MOST_REGISTERS} registers; use fewer")
        for name in self.registers:
            if word_for(name) != name or self.registers.count(name) > 1:
                raise UserError(f"{name!r} cannot name a register; use different plain words")

    def extended(self, sources: Mapping[str, str]) -> "Library":
        lines, labels, starts = list(self.lines), dict(self.labels), dict(self.starts)
        for program, source in sources.items():
            if program in starts:
                raise UserError(f"the machine already holds {program}; give it another name")
            starts[program] = len(lines)
            self._read(program, source, lines, labels)
            if len(lines) == starts[program]:
                raise UserError(f"{program} has no instructions")
        for line in lines[len(self.lines) :]:
            target = line.operands[0] if line.opcode in ("jmp", "jie", "sub") else None
            if target and not target.is_register and target.word not in labels:
                hint = unknown("label", target.word, labels) if labels else None
                raise UserError(f"{line.place}: {hint or f'unknown label {target.word!r}'}")
        return replace(self, lines=tuple(lines), labels=labels, starts=starts)

    def _read(self, program: str, source: str, lines: list[Line], labels: dict[str, int]) -> None:
        waiting = dict[str, int]()  # labels with no instruction yet, and their line numbers
        for number, line_labels, words in _statements(source):
            try:
                for label in line_labels:
                    if label in self.registers or label == "null":
                        raise UserError(f"{label!r} is a register or null; rename the label")
                    if label in labels or label in waiting:
                        first = lines[labels[label]].place if label in labels else "the line above"
                        raise UserError(f"the label {label!r} is already at {first}; rename one")
                    waiting[label] = number
                if not words:
                    continue
                if len(lines) == MOST - 1:
                    raise UserError(f"a machine holds at most {MOST - 1:,} instructions")
                instruction = _instruction(words, self.registers)
            except UserError as error:
                raise UserError(f"{program}, line {number}: {error}") from None
            labels |= dict.fromkeys(waiting, len(lines))
            text = " ".join([*(f"{label}:" for label in waiting), *words])
            lines.append(Line(*instruction, program, number, text))
            waiting.clear()
        for label, number in waiting.items():
            raise UserError(f"{program}, line {number}: no instruction follows the label {label!r}")

    def following(self, address: int) -> int | None:
        """None at the end of a program."""
        line, *after = self.lines[address : address + 2]
        return address + 1 if after and after[0].program == line.program else None

    def address_of(self, start: str | None) -> int:
        """Of a program or a label; by default, of the first program."""
        places = self.labels | self.starts
        if not self.lines:
            raise UserError("the machine holds no program; assemble one first")
        if start is not None and start not in places:
            raise unknown("program or label", start, places)
        return 0 if start is None else places[start]
