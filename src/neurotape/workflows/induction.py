"""`induce`: spreads a search's attempts over the workers, and records what it finds."""

import itertools
import json
import time
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from pathlib import Path
from typing import Any

import msgspec

from neurotape.nvm.programs.attempt import Plan
from neurotape.nvm.programs.listing import listing
from neurotape.nvm.programs.program import Program
from neurotape.nvm.programs.search import VERDICTS, Found, Search
from neurotape.runs import checkpoint
from neurotape.runs.folder import Row, RunFolder, TrialFolder, exclusive, write_atomically
from neurotape.runs.progress import Reporter, reporting, say
from neurotape.runs.training import Execution, resumable
from neurotape.runs.workers import Workers, open_workers
from neurotape.workflows import induction_task
from neurotape.workflows.induced import Induced
from neurotape.workflows.induction_task import InductionTask
from neurotape.workflows.own_task import TaskLike
from neurotape.workflows.seeds import trial_seeds

_MOST_WORKERS = 16  # a round has little more work than this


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

    The run's `solved` says whether one was found. The settings are those of `neurotape induce`.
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
    if seeds:
        _search_all(run, seeds, execution)
    if run.solved:
        write_atomically(folder.path / "program.nvm", run.assembly)
    return run


def _search_all(run: Induced, seeds: Sequence[int], execution: Execution) -> None:
    folder = run.folder
    with (
        resumable(folder.path),
        exclusive(folder.path),
        reporting(folder.spec.task, len(seeds), quiet=execution.quiet) as reporter,
        open_workers(_MOST_WORKERS, execution.workers, execution.cluster) as workers,
    ):
        for seed in seeds:
            trial = folder.trial(seed)
            history, seconds = _search(run.task, seed, trial, workers, reporter)
            reporter.update(seed, 1, f"seed {seed}: checking")
            timing = {
                "seed": seed,
                "steps": sum(row["epochs"] for row in history),
                "seconds": seconds,
            }
            effort: Row = {
                "attempts": len(history),
                "machine": max(history, key=_merit)["machine"] if history else None,
                "rejected": sum(row["verdict"] == "held-out" for row in history),
                "fits": any(row["verdict"] == "fits" for row in history),
            }
            trial.save(None, [], timing | effort | run.check(seed, fits=effort["fits"]))


def _merit(row: Row) -> tuple[float, int]:
    return row["fit"], VERDICTS.index(row["verdict"])


def _search(
    task: InductionTask, seed: int, trial: TrialFolder, workers: Workers, reporter: Reporter
) -> tuple[list[Row], float]:
    """Go on from the attempts on record, until one fits or time is up."""
    search, history, limit = task.search(seed), trial.metrics(), task.settings.time_limit
    started = time.monotonic() - (history[-1]["seconds"] if history else 0)
    planned = 0
    for number in itertools.count():
        if any(row["verdict"] == "fits" for row in history) or time.monotonic() > started + limit:
            break
        plans = search.plan_round(seed, number, history[:planned])
        best_fit = max((row["fit"] for row in history[:planned]), default=-1)
        current = search.after(history[:planned])
        jobs = [(current, plan, best_fit) for plan in plans[len(history) - planned :]]
        planned += len(plans)
        for plan, found in _in_order(jobs, workers, started + limit):
            row: Row = {
                "step": len(history) + 1,
                "machine": plan.rung.name,
                "epochs": found.epochs,
                "fit": round(found.fit, 4),
                "verdict": found.verdict,
                "counterexample": found.counterexample and list(found.counterexample),
                "seconds": round(time.monotonic() - started, 2),
            }
            if found.program and all(_merit(row) > _merit(earlier) for earlier in history):
                _save_program(trial, task, found.program.trimmed())
            symbols = {"symbols": json.dumps(task.alphabet.symbols)}
            weights = found.training and checkpoint.dump(found.training, symbols)
            trial.save(weights, [], None)
            trial.save(None, [row], None)
            history.append(row)
            reporter.update(
                seed,
                row["seconds"] / limit,
                f"seed {seed}, attempt {row['step']}: {plan.rung.name}",
            )
            if found.verdict == "fits":
                break
    return history, round(time.monotonic() - started, 2)


def _in_order(
    jobs: Sequence[tuple[Search, Plan, float]], workers: Workers, deadline: float
) -> Iterator[tuple[Plan, Found]]:
    """The jobs' results in their own order; at the deadline, those that have ended."""
    waiting, started = deque(jobs), deque[tuple[Plan, Future[Found]]]()
    while (waiting or started) and (left := deadline - time.monotonic()) > 0:
        busy = [future for _, future in started if not future.done()]
        if started and started[0][1].done():
            plan, future = started.popleft()
            yield plan, future.result()
        elif waiting and len(busy) < workers.slots():
            job = waiting.popleft()
            started.append((job[1], workers.executor.submit(Search.attempt, *job)))
        else:
            wait(busy, timeout=left, return_when=FIRST_COMPLETED)
    yield from ((plan, future.result()) for plan, future in started if future.done())


def _save_program(trial: TrialFolder, task: InductionTask, program: Program) -> None:
    write_atomically(trial.path / "program.json", msgspec.json.encode(program) + b"\n")
    write_atomically(trial.path / "program.txt", listing(program, task.alphabet) + "\n")
