"""What a trial of `induce` reports: its verdict, its program, and what that was checked on."""

from neurotape.data.notation import split_of, write
from neurotape.nvm.programs import checking
from neurotape.nvm.programs.induction_task import InductionTask
from neurotape.nvm.programs.interpreter import Interpreter
from neurotape.nvm.programs.listing import legend, listing
from neurotape.nvm.programs.scoring import LEARNED_FROM, MISTAKES_SHOWN, Mistake, Tally, checked
from neurotape.nvm.programs.search.induction import Finding
from neurotape.nvm.programs.solution import Answerer
from neurotape.runs.folder import Row


def result_of(finding: Finding | None, task: InductionTask, seed: int) -> Row:
    notation = finding.solution.notation if finding else task.first.notation
    result: Row = {"metric": "success", "score": 0.0, "verdict": "none", "solved": False}
    result |= {"method": None, "machine": None, "split": split_of(notation)}
    result |= {"states": 0, "rules": 0, "program": None, "rivals": 0, "question": None}
    result |= {"checks": [], "mistakes": [], "exceptions": []}
    if finding is None:
        return result
    solution, verdict, examples = finding.solution, finding.verdict, task.readings(seed)[notation]
    program, run = solution.program, Interpreter(solution.program)
    exceptions: list[Row] = [
        {"line": line} | Mistake(items, wanted, run(items).output).written(notation)
        for items, wanted, line in (examples[index] for index in finding.exceptions)
    ]
    learned = Tally(len(examples) - len(exceptions), len(exceptions), 0)
    result["checks"] = [learned.as_check(LEARNED_FROM)]
    if task.rule and verdict != "none":
        result |= checked(solution, checking.suites(task.rule, seed))
        verdict = "none" if result["mistakes"] else "confirmed"
    elif finding.held_out:
        how = "which also chose it" if finding.method == "reward" else "in a search without them"
        result["checks"].append(finding.held_out.as_check(f"held-out examples, {how}"))
        result["score"] = finding.held_out.score
    elif verdict != "none":  # too few to hold any out
        result["score"] = learned.score
    if verdict == "approximate":
        result["exceptions"] = exceptions
    elif exceptions:
        result["mistakes"] = sorted(exceptions, key=lambda row: len(row["input"]))[:MISTAKES_SHOWN]
    if finding.question is not None and verdict == "tentative":
        answers = Answerer(solution).alternatives(finding.question)
        result["question"] = {
            "input": write(finding.question, notation),
            "answers": [write(answer, notation) for answer in answers],
        }
    return result | {
        "verdict": verdict,
        "solved": verdict != "none",
        "method": finding.method,
        "machine": finding.attempt,
        "states": len(program.states),
        "rules": len(program.rules),
        "rivals": len(solution.rivals),
        "program": listing(program),
        "legend": legend(program),
    }
