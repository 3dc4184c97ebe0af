"""`induce`: searches once for each seed, and records what it finds."""

import os
import time
from contextlib import closing
from pathlib import Path
from typing import Any

import msgspec

from neurotape.data.own_task import TaskLike
from neurotape.nvm.programs import induction_task
from neurotape.nvm.programs.induced import Induced
from neurotape.nvm.programs.induction_results import result_of
from neurotape.nvm.programs.induction_task import InductionTask
from neurotape.nvm.programs.listing import listing
from neurotape.nvm.programs.search.attempts import Attempt
from neurotape.nvm.programs.search.corpus import Candidate
from neurotape.nvm.programs.search.induction import Finding, Induction, split
from neurotape.nvm.programs.search.tables import bits_of
from neurotape.runs.execution import Execution, resumable
from neurotape.runs.files import exclusive, write_atomically
from neurotape.runs.folder import Row, RunFolder
from neurotape.runs.progress import Reporter, reporting, say
from neurotape.runs.seeds import trial_seeds

_EXPORTS = {"program.nvm": "assembly", "program.py": "python"}
_FEWEST_FOR_REWARD = 50  # from fewer, it memorises


def induce(
    task: TaskLike,
    *,
    out: Path | str | None = None,
    seed: int = 0,
    trials: int = 1,
    workers: int | None = None,
    cluster: str | None = None,
    quiet: bool = False,
    **settings: Any,
) -> Induced:
    """Learn a program from a built-in task, a file, (input, output) pairs, or a function.

    The run's `verdict` says how far to trust it. The settings are those of `neurotape induce`.
    """
    execution = Execution(workers, cluster, quiet=quiet)
    spec = induction_task.plan(task, trial_seeds(seed, trials), settings)
    description = InductionTask(spec).describe()
    folder = RunFolder.create(spec, out)
    say(f"{description}\nRun folder: {folder.path}", quiet=quiet)
    return finish(folder, execution)


def finish(folder: RunFolder, execution: Execution) -> Induced:
    run = Induced(folder)
    seeds = [seed for seed in folder.spec.seeds if not folder.trial(seed).result()]
    unwritten = [name for name in _EXPORTS if seeds or not (folder.path / name).exists()]
    if not seeds and not (unwritten and run.solved):
        return run
    with resumable(folder.path), exclusive(folder.path):
        folder.check_unchanged()
        with reporting(folder.spec.task, len(seeds), quiet=execution.quiet) as reporter:
            for seed in seeds:
                _Trial(run, seed, execution, reporter).search()
        for name in unwritten if run.solved else ():
            write_atomically(folder.path / name, getattr(run, _EXPORTS[name]))
    return run


class _Trial:
    """Attempts are quick and repeatable, so an interrupted trial starts again.

    Those from reward are neither, and go on from their record.
    """

    def __init__(self, run: Induced, seed: int, execution: Execution, reporter: Reporter) -> None:
        self.task, self.folder, self.seed = run.task, run.folder.trial(seed), seed
        self.execution, self.reporter = execution, reporter
        recorded = self.folder.metrics()
        self.history = recorded if recorded and "epochs" in recorded[-1] else []
        # A fit that was on record when the search stopped has to be found again.
        if self.history and self.history[-1]["verdict"] == "fits":
            self.history.pop()
        self.started = time.monotonic() - (self.history[-1]["seconds"] if self.history else 0)
        readings, workers = self.task.readings(seed), execution.workers
        self.induction = Induction(
            {key: [(e.input, e.output) for e in examples] for key, examples in readings.items()},
            seed,
            deadline=self.started + self.task.settings.time_limit,
            cores=(os.cpu_count() if workers is None else workers) or 1,
            cross_check=self.task.rule is None,
        )

    def search(self) -> None:
        method, finding = self.task.settings.method, None
        if method != "reward" and not self.history:
            finding = self.induction.run(method, self._starting)
        many = len(self.task.first.examples) >= _FEWEST_FOR_REWARD
        failed = finding is None or finding.verdict == "none"
        if method == "reward" or (method == "auto" and failed and many and self.task.suits_reward):
            finding = self._from_reward() or finding
        effort: Row = {
            "seed": self.seed,
            "steps": sum(row.get("epochs", 1) for row in self.history),
            "seconds": round(time.monotonic() - self.started, 2),
            "attempts": len(self.history),
            "out_of_time": time.monotonic() > self.induction.deadline,
        }
        self.reporter.update(self.seed, 1, f"seed {self.seed}: checking")
        if finding:
            solution = finding.solution
            write_atomically(
                self.folder.path / "program.json", msgspec.json.encode(solution) + b"\n"
            )
            write_atomically(self.folder.path / "program.txt", listing(solution.program) + "\n")
        self.folder.save(None, [], effort | result_of(finding, self.task, self.seed))

    def _starting(self, attempt: Attempt) -> None:
        self._record({"method": attempt.method, "machine": attempt.name})

    def _record(self, row: Row) -> None:
        seconds = round(time.monotonic() - self.started, 2)
        self.history.append({"step": len(self.history) + 1, **row, "seconds": seconds})
        self.folder.save(None, self.history[-1:], None)
        status = f"seed {self.seed}, attempt {len(self.history)}: {row['machine']}"
        self.reporter.update(self.seed, min(seconds / self.task.settings.time_limit, 1), status)

    def _from_reward(self) -> Finding | None:
        """Ends at the first program that fits, and is short enough to be believed."""
        if time.monotonic() > self.induction.deadline:
            return None
        from neurotape.nvm.programs.reward_search import reward_attempts

        notation, search = next(iter(self.induction.searches.items()))
        parts, selection = split(search.pairs, self.seed), search.selection
        past, before = [row for row in self.history if "epochs" in row], selection.closest
        arguments = (self.task.alphabet, self.seed, self.folder, past, self.execution)
        with closing(reward_attempts(parts, *arguments, self.induction.deadline)) as attempts:
            for row, program in attempts:
                self._record(row)
                if program:
                    selection.add(
                        [Candidate(program, bits_of(program, search.corpus))], row["machine"]
                    )
                if row["verdict"] == "fits" and selection.best and not selection.best.wrong:
                    break
        return None if selection.closest is before else self.induction.finding(notation, parts[1])
