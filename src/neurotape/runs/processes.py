"""Processes that each do one job at a time, here or beside a cluster's worker.

Threads would not do: jobs would share a learner, a user's simulator and BLAS's count of threads.
"""

import atexit
import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from concurrent import futures
from concurrent.futures import BrokenExecutor, Executor, Future
from contextlib import ExitStack, contextmanager, suppress
from multiprocessing import resource_tracker
from multiprocessing.util import Finalize
from typing import Any

import jax
import loky

from neurotape.blocks import CORES
from neurotape.runs.compilation import own_process, prepare_jax
from neurotape.runs.learners import close_learners

_CLOSING_SECONDS = 5  # for a slice to end, and for its environments to close
_BEFORE_QUEUES_CLOSE = 20  # a priority among multiprocessing's exit handlers
# No compiler flag may be set here, or results would differ from those of the calling process.
_TUNING = {
    "PJRT_NPROC": "1",  # XLA's thread pool costs more than it gains on arrays this small
    # glibc would hand each update's large arrays back, and fault their pages in again.
    "MALLOC_MMAP_THRESHOLD_": str(2**25),
    "MALLOC_TRIM_THRESHOLD_": str(2**28),
    "MALLOC_TOP_PAD_": str(2**26),
    "LOKY_MAX_MEMORY_LEAK_SIZE": "4e9",  # compiled code is no leak
    "XLA_PYTHON_CLIENT_PREALLOCATE": "false",  # several may share a GPU
}
_working = threading.Lock()


class Processes(Executor):
    """A job takes a free process, or starts another. Each may use so many `cores`.

    XLA has a thread for each device, and on some CPUs rounds a large product by their number. So
    cores are `devices` only for a learner that cuts its work into blocks too small for that.
    """

    def __init__(self, cores: int = 1, *, devices: bool = False) -> None:
        counts = {CORES: str(cores), "JAX_NUM_CPU_DEVICES": str(cores if devices else 1)}
        self._variables, self._devices = _TUNING | counts, devices
        self._lock = threading.Lock()
        self._latest: dict[loky.ProcessPoolExecutor, Future[Any]] = {}
        # Dask's and Gymnasium's workers are daemons, which may have no children lest those be
        # orphaned. Ours follow their parent out.
        multiprocessing.current_process().daemon = False
        self._at_exit = Finalize(None, self.shutdown, exitpriority=_BEFORE_QUEUES_CLOSE)

    def submit(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        with self._lock:
            free = next((pool for pool, job in self._latest.items() if _left_free(job)), None)
            process = free or loky.ProcessPoolExecutor(
                1, initializer=_start, initargs=(os.getpid(), self._devices), env=self._variables
            )
            self._latest.pop(process, None)  # for good, if it has died meanwhile
            with _ctrl_c_blocked():
                self._latest[process] = process.submit(_work, function, *args, **kwargs)
            return self._latest[process]

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """Close the learners and end the processes. A busy one gets a moment only with `wait`."""
        with self._lock:
            latest, self._latest, closing = self._latest, {}, []
        self._at_exit.cancel()
        try:
            for process, job in latest.items():
                if wait or job.done():
                    with suppress(RuntimeError):  # it has died, or Python is exiting
                        closing.append(process.submit(close_learners))
            futures.wait(closing, _CLOSING_SECONDS)
        finally:
            for process in latest:
                process.shutdown(kill_workers=True)


@contextmanager
def _ctrl_c_blocked() -> Iterator[None]:
    """A process started meanwhile inherits this, so Ctrl-C cannot break into its start-up."""
    with ExitStack() as stack:
        if os.name == "posix":
            resource_tracker.ensure_running()  # loky would start it later, which unblocks signals
            before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
            stack.callback(signal.pthread_sigmask, signal.SIG_SETMASK, before)
        yield


def _left_free(job: Future[Any]) -> bool:
    return job.done() and not isinstance(job.exception(), BrokenExecutor)


def _start(parent: int, devices: bool) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent handles Ctrl-C
    threading.Thread(target=_exit_with, args=(parent,), daemon=True).start()
    atexit.register(close_learners)
    # A queue for the one device would keep a learning thread from running beside an acting one.
    jax.config.update("jax_cpu_enable_async_dispatch", devices)
    own_process()
    prepare_jax()


def _work(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    with _working:
        return function(*args, **kwargs)


def _exit_with(parent: int) -> None:
    """A parent that is killed outright cannot stop its processes."""
    while os.getppid() == parent:
        time.sleep(1)
    try:
        _working.acquire(timeout=_CLOSING_SECONDS)
        close_learners()
    finally:
        os._exit(1)
