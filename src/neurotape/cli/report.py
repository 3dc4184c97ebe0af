from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from neurotape.api import load
from neurotape.cli import flags
from neurotape.cli.printing import print_json


def report(
    *runs: Annotated[Path, Parameter(help="A run or study folder, or several runs to compare.")],
    out: Annotated[
        Path | None, Parameter(help="A folder or .html file. Default: the first run's folder.")
    ] = None,
    graph: flags.Graph = None,
    clips: Annotated[
        Path | None, Parameter(help="Where a body's clips are, if they have moved.")
    ] = None,
    code: flags.Code | None = None,
    as_json: flags.Json = False,
) -> None:
    """Write one self-contained HTML page."""
    from neurotape.report.pages import write_report

    named = flags.given(code)
    opened = [load(run, **named) if named else run for run in runs]
    page = write_report(*opened, out=out, graph=graph, clips=clips)
    print_json({"report": str(page)}) if as_json else print(page)
