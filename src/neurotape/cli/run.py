import codecs
import io
import sys
from collections.abc import Iterable, Iterator
from typing import Annotated

from cyclopts import Parameter

from neurotape.cli import flags
from neurotape.cli.printing import print_json
from neurotape.cli.streams import stdout_is_unread
from neurotape.errors import NoAnswerError, UserError

_CHUNK = 2**16
_CUT_SHORT = 141  # as a shell reports a writer whose reader has left


def run(
    run: flags.RunPath,
    /,
    *symbols: Annotated[str, Parameter(help="One input. With none, each line of stdin is one.")],
    engine: flags.Engine = None,
    task: Annotated[str | None, Parameter(help="Which task, if the run learned several.")] = None,
    graph: flags.Graph = None,
    guess: flags.Guess = None,
    as_json: flags.Json = False,
) -> int:
    """Apply a run's best trial to an input. Exits 1 if some input has no answer."""
    from neurotape.api import load

    loaded, outputs, count, status = load(run), [], 0, 0
    chosen = flags.given(engine=engine, task=task, graph=graph, guess=guess)
    list(loaded.answers([], **chosen))  # these mistakes belong to no line
    if failure := loaded.failure:
        note = f"training diverged ({failure}); these are its last good checkpoint's answers"
        print(f"neurotape: {note}", file=sys.stderr)

    def placed(message: object) -> str:
        return str(message) if symbols else f"line {count + 1}: {message}"

    try:
        for lines in [[loaded.from_arguments(symbols)]] if symbols else _arrivals():
            for reply in loaded.replies(_decoded(lines), **chosen):
                if stdout_is_unread():
                    return _CUT_SHORT
                if reply.symbols is None:
                    print(f"neurotape: {placed(f'no answer: {reply.doubt}')}", file=sys.stderr)
                    status = 1
                if as_json:
                    outputs.append(reply.symbols)
                elif reply.symbols is not None or not symbols:
                    print(reply.text)
                count += 1
            sys.stdout.flush()
    except (UserError, NoAnswerError) as error:
        raise type(error)(placed(error)) from None
    if as_json:
        print_json({"outputs": outputs} | ({"diverged": [loaded.best_seed]} if failure else {}))
    if status and not guess and loaded.spec.model == "induce":
        print("neurotape: label such an input and induce again, or add --guess", file=sys.stderr)
    return status


def _arrivals() -> Iterator[list[str]]:
    """The whole lines that stdin has so far, so that an open pipe gets each answer at once."""
    utf8 = codecs.getincrementaldecoder("utf-8-sig")("surrogateescape")
    decoder, partial = io.IncrementalNewlineDecoder(utf8, translate=True), ""
    while chunk := sys.stdin.buffer.read1(_CHUNK):  # type: ignore[union-attr]
        *lines, partial = (partial + decoder.decode(chunk)).split("\n")
        if lines:
            yield lines
    if last := partial + decoder.decode(b"", final=True):
        yield [last]


def _decoded(lines: Iterable[str]) -> Iterator[str]:
    for line in lines:
        try:
            line.encode()
        except UnicodeEncodeError:
            raise UserError("not UTF-8 text; save or type it as UTF-8") from None
        yield line
