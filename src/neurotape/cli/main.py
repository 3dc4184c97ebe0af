"""The `neurotape` command: however it ends, it gives a true exit status and at most one line."""

import signal
import sys
from collections.abc import Sequence
from typing import NoReturn

from neurotape.cli.signals import interruptible, status_after
from neurotape.cli.streams import streams

FAILED, MISTAKE = 1, 2


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    with interruptible() as received, streams():
        try:
            # Imported late, so that Ctrl-C is handled from the start.
            from neurotape.cli.app import run_command

            status = run_command(arguments)
            sys.stdout.flush()
        except (Exception, KeyboardInterrupt) as error:
            message, status = _explained(error, received)
            print(f"neurotape: {message}", file=sys.stderr)
    sys.exit(status)


def _explained(error: BaseException, received: list[int]) -> tuple[str, int]:
    """The line and the exit status. Any other error is a bug, and keeps its traceback."""
    from neurotape.errors import NoAnswerError, TrainingError, UserError, shortage

    if received or isinstance(error, KeyboardInterrupt):
        advice = str(error) if isinstance(error, KeyboardInterrupt) else ""
        number = received[0] if received else signal.SIGINT
        return f"interrupted; {advice}".removesuffix("; "), status_after(number)
    if isinstance(error, TrainingError | NoAnswerError):
        return str(error), FAILED
    if isinstance(error, UserError):
        return str(error), MISTAKE
    if cause := shortage(error):
        return cause, FAILED
    if isinstance(error, OSError):
        cause = f"cannot use {error.filename}: {error.strerror}" if error.filename else str(error)
        return cause, MISTAKE
    raise error
