from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from neurotape.cli import flags
from neurotape.cli.printing import print_summary


def evaluate(
    run: flags.RunPath,
    examples: Annotated[Path | None, Parameter(help="Score on this file instead.")] = None,
    *,
    length: Annotated[
        int | None, Parameter(help="Input length; for a program, the longest.")
    ] = None,
    symbols: Annotated[int | None, Parameter(help="Use the symbols 1 to this.")] = None,
    repeats: Annotated[bool | None, Parameter(help="Whether inputs repeat symbols.")] = None,
    holdout: Annotated[float | None, Parameter(help="0 scores on all inputs.")] = None,
    ticks: Annotated[int | None, Parameter(help="Ticks per episode.")] = None,
    engine: flags.Engine = None,
    seed: Annotated[int | None, Parameter(help="Draw other episodes.")] = None,
    as_json: flags.Json = False,
) -> None:
    """Score a run on fresh episodes. Task options override the run's."""
    from neurotape.workflows.training import load

    chosen = flags.given(
        length=length, symbols=symbols, repeats=repeats, holdout=holdout, ticks=ticks, engine=engine
    )
    print_summary(
        load(run).evaluate(examples, seed=seed, **chosen), as_json=as_json, searched=False
    )
