"""Where work runs: local processes, this process (on a GPU), or a Dask cluster."""

import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import jax
import loky

from neurotape.errors import UserError, import_extra
from neurotape.runs.compilation import prepare_jax

_CONNECT_SECONDS = 10
_GPU_BATCH = 32


@dataclass(frozen=True)
class Workers:
    executor: Executor
    slots: Callable[[], int]  # how many jobs to keep under way
    batch: int = 1  # how many trials a job advances together


class InProcess(Executor):
    def submit(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        future: Future[Any] = Future()
        future.set_result(function(*args, **kwargs))
        return future


@contextmanager
def open_workers(
    jobs: int, workers: int | None = None, cluster: str | None = None
) -> Iterator[Workers]:
    """`workers` is how many cores to use: all by default, and with 0 this process alone."""
    prepare_jax()
    if cluster:
        with _connect(cluster) as client:
            # Dask queues jobs while it has no workers, and reruns those of one that dies.
            yield Workers(
                client.get_executor(pure=False), lambda: max(sum(client.nthreads().values()), 1)
            )
    elif jax.default_backend() != "cpu":
        yield Workers(InProcess(), lambda: 1, _GPU_BATCH)
    elif workers == 0:
        yield Workers(InProcess(), lambda: 1)
    else:
        with _local_processes(jobs, workers or loky.cpu_count()) as local:
            yield local


@contextmanager
def _local_processes(jobs: int, cores: int) -> Iterator[Workers]:
    """A process a job, and spare cores as JAX devices, between which a learner shares an epoch.

    XLA's own thread pool is kept to one thread: it costs more than it gains on arrays this small.
    No compiler flag may be set here, or results would differ from those of a cluster's workers.
    """
    processes = max(min(jobs, cores), 1)
    environment = {
        "JAX_NUM_CPU_DEVICES": str(cores // processes),
        "PJRT_NPROC": "1",
        # glibc would hand each update's large arrays back, and fault their pages in again.
        "MALLOC_MMAP_THRESHOLD_": str(2**25),
        "MALLOC_TRIM_THRESHOLD_": str(2**28),
        "MALLOC_TOP_PAD_": str(2**26),
        "LOKY_MAX_MEMORY_LEAK_SIZE": "4e9",  # compiled code is no leak
    }
    executor = loky.ProcessPoolExecutor(
        processes, initializer=_start_worker, initargs=(os.getpid(),), env=environment
    )
    try:
        yield Workers(executor, lambda: processes)
    finally:
        executor.shutdown(kill_workers=True)


def _start_worker(parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent handles Ctrl-C
    threading.Thread(target=_exit_with, args=(parent,), daemon=True).start()
    prepare_jax()


def _exit_with(parent: int) -> None:
    """A parent that is killed outright cannot stop its workers."""
    while os.getppid() == parent:
        time.sleep(1)
    os._exit(1)


def _connect(address: str) -> Any:
    distributed = import_extra("distributed", "cluster")
    try:
        return distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError):
        raise UserError(
            f"no Dask scheduler answers at {address}; give the one `dask scheduler` printed"
        ) from None
