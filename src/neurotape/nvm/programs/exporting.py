"""A program as a Python file that needs only the standard library.

Users' symbols appear in it only as literals, so that none of them can become code.
"""

from collections.abc import Callable, Iterable, Iterator

from neurotape.data.notation import Notation, from_arguments, read, write
from neurotape.data.symbols import NEXT, changed, is_in, rank
from neurotape.nvm.programs.copying import copied
from neurotape.nvm.programs.interpreter import step_limit
from neurotape.nvm.programs.listing import state_name
from neurotape.nvm.programs.program import HEADS, Is, Move, Program, Put, Reader, Rule, Test
from neurotape.nvm.programs.reach import changes_of

_HEADING = '''"""Learned from examples by neurotape induce.

    python program.py INPUT    answers that input, or with none, each line of standard input

It always takes this one program, as `neurotape run --guess` does, even on an input that the
examples leave open. The blank, which follows the last symbol, is "".
"""
'''
_ANSWER = '''\
def answer(text: str) -> str | None:
    """As `run`, on text that is written as the examples were."""
    output = run(read(text, NOTATION))
    return None if output is None else write(output, NOTATION)'''
_MAIN = """\
if __name__ == "__main__":
    status = 0
    for line in [from_arguments(sys.argv[1:], NOTATION)] if sys.argv[1:] else sys.stdin:
        result = answer(line)
        if result is None:
            print(f"no answer for {line.strip()!r}", file=sys.stderr)
            status = 1
        print(result or "", flush=True)
    sys.exit(status)
"""
_IMPORTS = ("import sys", "from collections.abc import Sequence")
_HEADS = {"head": "head", "head2": "head2", "tape": "work_head"}
_TAPES = {"input": "tape", "input2": "tape2"}


def python_source(program: Program, notation: Notation) -> str:
    writer = _Writer(program)
    run = "\n".join(writer.run())
    helpers = copied(writer.helpers)
    imports = sorted({*_IMPORTS, *helpers.imports}, key=lambda line: (line[0] == "f", line))
    constants = [f"NOTATION = {notation!r}"]
    constants += [f"ALPHABET = {program.alphabet!r}"] * (NEXT in changes_of(program))
    top = "\n".join([_HEADING, *imports, "", *constants])
    below = ["\n".join(helpers.constants), *helpers.functions]
    return "\n\n\n".join([top, run, _ANSWER, *below, _MAIN])


def _indented(lines: Iterable[str]) -> list[str]:
    return [f"    {line}" for line in lines]


class _Writer:
    def __init__(self, program: Program) -> None:
        self.program, self.parts = program, program.parts()
        self.helpers: list[Callable[..., object]] = [from_arguments, read, write, step_limit]
        self.places = dict(_HEADS)
        for reader in program.readers:
            self.places[reader.name] = f"{_TAPES[reader.name]}[{_HEADS[reader.head]}]"
        self.key = self.places["input"]
        self.places |= {"cell": "cells[work_head]", "table": f"table.get({self.key}, {self.key})"}

    def place(self, name: str) -> str:
        return self.places.get(name, name)

    def call(self, helper: Callable[..., object], *arguments: str) -> str:
        self.helpers.append(helper)
        return f"{helper.__name__}({', '.join(arguments)})"

    def run(self) -> Iterator[str]:
        yield "def run(symbols: Sequence[str]) -> list[str] | None:"
        yield '    """The output, or None if no rule fits, a step fails or it does not halt."""'
        yield from _indented(self._set_up())
        passes = "len(ring) + " * (NEXT in changes_of(self.program)) + str(len(self.program.states))
        yield f"    for _ in range(step_limit({passes}, len(symbols))):"
        for state in self.program.states:
            yield f'        {"elif" if state else "if"} state == "{state_name(state)}":'
            yield from _indented(_indented(_indented(self._state(state))))
        yield "    return None"

    def _set_up(self) -> Iterator[str]:
        yield "symbols = list(symbols)"
        yield "size = len(symbols) + 1"
        for reader in self.program.readers:
            if reader.name in self.parts:
                yield from _tape(reader)
        yield from (f"{name} = 0" for head, name in _HEADS.items() if head in self.parts)
        yield from (f'{name} = ""' for name in sorted(self.parts) if name.startswith("register"))
        if "cell" in self.parts:
            yield 'cells = [""] * size'
        if "table" in self.parts:
            yield "table = {}"
        if NEXT in changes_of(self.program):
            self.helpers.append(rank)
            yield 'ring = sorted({"", *ALPHABET, *symbols}, key=rank)'
            yield 'following = dict(zip(ring, [*ring[1:], ""]))'
        yield f'state, output = "{state_name(0)}", []'

    def _state(self, state: int) -> Iterator[str]:
        rules = [rule for rule in self.program.rules if rule.state == state]
        for index, rule in enumerate(rules):
            body = list(self._body(rule)) or ["pass"]
            if not rule.tests:
                yield from ["else:", *_indented(body)] if index else body
                return
            yield f"{'elif' if index else 'if'} {' and '.join(map(self._test, rule.tests))}:"
            yield from _indented(body)
        yield from ["else:", "    return None"]

    def _test(self, test: Test) -> str:
        if not isinstance(test, Is):
            left, right = self.place(test.left), self.place(test.right)
            if test.left not in HEADS and test.relation not in ("=", "!="):
                left, right = self.call(rank, left), self.call(rank, right)
            return f"{left} {'==' if test.relation == '=' else test.relation} {right}"
        place = self.place(test.place)
        negated = test.negated and not test.classes
        listed = f"{place} {'not in' if negated else 'in'} {test.symbols!r}"
        if len(test.symbols) == 1:
            listed = f"{place} {'!=' if negated else '=='} {test.symbols[0]!r}"
        if not test.classes:
            return listed
        terms = [listed] * bool(test.symbols)
        terms += [self.call(is_in, place, repr(name)) for name in test.classes]
        return "not " * test.negated + (f"({' or '.join(terms)})" if terms[1:] else terms[0])

    def _body(self, rule: Rule) -> Iterator[str]:
        for step in rule.steps:
            yield from [_move(step)] if isinstance(step, Move) else self._put(step)
        if rule.then is None:
            yield "return [symbol for symbol in output if symbol]"
        elif rule.then != rule.state:
            yield f'state = "{state_name(rule.then)}"'

    def _put(self, put: Put) -> Iterator[str]:
        value = self.place(put.source) if put.source else repr(put.symbol)
        if put.change == NEXT:
            value = f"following.get({value})"
        elif put.change:
            value = self.call(changed, value, repr(put.change))
        if put.change not in ("", "upper", "lower"):
            yield from [f"if (value := {value}) is None:", "    return None"]
            value = "value"
        if put.target == "output":
            yield f"output.append({value})"
        elif put.target == "table":
            yield f"table[{self.key}] = {value}"
        else:
            yield f"{self.place(put.target)} = {value}"


def _tape(reader: Reader) -> Iterator[str]:
    name, mark = _TAPES[reader.name], repr(reader.separator)
    if reader.part == "all":
        yield f'{name} = [*symbols, ""]'
        return
    if reader.part != "rest":
        yield f"split = symbols.index({mark}) if {mark} in symbols else len(symbols)"
    part = {"rest": "1:", "before": ":split", "after": "split + 1 :"}[reader.part]
    yield f'{name} = (symbols[{part}] + [""] * size)[:size]'


def _move(move: Move) -> str:
    head = _HEADS[move.head]
    cell = str(move.by) if move.rewinds else f"{head} {'-' if move.by < 0 else '+'} {abs(move.by)}"
    if move.rewinds and not move.by:
        return f"{head} = 0"
    if move.stops:
        return f"{head} = max({cell}, 0)" if move.by < 0 else f"{head} = min({cell}, size - 1)"
    return f"{head} = {cell} % size" if move.rewinds else f"{head} = ({cell}) % size"
