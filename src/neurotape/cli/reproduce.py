from statistics import fmean
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

from neurotape.cli import flags
from neurotape.cli.printing import print_json, print_table

if TYPE_CHECKING:
    from neurotape.studies.study import Study


def reproduce(
    study: Annotated[str, Parameter(help="A name from `neurotape list`, or a TOML file.")],
    /,
    *,
    quick: Annotated[bool, Parameter(negative="", help="A small version.")] = False,
    out: flags.Out = None,
    seed: flags.Seed = None,
    trials: flags.Trials = None,
    as_json: flags.Json = False,
    tensorboard: flags.Tensorboard = None,
    where: flags.Where | None = None,
) -> None:
    """Run a study and write its report. Run it again to go on after an interruption."""
    from neurotape.studies import study as studies

    chosen = flags.given(where, out=out, seed=seed, trials=trials, tensorboard=tensorboard)
    print_study(studies.reproduce(study, quick=quick, **chosen), as_json=as_json)


def print_study(study: "Study", *, as_json: bool) -> None:
    from neurotape.report.pages import write_report
    from neurotape.report.tables import comparison_table

    results, page = study.results(), write_report(study.path)
    if not as_json:
        print_table(*comparison_table(results))
        print(f"\nReport: {page}")
        return
    trials: list[dict[str, Any]] = [
        trial | {"run": run.name} for run in results.runs for trial in run.trials
    ]
    runs = [
        {
            "name": run.name,
            "published": run.published,
            "score": fmean(run.values("score")),
            "trials": run.trials,
        }
        for run in results.runs
    ]
    score = fmean(trial["score"] for trial in trials)
    print_json(
        {
            "metric": trials[0]["metric"],
            "score": score,
            "trials": trials,
            "runs": runs,
            "report": str(page),
        }
    )
