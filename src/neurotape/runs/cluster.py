"""Sends jobs to a Dask cluster, and explains in one line whatever goes wrong there."""

import logging
import math
import pickle
import threading
import time
import uuid
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Executor, Future
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import cloudpickle

from neurotape.errors import ClusterError, UserError, import_extra
from neurotape.runs import cluster_worker
from neurotape.runs.progress import say

_CONNECT_SECONDS = 10
_SILENT_SECONDS = 60  # after which a scheduler counts as lost, or a lack of workers is mentioned
_CHECK_SECONDS = 5


class _Call:
    """A call that unpickling makes. The scheduler sees only bytes, so it needs no neurotape."""

    def __init__(self, function: Callable[..., Any], *args: Any) -> None:
        self._call = function, args

    def __reduce__(self) -> tuple[Callable[..., Any], tuple[Any, ...]]:
        return self._call


class Cluster(Executor):
    """Dask queues jobs while it has no workers, and reruns those of one that dies."""

    def __init__(self, client: Any, address: str) -> None:
        self._client, self._address, self._command = client, address, uuid.uuid4().hex
        self._versions, self._notice_at = cluster_worker.versions(), math.inf

    def slots(self) -> int:
        with self._explained():
            threads = sum(self._client.nthreads(callback_timeout=_SILENT_SECONDS).values())
        now = time.monotonic()
        self._notice_at = math.inf if threads else min(self._notice_at, now + _SILENT_SECONDS)
        if now > self._notice_at:
            self._notice_at = math.inf
            say(f"Waiting for a worker to join {self._address}", quiet=False)
        return max(threads, 1)

    def submit(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        job, future = cloudpickle.dumps((function, args, kwargs)), Future[Any]()
        call = _Call(cluster_worker.work, self._command, self._versions, job)
        threading.Thread(target=self._follow, args=(call, future), daemon=True).start()
        return future

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """Workers that this does not reach release their processes a little later."""
        call = pickle.dumps(_Call(cluster_worker.release, self._command, wait))
        if self._client.status == "running":
            with suppress(Exception):
                self._client.run(
                    pickle.loads, call, on_error="ignore", callback_timeout=_CHECK_SECONDS
                )

    def _follow(self, call: _Call, future: Future[Any]) -> None:
        """Dask's own executor would wait for ever on a scheduler that has gone silent."""
        try:
            with self._explained():
                task = self._client.submit(pickle.loads, pickle.dumps(call), pure=False)
                while not task.done():
                    try:
                        task.exception(timeout=_CHECK_SECONDS)
                    except TimeoutError:
                        self.slots()
                result, error = pickle.loads(task.result())
        except Exception as failure:
            result, error = None, failure
        if error:
            future.set_exception(error)
        else:
            future.set_result(result)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except ClusterError:
            raise
        except Exception as error:
            if isinstance(error, import_extra("distributed", "cluster").KilledWorker):
                cause = "the cluster's workers keep dying, perhaps for lack of memory"
            elif isinstance(error, ImportError):
                cause = f"a worker lacks this version of neurotape ({error}); install it there"
            elif isinstance(error, OSError | CancelledError) or self._client.status != "running":
                cause = f"lost the Dask scheduler at {self._address}"
            else:
                cause = f"the cluster failed with {error!r}"
            raise ClusterError(cause) from None


@contextmanager
def connect(address: str) -> Iterator[Cluster]:
    distributed = import_extra("distributed", "cluster")
    with ExitStack() as stack:
        for name in ("distributed", "distributed.client", "tornado.application"):
            logger = logging.getLogger(name)  # it would log a traceback for each failure
            stack.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.CRITICAL)
        try:
            # Each job compares the versions that matter.
            mismatch = distributed.versions.VersionMismatchWarning
            with warnings.catch_warnings(action="ignore", category=mismatch):
                client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError):
            raise UserError(
                f"no Dask scheduler answers at {address}; use neurotape resume, with the address "
                "that `dask scheduler` printed"
            ) from None
        stack.callback(_disconnect, client)
        yield Cluster(client, address)


def _disconnect(client: Any) -> None:
    with suppress(OSError):  # a lost scheduler does not answer
        client.close(timeout=_CHECK_SECONDS)
