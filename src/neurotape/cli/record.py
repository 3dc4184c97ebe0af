from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from neurotape import api
from neurotape.cli import flags
from neurotape.cli.printing import print_json
from neurotape.metrics import shown


def record(
    *runs: Annotated[Path, Parameter(help="Runs that were trained on one Gymnasium environment.")],
    out: Annotated[Path, Parameter(help="The .npz file to write.")],
    episodes: Annotated[int, Parameter(help="How many, of each run. Default: 16.")] = 16,
    contexts: Annotated[
        list[str] | None,
        Parameter(help="A name for each run's way of acting.", consume_multiple=True, negative=""),
    ] = None,
    sample: Annotated[
        bool, Parameter(negative="", help="Sample actions, and do not take the likeliest.")
    ] = False,
    seed: Annotated[int, Parameter(help="Draw other episodes.")] = 0,
    as_json: flags.Json = False,
    code: flags.Code | None = None,
) -> None:
    """Record a trained run's episodes, as demonstrations for bc and gail."""
    summary = api.record(
        *(api.load(run, **flags.given(code)) for run in runs),
        out=out,
        episodes=episodes,
        contexts=contexts or (),
        sample=sample,
        seed=seed,
    )
    line = "{episodes:,} episodes, {steps:,} steps, mean return {}: {demonstrations}"
    print_json(summary) if as_json else print(line.format(shown(summary["mean_return"]), **summary))
