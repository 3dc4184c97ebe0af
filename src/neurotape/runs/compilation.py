"""How code is compiled: in full precision, and kept on disk for other workers and commands."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import jax
from filelock import FileLock, Timeout

_LONGEST_WAIT = 60  # seconds
_compiled: WeakKeyDictionary[Any, set[int]] = WeakKeyDictionary()


def prepare_jax() -> None:
    """A GPU's default products keep 10 bits, which blurs the NVM's codes and every gradient."""
    chosen = jax.config.jax_default_matmul_precision  # type: ignore[attr-defined]
    if chosen is None and jax.default_backend() != "cpu":
        jax.config.update("jax_default_matmul_precision", "float32")
    _enable_cache()


def _enable_cache() -> Path | None:
    """Turn on JAX's disk cache, in the user's own cache folder unless they have chosen one."""
    if chosen := jax.config.jax_compilation_cache_dir:  # type: ignore[attr-defined]
        folder = Path(chosen)
    else:
        folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "neurotape")
    with suppress(OSError):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not os.access(folder, os.W_OK):
        return None
    jax.config.update("jax_compilation_cache_dir", str(folder))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.05)
    return folder


@contextmanager
def compiling(owner: Any, variant: int, *, identity: str) -> Iterator[bool]:
    """Yields whether this process has yet to compile. If so, other workers wait for the cache."""
    done = _compiled.setdefault(owner, set())
    with ExitStack() as stack:
        if variant not in done and (folder := _enable_cache()):
            name = hashlib.sha256(identity.encode()).hexdigest()[:2]
            with suppress(Timeout):
                stack.enter_context(FileLock(folder / f"{name}.lock", timeout=_LONGEST_WAIT))
        yield variant not in done
    done.add(variant)
