"""What `induce` found, or how it scored, in words."""

import shlex
import textwrap
from collections.abc import Mapping
from pathlib import Path
from typing import Any

_EXCEPTIONS_SHOWN = 10
_METHODS = {
    "slices": "joining slices of the input",
    "enumeration": "enumeration",
    "merging": "state merging",
    "gradient": "the exact gradient of reward",
    "reward": "sampled reward",
}


def print_programs(summary: Mapping[str, Any], searched: bool) -> None:
    trials = summary["trials"]
    best = next(trial for trial in trials if trial["seed"] == summary["best_seed"])
    if searched:
        _print_search(best)
    for check in best["checks"]:
        right = check["inputs"] - check["wrong"] - check["unanswered"]
        others = " ({wrong:,} wrong, {unanswered:,} unanswered)".format(**check)
        others *= right < check["inputs"]
        print(f"Right on {right:,} of {check['inputs']:,}{others}: {check['on']}")
    for mistake in best["mistakes"]:
        print(f"  {_mistake(mistake)}")
    if len(trials) > 1:
        print(f"{sum(row['solved'] for row in trials)} of {len(trials)} trials found a program.")
    if searched and best["solved"]:
        _print_verdict(best)
        files = (Path(summary["run"], name) for name in ("program.py", "program.nvm"))
        print(
            "As code, which guesses where run would not:",
            " and ".join(shlex.quote(str(file)) for file in files if file.exists()),
        )
    elif searched:
        advice = "a longer --time-limit" if best.get("out_of_time") else "more examples"
        print(f"There is no program to run. If these follow a rule, try {advice}.")


def _print_search(trial: Mapping[str, Any]) -> None:
    seconds = f"{trial['seconds']:.1f} s"
    if trial["solved"]:
        print(f"Found in {seconds}, by {_METHODS[trial['method']]}, over {trial['split']}:")
    else:
        cut = ", when time ran out" * trial.get("out_of_time", False)
        closest = " The closest:" if trial["program"] else ""
        if trial["program"] and not trial["mistakes"]:
            closest = " This one is too long for so few examples to vouch for:"
        print(f"No program fits, after {trial['attempts']} attempts in {seconds}{cut}.{closest}")
    if trial["program"]:
        legend = trial.get("legend")
        print(
            f"\n{trial['program']}\n" + (f"\n{textwrap.fill(f'({legend})', 100)}" if legend else "")
        )


def _print_verdict(trial: Mapping[str, Any]) -> None:
    exceptions, question = trial["exceptions"], trial["question"]
    if exceptions:
        print(f"Approximate: no short program fits every example. {len(exceptions):,} it does not:")
        for exception in exceptions[:_EXCEPTIONS_SHOWN]:
            print(f"  line {exception['line']}: {_mistake(exception)}")
        if more := exceptions[_EXCEPTIONS_SHOWN:]:
            print(f"  and {len(more):,} more, which --json and the report list")
    elif trial["verdict"] == "confirmed":
        print("Confirmed: no rival was found that differs on inputs like these.")
    elif question and len(question["answers"]) > 1:
        answers = " or ".join(map(_quoted, question["answers"][:3]))
        asked = _quoted(question["input"])
        print(f"Tentative: programs that fit as well turn {asked} into {answers}.")
        print("Add that input with its right output, and induce again.")
    else:
        such = f", such as one for {_quoted(question['input'])}" if question else ""
        print(f"Tentative: the examples leave room for other rules. Add more{such}.")


def _mistake(mistake: Mapping[str, Any]) -> str:
    items, wanted, got = (_quoted(mistake[name]) for name in ("input", "wanted", "got"))
    return f"{items} should give {wanted}; got {got}"


def _quoted(text: str | None) -> str:
    if text is None:
        return "no answer"
    return repr(text if len(text) <= 80 else f"{text[:77]}...")
