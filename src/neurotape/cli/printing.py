"""Results on stdout."""

import json
import shlex
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from neurotape.cli.printing_programs import print_programs
from neurotape.metrics import METRICS, SOLVED, is_return, shown

_HEADINGS = {name: metric.heading for name, metric in METRICS.items() if metric.heading}


def print_json(value: Mapping[str, Any]) -> None:
    print(json.dumps(value))


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = Table(*headers, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for row in rows:
        table.add_row(*(Text(str(cell)) for cell in row))
    console = Console()
    (console if console.is_terminal else Console(width=200)).print(table)


def print_summary(summary: Mapping[str, Any], *, as_json: bool, searched: bool = True) -> int:
    """Print a run's scores, and return the exit status."""
    programs = summary["model"] == "induce"
    if as_json:
        print_json(summary)
    elif programs:
        print_programs(summary, searched)
        _print_folder(summary)
    else:
        _print_scores(summary)
    return int(programs and summary["verdict"] == "none")


def _print_scores(summary: Mapping[str, Any]) -> None:
    trials = summary["trials"]
    figures = [name for name in _HEADINGS if all(name in trial for trial in trials)]
    tasks = list(trials[0].get("tasks", {}))
    print_table(
        ["seed", "score", *tasks, *(_HEADINGS[name] for name in figures), "steps", "seconds"],
        (
            [
                trial["seed"],
                shown(trial["score"]),
                *(shown(trial["tasks"][task]["score"]) for task in tasks),
                *(shown(trial[name]) if name != "lesson" else trial[name] for name in figures),
                trial["steps"],
                f"{trial['seconds']:.1f}",
            ]
            for trial in trials
        ),
    )
    _print_contexts(summary)
    solved = sum(trial["score"] > SOLVED for trial in trials)
    inputs = "held-out" if "heldout_greedy" in summary else "all"
    what = f"Greedy success on {inputs} inputs"
    if "on" in trials[0]:
        what = "{} ({on}; {episodes:,} episodes)".format(
            summary["metric"].capitalize(), **trials[0]
        )
    count = "" if is_return(trials[0]) else f"; {solved} of {len(trials)} trials above {SOLVED}"
    error = f" ± {shown(summary['standard_error'])}" if "standard_error" in summary else ""
    over = f" (standard error over {'trials' if len(trials) > 1 else 'episodes'})" * bool(error)
    print(f"\n{what}: {shown(summary['score'])}{error}{over}{count}.")
    if earlier := [t for t in trials if t.get("best_step", t["steps"]) < t["steps"]]:
        steps = ", ".join(f"{trial['best_step']:,}" for trial in earlier)
        print(
            f"Periodic evaluation was best at step {steps}; `eval --best` scores that checkpoint."
        )
    for sizes in dict.fromkeys((t["lesson"], t["lesson_sizes"]) for t in trials if "lesson" in t):
        print("Lesson {}: {}.".format(*sizes))
    if cut := sum(trial.get("cut_off", 0) for trial in trials):
        print(f"{cut:,} episodes did not end, and were cut off.")
    if outlasted := sum(trial.get("outlasted", 0) for trial in trials):
        print(f"{outlasted:,} episodes outlasted the memory; to recall further back, raise --rows.")
    if skipped := sum(trial.get("skipped", 0) for trial in trials):
        print(f"{skipped:,} updates were skipped, because their gradients were not finite.")
    for trial in (trial for trial in trials if "failure" in trial):
        print("Seed {seed} diverged ({failure}); its last good checkpoint is kept.".format(**trial))
    if "advice" in summary:
        print(summary["advice"])
    _print_folder(summary)


def _print_contexts(summary: Mapping[str, Any]) -> None:
    if "clips" in summary:
        from neurotape.report.tables import gait_table

        print()
        print_table(*gait_table(summary))
    elif contexts := summary.get("contexts"):
        print()
        print_table(["context", "score"], ([k, shown(v["score"])] for k, v in contexts.items()))


def _print_folder(summary: Mapping[str, Any]) -> None:
    folder = shlex.quote(summary["run"])
    if summary["unfinished"]:
        print(f"{summary['unfinished']} trials are unfinished: neurotape resume {folder}")
    print(f"Run folder: {folder}")
