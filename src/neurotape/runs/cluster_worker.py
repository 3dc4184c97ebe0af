"""What a Dask worker does with a job: it hands it to a process like those of a local run."""

import hashlib
import pickle
import threading
from collections import Counter
from collections.abc import Mapping
from concurrent.futures import BrokenExecutor
from functools import cache
from importlib import metadata
from pathlib import Path

from neurotape.errors import ClusterError, UserError
from neurotape.runs.processes import Processes

_LIBRARIES = ("jax", "jaxlib", "equinox", "optax", "numpy", "gymnasium", "popgym", "mujoco")
_TRIES = 3
_IDLE_SECONDS = 60  # after which a command that has gone silent loses its processes

_processes: dict[str, Processes] = {}  # by command
_timers: dict[str, threading.Timer] = {}
_jobs = Counter[str]()
_lock = threading.Lock()


@cache
def versions() -> dict[str, str]:
    """Of what is installed and could change a result. Checkouts differ under one version number."""
    package, source = Path(__file__).parents[1], hashlib.sha256()
    for path in sorted(package.rglob("*"), key=Path.as_posix):
        if path.suffix in (".py", ".toml", ".xml"):
            source.update(path.read_text(encoding="utf-8").encode())
    found = {"neurotape": f"source {source.hexdigest()[:8]}"}
    for name in _LIBRARIES:
        for installed in metadata.distributions(name=name):
            found.setdefault(name, installed.version)
    return found


def work(command: str, wanted: Mapping[str, str], job: bytes) -> bytes:
    """The job's result or its error, pickled, so that the scheduler need understand neither."""
    with _lock:
        if command not in _processes:
            _processes[command] = Processes()
        if timer := _timers.pop(command, None):
            timer.cancel()
        processes = _processes[command]
        _jobs[command] += 1
    try:
        return _tried(processes, wanted, job)
    except Exception as error:
        return pickle.dumps((None, error))
    finally:
        with _lock:
            _jobs[command] -= 1
            if not _jobs[command]:
                del _jobs[command]
                _timers[command] = threading.Timer(_IDLE_SECONDS, release, (command,))
                _timers[command].daemon = True
                _timers[command].start()


def release(command: str, wait: bool = True) -> None:
    """End a command's processes, in a thread so that the worker still answers its scheduler."""
    with _lock:
        if timer := _timers.pop(command, None):
            timer.cancel()
        if processes := _processes.pop(command, None):
            threading.Thread(target=processes.shutdown, args=(wait,)).start()


def _tried(processes: Processes, wanted: Mapping[str, str], job: bytes) -> bytes:
    for _ in range(_TRIES):
        try:
            return processes.submit(_checked, wanted, job).result()
        except BrokenExecutor:
            continue
    raise ClusterError(f"a job was killed {_TRIES} times on a worker, perhaps for lack of memory")


def _checked(wanted: Mapping[str, str], job: bytes) -> bytes:
    for name, found in versions().items():
        if found != wanted.get(name, found):
            raise ClusterError(
                f"a worker has {name} {found}, and this machine {wanted[name]}, so results could "
                "differ; install the same version on both"
            )
    function, args, kwargs = pickle.loads(job)
    try:
        return pickle.dumps((function(*args, **kwargs), None))
    except (UserError, OSError) as error:  # such as a file or a module that only the user has
        raise ClusterError(f"on a worker: {error}") from None
