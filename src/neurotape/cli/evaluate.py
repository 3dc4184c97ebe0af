from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from neurotape.cli import flags
from neurotape.cli.printing import print_summary
from neurotape.runs.progress import say


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class TaskOptions:
    length: Annotated[int | None, Parameter(help="Input length; for a program, the longest.")] = (
        None
    )
    symbols: Annotated[int | None, Parameter(help="Use the symbols 1 to this.")] = None
    repeats: Annotated[bool | None, Parameter(help="Whether inputs repeat symbols.")] = None
    holdout: Annotated[float | None, Parameter(help="0 scores on all inputs.")] = None
    ticks: Annotated[int | None, Parameter(help="Ticks per episode.")] = None
    engine: flags.Engine = None
    graph: flags.Graph = None
    path_length: Annotated[int | None, Parameter(help="Steps in a path on a graph.")] = None
    nodes: Annotated[int | None, Parameter(help="Nodes in each random graph.")] = None
    copies: Annotated[int | None, Parameter(help="Copies to make in repeat-copy.")] = None
    rows: Annotated[int | None, Parameter(help="Rows of memory; 0 for one a step.")] = None
    episodes: Annotated[int | None, Parameter(help="How many to score.")] = None
    glyphs: Annotated[Path | None, Parameter(help="Images for the Memory Game.")] = None
    env_kwargs: flags.EnvKwargs = None
    size: Annotated[str | None, Parameter(help="Of a first-person task: small or paper.")] = None
    input_column: Annotated[str | None, Parameter(help="For a program: the inputs' column.")] = None
    output_column: Annotated[str | None, Parameter(help="And the outputs' column.")] = None


def evaluate(
    run: flags.RunPath,
    examples: Annotated[
        str | None, Parameter(help="Score on this file, or in this environment, instead.")
    ] = None,
    *,
    task: TaskOptions | None = None,
    seed: Annotated[int | None, Parameter(help="Draw other episodes.")] = None,
    best: flags.Best = False,
    as_json: flags.Json = False,
    code: flags.Code | None = None,
) -> None:
    """Score a run on fresh episodes. Task options override the run's."""
    from neurotape.api import load

    chosen, named = flags.given(task), flags.given(code)
    chosen |= {"wrapper": named.pop("wrapper")} if "wrapper" in named else {}
    scores = load(run, best=best, **named).evaluate(examples, seed=seed, **chosen)
    if best and not all("best_step" in trial for trial in scores["trials"]):
        say("There was no periodic evaluation, so the latest checkpoint is scored.", quiet=False)
    print_summary(scores, as_json=as_json, searched=False)
