import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

from neurotape.cli import flags
from neurotape.cli.printing import print_json
from neurotape.errors import NoAnswerError, UserError

if TYPE_CHECKING:
    from neurotape.nvm.assembly.computer import Result


def _repeated(help: str, **more: Any) -> Parameter:
    return Parameter(help=f"{help} Give it again for more.", negative="", json_list=False, **more)


def asm(
    *files: Annotated[Path, Parameter(help="Assembly files, which share one machine.")],
    registers: Annotated[str | None, Parameter(help="As r0,r1. Default: those in use.")] = None,
    values: Annotated[list[str] | None, _repeated("A first value: r0=true.", name="--set")] = None,
    input: Annotated[
        str | None, Parameter(help="Symbols to put on the heap.", allow_leading_hyphen=True)
    ] = None,
    cell: Annotated[list[str] | None, _repeated("Preload a heap cell: 3:r0=a.")] = None,
    bind: Annotated[list[str] | None, _repeated("Preload a binding, as ref: 3:r0=a.")] = None,
    start: Annotated[str | None, Parameter(help="A label. Default: the first file's top.")] = None,
    trace: Annotated[bool, Parameter(negative="", help="Show every instruction.")] = False,
    report: Annotated[Path | None, Parameter(help="Write a page of layers and gates.")] = None,
    report_from: Annotated[int, Parameter(help="The step at which the page starts.")] = 1,
    limit: Annotated[int | None, Parameter(help="Instructions. Default: 100,000 or more.")] = None,
    heap: Annotated[int | None, Parameter(help="The most addresses. Default: 1,024.")] = None,
    stack: Annotated[int | None, Parameter(help="The most nested calls. Default: 1,000.")] = None,
    neurons: Annotated[int | None, Parameter(help="Use random codes, this wide.")] = None,
    noise: Annotated[float | None, Parameter(help="Added to each neuron's input.")] = None,
    seed: Annotated[int | None, Parameter(help="Of random codes and noise.")] = None,
    guess: flags.Guess = None,
    as_json: flags.Json = False,
) -> None:
    """Assemble programs into a neural network's weights, and run it."""
    if not files:
        raise UserError("give a file of assembly; docs/assembly.md has the language")
    first = dict(pair for text in values or [] for pair in _pairs(text, "--set", "r0=true"))
    preloaded = _by_address(cell, "--cell"), _by_address(bind, "--bind")
    if input is not None and not guess and start is None:
        _ask_its_run(files[0], input)
    from neurotape.nvm.assembly.computer import Computer, NoOutputError, ProgramError

    named = [*first, *(name for table in preloaded for row in table.values() for name in row)]
    settings = flags.given(heap=heap, stack=stack, neurons=neurons, noise=noise, seed=seed)
    computer = Computer.load(*files, registers=registers, more_registers=named, **settings)
    computer.preload(*preloaded)
    traced, failure = trace or bool(report), None
    try:
        result = computer.run(
            start, registers=first, input=input, limit=limit, trace=traced, report_from=report_from
        )
    except (ProgramError, NoOutputError) as error:
        result, failure = error.result, error
    if trace and not as_json:
        _print_trace(result)
    if report:
        from neurotape.report.machine_page import write_machine_report

        write_machine_report(result, report)
    if failure:
        raise failure
    if as_json:
        print_json(result.summary() | ({"trace": result.trace} if trace else {}))
    elif input is None:
        print(*(f"{name} = {symbol}" for name, symbol in result.registers.items()), sep="\n")
    else:
        print(result.text)


def _ask_its_run(file: Path, text: str) -> None:
    """An induced program has no answer where its run has none: only the run knows its rivals."""
    if file.name == "program.nvm" and file.with_name("run.json").exists():
        from neurotape.api import load

        try:
            load(file.parent)(text)
        except NoAnswerError as error:
            raise NoAnswerError(f"no answer: {error}; --guess runs the program anyway") from None


def _pairs(text: str, flag: str, example: str) -> list[tuple[str, str]]:
    parts = re.split(r"[,;\s]+(?=[^,;=\s]+\s*=)", text.strip())
    found = [re.fullmatch(r'\s*([^\s=]+)\s*=\s*(\S+|".+")\s*', part) for part in parts]
    if not all(found):
        raise UserError(f"cannot read {flag} {text}; write it like {example}")
    return [(match[1], match[2]) for match in found if match]


def _by_address(texts: list[str] | None, flag: str) -> dict[int, dict[str, str]]:
    rows: dict[int, dict[str, str]] = {}
    for text in texts or []:
        if not (found := re.fullmatch(r"\s*(\d{1,9})\s*:(.*)", text)):
            raise UserError(f"cannot read {flag} {text}; write it like 3:r0=a")
        rows.setdefault(int(found[1]), {}).update(_pairs(found[2], flag, "3:r0=a"))
    return rows


def _print_trace(result: "Result") -> None:
    """Plain lines, since a trace can be long."""
    steps = result.trace
    rows = [["step", "line", "", *result.names, "flag", "head", "depth"]]
    rows += [
        [str(number), f"{Path(step['file']).name}:{step['line']}", step["source"]]
        + list(step["registers"].values())
        + [str(step[name]).lower() for name in ("flag", "head", "depth")]
        for number, step in enumerate(steps, start=1)
    ]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    print(*("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows), "", sep="\n")
