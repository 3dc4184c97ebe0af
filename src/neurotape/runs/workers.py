"""Where work runs: local processes, this process (on a GPU), or a Dask cluster."""

from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import jax
import loky

from neurotape.jax_settings import jax_settings
from neurotape.runs.cluster import connect
from neurotape.runs.compilation import prepare_jax
from neurotape.runs.learners import close_learners
from neurotape.runs.processes import Processes

_GPU_BATCH = 32


@dataclass(frozen=True)
class Workers:
    executor: Executor
    slots: Callable[[], int]  # how many jobs to keep under way
    batch: int = 1  # how many trials a job advances together


class InProcess(Executor):
    def submit(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        future: Future[Any] = Future()
        with jax_settings():
            future.set_result(function(*args, **kwargs))
        return future


@contextmanager
def open_workers(
    jobs: int, workers: int | None = None, cluster: str | None = None, *, devices: bool = True
) -> Iterator[Workers]:
    """`workers` is how many cores to use: all by default, and with 0 this process alone.

    Each job gets a process, and with `devices` its share of any spare cores as JAX devices.
    """
    prepare_jax()
    if cluster:
        with connect(cluster) as remote, _ending(remote):
            yield Workers(remote, remote.slots)
    elif workers == 0 or jax.default_backend() != "cpu":
        batch = 1 if jax.default_backend() == "cpu" else _GPU_BATCH
        try:
            yield Workers(InProcess(), lambda: 1, batch)
        finally:
            close_learners()
    else:
        cores = workers or loky.cpu_count()
        count = max(min(jobs, cores), 1)
        local = Processes(cores // count, devices=devices)
        with _ending(local):
            yield Workers(local, lambda: count)


@contextmanager
def _ending(executor: Executor) -> Iterator[None]:
    """Slices that are cut short get a moment to close. A search's spare attempts hold nothing."""
    cut_short = False
    try:
        yield
    except (Exception, KeyboardInterrupt):
        cut_short = True
        raise
    finally:
        executor.shutdown(wait=cut_short)
