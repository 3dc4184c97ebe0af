"""Spreads the attempts of `--method reward` over the workers, and records each."""

import itertools
import json
import time
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait

from neurotape.data.alphabet import Alphabet
from neurotape.data.examples import Pair
from neurotape.nvm.programs.lifting import lift
from neurotape.nvm.programs.program import Program
from neurotape.nvm.programs.search.reward.attempt import Plan
from neurotape.nvm.programs.search.reward.rounds import Found, Search
from neurotape.runs import checkpoint
from neurotape.runs.execution import Execution
from neurotape.runs.folder import Row, TrialFolder
from neurotape.runs.workers import Workers, open_workers

_MOST_WORKERS = 16  # a round has little more work than this


def reward_attempts(
    parts: tuple[Sequence[Pair], Sequence[Pair]],
    alphabet: Alphabet,
    seed: int,
    trial: TrialFolder,
    past: Sequence[Row],
    execution: Execution,
    deadline: float,
) -> Generator[tuple[Row, Program | None], None, None]:
    """Goes on from the `past` attempts until time is up. `parts` is training and held out."""
    training, held_out = (
        [(alphabet.encode(items), alphabet.encode(answer)) for items, answer in part]
        for part in parts
    )
    search = Search(training, held_out, alphabet.size)
    history, planned = list(past), 0
    with open_workers(_MOST_WORKERS, execution.workers, execution.cluster) as workers:
        for number in itertools.count():
            if time.monotonic() > deadline:
                return
            plans = search.plan_round(seed, number, history[:planned])
            best_fit = max((row["fit"] for row in history[:planned]), default=-1)
            current = search.after(history[:planned])
            jobs = [(current, plan, best_fit) for plan in plans[len(history) - planned :]]
            planned += len(plans)
            for plan, found in _in_order(jobs, workers, deadline):
                row: Row = {
                    "method": "reward",
                    "machine": plan.candidate.name,
                    "epochs": found.epochs,
                    "fit": round(found.fit, 4),
                    "verdict": found.verdict,
                    "counterexample": found.counterexample and list(found.counterexample),
                }
                if found.training:
                    symbols = {"symbols": json.dumps(alphabet.symbols)}
                    trial.save(checkpoint.dump(found.training, symbols), [], None)
                history.append(row)
                table = found.program
                yield row, lift(table.trimmed(), alphabet.symbols) if table else None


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
