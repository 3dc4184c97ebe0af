"""Tables, as headers and rows of text."""

import json
from collections.abc import Mapping
from statistics import fmean, median
from typing import Any

from neurotape.metrics import METRICS, SOLVED, is_return, shown
from neurotape.report.statistics import mean_interval, share_interval
from neurotape.studies.results import Results, RunResults

Table = tuple[list[str], list[list[str]]]

_GAIT = {
    "speed": "speed, m/s",
    "turn_deg_per_s": "turn left, °/s",
    "steps_per_s": "steps a second",
    "foot_spread": "feet apart, m",
    "foot_lift": "foot lift, m",
    "pelvis_height": "pelvis, m",
}


def gait_table(summary: Mapping[str, Any]) -> Table:
    """A body's gait in each context, above that of the clips."""
    sources = {"policy": summary["contexts"], "policy, switched": summary["switched"]["contexts"]}
    sources |= {"clips": summary["clips"], "held-out clips": summary.get("held_out", {})}
    rows = [
        [name, source, *(f"{gaits[name][figure]:z.2f}" for figure in _GAIT)]
        for name in summary["trials"][0]["contexts"]
        for source, gaits in sources.items()
        if name in gaits
    ]
    return ["context", "of", *_GAIT.values()], rows


def comparison_table(results: Results) -> Table:
    above = f"above {results.threshold}"
    rows = [_comparison_row(run, results, above) for run in results.runs]
    order = ["run", "published", above, "95% CI, trials", "mean", "95% CI, mean"]
    order += [
        "gap closed",
        "gait error",
        "diverged",
        "worst task",
        "held-out greedy",
        "lesson",
        "at the largest size",
    ]
    order += ["median steps", "mean seconds"]
    headers = [header for header in order if any(row.get(header) for row in rows)]
    return headers, [[row.get(header, "") for header in headers] for row in rows]


def _comparison_row(run: RunResults, results: Results, above: str) -> dict[str, str]:
    row = {"run": run.name, "published": run.published}
    values = run.values(results.measure)
    if not values:
        return row | {above: "no result"}
    count = sum(value > results.threshold for value in values)
    low, high = (share * len(values) for share in share_interval(count, len(values)))
    row |= {
        above: f"{count} of {len(values)}",
        "mean": shown(fmean(values)),
        "median steps": f"{median(run.values('steps')):,.0f}",
        "mean seconds": f"{fmean(run.values('seconds')):.1f}",
    }
    if len(values) > 1:
        row["95% CI, trials"] = f"{low:.0f} to {high:.0f}"
        row["95% CI, mean"] = " to ".join(map(shown, mean_interval(values)))
    if is_return(run.trials[0]) and results.threshold == SOLVED:
        row |= {above: "", "95% CI, trials": ""}
    if failures := run.values("failure"):
        row["diverged"] = str(len(failures))
    if closed := run.values("gap_closed"):
        row["gap closed"] = f"{fmean(closed):.2f}"
    if errors := run.values("held_out_gait_error") or run.values("gait_error"):
        row["gait error"] = f"{fmean(errors):.2f}"
    if held_out := run.values("heldout_greedy"):
        row["held-out greedy"] = shown(fmean(held_out))
    if lessons := run.values("lesson"):
        row["lesson"] = " to ".join(map(str, dict.fromkeys([min(lessons), max(lessons)])))
        if len(sizes := set(run.values("lesson_sizes"))) == 1:
            row["lesson"] += f" ({sizes.pop()})"
    ends = {
        name: curve[-1]["size"] for name, curve in run.trials[0].get("by_size", {}).items() if curve
    }
    row["at the largest size"] = "; ".join(
        f"{name} {size}: {fmean(trial[name][-1]['score'] for trial in run.values('by_size')):.3f}"
        for name, size in ends.items()
    )
    if tasks := run.trials[0].get("tasks"):
        means = {task: fmean(t["tasks"][task]["score"] for t in run.trials) for task in tasks}
        worst = min(means, key=means.__getitem__)
        row["worst task"] = f"{worst} {means[worst]:.3f}"
    return row


def trial_table(run: RunResults) -> Table:
    figures = [
        name
        for name, metric in METRICS.items()
        if metric.final and 0 < len(run.values(name)) == len(run.trials)
    ]
    tasks = list(run.trials[0].get("tasks", {})) if run.trials else []
    rows = [
        [
            str(trial["seed"]),
            *(
                shown(trial[name]) if isinstance(trial[name], float) else f"{trial[name]:,}"
                for name in figures
            ),
            *(shown(trial["tasks"][task]["score"]) for task in tasks),
            f"{trial['steps']:,}",
            f"{trial['seconds']:.1f}",
        ]
        for trial in run.trials
    ]
    return ["seed", *(METRICS[name].label for name in figures), *tasks, "steps", "seconds"], rows


def _text(value: Any) -> str:
    return (
        "" if value is None else json.dumps(value) if isinstance(value, dict | list) else str(value)
    )


def settings_table(runs: list[RunResults]) -> Table:
    """All of one run's settings, or those in which several runs differ."""
    names = dict.fromkeys(name for run in runs for name in run.settings)
    rows = [[name, *(_text(run.settings.get(name)) for run in runs)] for name in names]
    rows = [["task", *(run.task for run in runs)]] * (len(runs) > 1) + rows
    listed = [row for row in rows if len(set(row[1:])) > 1 or (len(runs) == 1 and row[1])]
    return ["setting", *(run.name for run in runs)], listed
