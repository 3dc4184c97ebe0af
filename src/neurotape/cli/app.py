"""The commands. Each imports what it needs when it runs, so `--help` is instant."""

from collections.abc import Sequence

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
from neurotape.errors import UserError
from neurotape.runs.compilation import own_process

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


def run_command(arguments: Sequence[str] | None) -> int:
    own_process()
    try:
        return app(arguments, exit_on_error=False, print_error=False) or 0
    except CycloptsError as error:
        raise UserError(f"{' '.join(str(error).split())} See --help.") from None
