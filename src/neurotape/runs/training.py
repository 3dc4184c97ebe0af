"""Trains the unfinished trials of some runs, slice by slice, saving after each."""

from collections import Counter, deque
from collections.abc import Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import ExitStack, closing
from pathlib import Path

from neurotape.runs.execution import Execution
from neurotape.runs.files import exclusive
from neurotape.runs.folder import RunFolder
from neurotape.runs.logs import Logs, headline
from neurotape.runs.progress import Reporter, reporting
from neurotape.runs.slices import SliceResult, Trial, train_slice
from neurotape.runs.spec import Build
from neurotape.runs.workers import Workers, open_workers


def train_runs(
    runs: Sequence[RunFolder],
    build: Build,
    execution: Execution,
    label: str,
    folder: Path,
    devices: bool,
) -> None:
    """A trial whose loss stops being finite ends, and is scored, at its last good checkpoint.

    The caller holds `folder`: the run's own, or that of the study that the runs belong to.
    """
    with ExitStack() as stack:
        waiting = deque(
            (run, seed) for run in runs for seed in run.spec.seeds if not run.trial(seed).result()
        )
        if not waiting:
            return
        reporter = stack.enter_context(reporting(label, len(waiting), quiet=execution.quiet))
        workers = stack.enter_context(
            open_workers(len(waiting), execution.workers, execution.cluster, devices=devices)
        )
        holds = stack.enter_context(closing(_Holds(folder)))
        logs = stack.enter_context(closing(Logs(execution.callback, execution.tensorboard)))
        reporter.announce("compiling")
        _work(waiting, holds, build, workers, reporter, logs)


class _Holds:
    """A study holds each run only while training it, since each lock is an open file."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._locks = folder, dict[RunFolder, ExitStack]()

    def take(self, run: RunFolder) -> None:
        if run not in self._locks:
            self._locks[run] = ExitStack()
            if run.path != self._folder:
                self._locks[run].enter_context(exclusive(run.path))
            run.check_unchanged()

    def release(self, run: RunFolder) -> None:
        self._locks.pop(run).close()

    def close(self) -> None:
        with ExitStack() as stack:
            for lock in self._locks.values():
                stack.push(lock)


def _work(
    waiting: deque[tuple[RunFolder, int]],
    holds: _Holds,
    build: Build,
    workers: Workers,
    reporter: Reporter,
    logs: Logs,
) -> None:
    working: dict[Future[list[SliceResult]], RunFolder] = {}
    finished, total, left = 0, len(waiting), Counter(run for run, _ in waiting)
    while waiting or working:
        while waiting and len(working) < workers.slots():
            run, trials = waiting[0][0], list[Trial]()
            holds.take(run)
            while waiting and waiting[0][0] is run and len(trials) < workers.batch:
                seed = waiting.popleft()[1]
                latest = run.trial(seed).checkpoint()
                starts = run.spec.init and not latest
                trials.append(
                    Trial(seed, latest, run.trial(seed).initial_weights() if starts else None)
                )
            working[workers.executor.submit(train_slice, build, run.spec, trials)] = run
        for future in wait(working, timeout=5, return_when=FIRST_COMPLETED).done:
            run = working.pop(future)
            for outcome in future.result():
                trial = run.trial(outcome.seed)
                trial.save(outcome.checkpoint, outcome.rows, outcome.result, outcome.best)
                labels = {"seed": outcome.seed} | ({"run": run.path.name} if len(left) > 1 else {})
                logs.add(trial.path, outcome.rows, labels, bool(outcome.result))
                step = outcome.rows[-1]["step"] if outcome.rows else 0
                ended = bool(outcome.result)
                finished += ended
                left[run] -= ended
                if not ended:
                    waiting.appendleft((run, outcome.seed))
                status = f"{finished} of {total} trials done, seed {outcome.seed} at step {step}"
                status += headline(outcome.rows)
                reporter.update(trial.path, 1 if ended else step / outcome.total_steps, status)
            if not left[run]:
                holds.release(run)
