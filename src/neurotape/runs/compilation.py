"""Keeps compiled code on disk for other workers and commands, in neurotape's own processes only.

JAX has one cache for a whole process, so in a user's program it would store their functions too.
"""

import glob
import hashlib
import os
import re
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache, partial
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

from filelock import FileLock

MOST_CACHED_BYTES = 2**29
_LONGEST_WAIT = 60  # seconds
_CACHE_FAILURE = r"Error (reading|writing) persistent compilation cache entry for '(.*?)'"
# With it on, acting and learning queue for XLA's one thread. It changes last bits, so every process
# has the same.
_SCHEDULER = "--xla_cpu_enable_concurrency_optimized_scheduler"
_compiled: WeakKeyDictionary[Any, set[int]] = WeakKeyDictionary()
_owned = False


def own_process() -> None:
    """Declare that this process is the command line or a worker. It does not import JAX."""
    global _owned
    _owned = True
    os.environ.setdefault("PJRT_NPROC", "1")  # as in a worker, so that products round alike
    if _SCHEDULER not in (flags := os.environ.get("XLA_FLAGS", "")):
        os.environ["XLA_FLAGS"] = f"{flags} {_SCHEDULER}=false".strip()


def prepare_jax() -> None:
    """Set JAX up for the whole process, if the process is neurotape's own."""
    if _owned:
        _prepared_cache()


@cache
def _prepared_cache() -> Path | None:
    """The cache's folder, if it is on this machine and can be written."""
    import jax

    from neurotape.jax_settings import needed_settings

    for name, value in needed_settings().items():
        jax.config.update(f"jax_{name}", value)
    chosen = jax.config.jax_compilation_cache_dir  # type: ignore[attr-defined]
    if chosen and "://" in chosen:
        return None
    home = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    folder = Path(chosen or Path(home, "neurotape"))
    with suppress(OSError):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not os.access(folder, os.W_OK):
        return None
    if not chosen:  # a folder that the user chose may hold the code of their other programs
        trim(folder, MOST_CACHED_BYTES)
    jax.config.update("jax_compilation_cache_dir", str(folder))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.05)
    warnings.filterwarnings("always", _CACHE_FAILURE)
    warnings.showwarning = partial(_heal, folder, warnings.showwarning)
    return folder


def trim(folder: Path, most_bytes: int) -> None:
    """Delete the least recently used entries.

    JAX's own limit refuses every write once a kill has left one entry without its time stamp.
    """
    with suppress(OSError):  # another process is trimming it
        entries = [(path.stat(), path) for path in folder.glob("*-cache")]
        for status, path in sorted(entries, key=lambda entry: -entry[0].st_atime):
            most_bytes -= status.st_size
            if most_bytes < 0:
                path.unlink()


def _heal(folder: Path, show: Any, message: Warning | str, *args: Any, **kwargs: Any) -> None:
    """JAX only warns of a damaged entry, and never replaces one. Deleted, it is written afresh."""
    if not (failure := re.match(_CACHE_FAILURE, str(message))):
        show(message, *args, **kwargs)
    elif failure[1] == "reading":
        for path in folder.glob(f"{glob.escape(failure[2])}-*-cache"):
            with suppress(OSError):
                path.unlink()


@contextmanager
def compiling(owner: Any, variant: int, *, identity: str) -> Iterator[bool]:
    """Yields whether this process has yet to compile. If so, other workers wait for the cache."""
    done = _compiled.setdefault(owner, set())
    with ExitStack() as stack:
        if variant not in done and _owned and (folder := _prepared_cache()):
            name = hashlib.sha256(identity.encode()).hexdigest()[:2]
            with suppress(OSError):  # a timeout, or a full disk
                stack.enter_context(FileLock(folder / f"{name}.lock", timeout=_LONGEST_WAIT))
        yield variant not in done
    done.add(variant)
