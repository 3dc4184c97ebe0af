"""The `neurotape` command. Commands import what they need when they run, so `--help` is instant."""

import os
import sys
from collections.abc import Sequence
from typing import NoReturn

from cyclopts import App, CycloptsError, Parameter

from neurotape.cli import (
    asm,
    evaluate,
    induce,
    listing,
    record,
    report,
    reproduce,
    resume,
    run,
    train,
)
from neurotape.errors import NoAnswerError, TrainingError, UserError

FAILED, MISTAKE, INTERRUPTED = 1, 2, 130

app = App(
    name="neurotape",
    help="Neural networks that learn to use memory.",
    help_format="plaintext",
    default_parameter=Parameter(show_default=False),
    result_action="return_value",
    suppress_keyboard_interrupt=False,
)
for order, command in enumerate(
    [
        App(name="induce", default_command=induce.induce),
        train.app,
        App(name="run", default_command=run.run),
        App(name="eval", default_command=evaluate.evaluate),
        App(name="report", default_command=report.report),
        App(name="record", default_command=record.record),
        App(name="resume", default_command=resume.resume),
        App(name="reproduce", default_command=reproduce.reproduce),
        App(name="asm", default_command=asm.asm),
        App(name="list", default_command=listing.list_all),
    ]
):
    command.sort_key, command.version_flags = order, ()
    app.command(command)


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    sys.stdout.reconfigure(encoding="utf-8", errors="replace")  # type: ignore[union-attr]
    try:
        status = app(arguments, exit_on_error=False, print_error=False)
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = 0
    except CycloptsError as error:
        _stop(f"{' '.join(str(error).split())} See --help.", MISTAKE)
    except (UserError, OSError) as error:
        _stop(str(error), MISTAKE)
    except (TrainingError, NoAnswerError) as error:
        _stop(str(error), FAILED)
    except KeyboardInterrupt as advice:
        _stop(f"interrupted; {advice}".removesuffix("; "), INTERRUPTED)
    sys.exit(status or 0)


def _stop(message: str, status: int) -> NoReturn:
    print(f"neurotape: {message}", file=sys.stderr)
    sys.exit(status)
