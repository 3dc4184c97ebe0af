"""Reports: one self-contained HTML page for a run, several runs, or a study."""

from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from neurotape.api import load
from neurotape.errors import UserError
from neurotape.jax_settings import with_jax_settings
from neurotape.metrics import METRICS
from neurotape.report import curves, tables
from neurotape.report.figures import comparison_svg
from neurotape.report.html import write_page
from neurotape.report.statistics import difference_p_value
from neurotape.runs.run import Run
from neurotape.studies.results import Figure, Results, RunResults, gather
from neurotape.studies.study import Study

_CURVES = {
    "return": curves.returns_svg,
    "kl": curves.diagnostics_svg,
    "d_generated": curves.discriminator_svg,
    "cloning_loss": curves.cloning_svg,
}


@with_jax_settings
def write_report(
    *runs: Run | Study | Path | str,
    out: Path | str | None = None,
    graph: Path | str | None = None,
    clips: Path | str | None = None,
) -> Path:
    """Write report.html into `out` (or that .html file), by default the first run's folder.

    With `graph`, the episode shown for a task on graphs is on that graph. `clips` says where a
    body's motion capture is, if it has moved since training.
    """
    paths = [run.path if isinstance(run, Run | Study) else Path(run) for run in runs]
    if not paths:
        raise UserError("give a run folder to report on")
    if len(paths) == 1 and Study.is_at(paths[0]):
        results, details = Study(paths[0]).results(), list[dict[str, Any]]()
    else:
        results, details = _of_runs(
            [
                run if isinstance(run, Run) else load(path)
                for path, run in dict(zip(paths, runs, strict=True)).items()
            ],
            graph,
            clips,
        )
    if graph and not any("sequence" in run["section"] for run in details):
        raise UserError("--graph is for finished runs of a task on graphs; leave it out")
    if clips and not any("body" in run["section"] for run in details):
        raise UserError("--clips is for finished runs of gail on a body; leave it out")
    return write_page(
        "report.html",
        Path(out or paths[0]),
        "report.html" if len(paths) == 1 else "comparison.html",
        title=results.title,
        sweeps=[(sweep.title, curves.sweep_svg(sweep, results)) for sweep in results.sweeps],
        results=results,
        measure=METRICS[results.measure].label if results.measure in METRICS else results.measure,
        table=tables.comparison_table(results),
        figures=_figures(results),
        settings=tables.settings_table(results.runs) if details else None,
        details=details,
        trial_tables=[]
        if details
        else [(run.name, tables.trial_table(run)) for run in results.runs],
    )


def _of_runs(
    runs: list[Run], graph: Path | str | None, clips: Path | str | None
) -> tuple[Results, list[dict[str, Any]]]:
    names = [run.path.resolve().name for run in runs]
    if len(set(names)) < len(names):
        names = [str(run.path) for run in runs]
    gathered = [gather(name, run.folder) for name, run in zip(names, runs, strict=True)]
    title = (
        f"{runs[0].spec.model} {runs[0].spec.task}"
        if len(runs) == 1
        else f"{len(runs)} runs compared"
    )
    return Results(title, gathered), [
        _details(*pair, graph, clips) for pair in zip(runs, gathered, strict=True)
    ]


def _details(
    run: Run, results: RunResults, graph: Path | str | None, clips: Path | str | None
) -> dict[str, Any]:
    details = {"name": results.name, "trials": tables.trial_table(results), "section": {}}
    module = f"neurotape.report.sections.{(family := type(run).__module__.split('.')[1])}"
    if results.trials and find_spec(module):
        details |= {"family": family, "section": import_module(module).section(run, graph, clips)}
    return details


def _figures(results: Results) -> list[dict[str, Any]]:
    by_name = {run.name: run for run in results.runs if run.curves}
    drawn = []
    for figure in results.figures or [Figure("Learning", list(by_name), histogram=True)]:
        runs = [by_name[name] for name in figure.runs if name in by_name]
        if not runs:
            continue
        values = [run.values(results.measure) for run in runs]
        testable = len(runs) == 2 and min(map(len, values)) > 1
        supervised = [run for run in runs if "success" in run.curves]
        scored = [run for run in supervised if run.trials]
        svgs = [curves.against_svg(runs, figure.against)] if figure.against else []
        svgs += [curves.learning_svg(supervised)] if supervised else []
        for metric, draw in _CURVES.items():
            if having := [run for run in runs if metric in run.curves]:
                svgs.append(draw(having))
        if others := [run for run in runs if "train_sampled" in run.curves]:
            svgs.append(comparison_svg(others, results.measure, histogram=figure.histogram))
        drawn.append(
            {
                "title": figure.title,
                "svgs": svgs,
                "by_size": curves.by_size_svg(scored) if scored else None,
                "p_value": difference_p_value(*values) if testable else None,
            }
        )
    return drawn
