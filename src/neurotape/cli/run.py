import io
import sys
from collections.abc import Iterator
from typing import Annotated

from cyclopts import Parameter

from neurotape.cli import flags
from neurotape.cli.printing import print_json
from neurotape.errors import NoAnswerError, UserError


def run(
    run: flags.RunPath,
    /,
    *symbols: Annotated[str, Parameter(help="One input. With none, each line of stdin is one.")],
    engine: flags.Engine = None,
    task: Annotated[str | None, Parameter(help="Which task, if the run learned several.")] = None,
    graph: flags.Graph = None,
    as_json: flags.Json = False,
) -> None:
    """Apply a run's best trial to an input."""
    from neurotape.workflows.training import load

    loaded, outputs, count = load(run), [], 0
    chosen = flags.given(engine=engine, task=task, graph=graph)
    list(loaded.answers([], **chosen))  # these mistakes belong to no line
    if symbols:
        groups = iter([[" ".join(symbols)]])
    else:
        groups = ([line] for line in _lines()) if sys.stdin.isatty() else iter([_lines()])  # type: ignore[list-item]
    try:
        for group in groups:
            for answer in loaded.answers(group, **chosen):
                count += 1
                outputs.append(answer) if as_json else print(*answer, sep=loaded.separator)
    except (UserError, NoAnswerError) as error:
        raise type(error)(error if symbols else f"line {count + 1}: {error}") from None
    if as_json:
        print_json({"outputs": outputs})


def _lines() -> Iterator[str]:
    """A byte that is not UTF-8 becomes an unknown symbol, on its own line."""
    return io.TextIOWrapper(sys.stdin.buffer, encoding="utf-8-sig", errors="replace")
