"""The errors that neurotape explains in one line instead of a traceback."""

import difflib
import errno
import importlib
from collections.abc import Iterable
from types import ModuleType

_OUT_OF_MEMORY = ("resource_exhausted", "out of memory", "bad_alloc", "cannot allocate memory")


class UserError(ValueError):
    """A mistake in a file, setting or argument. The message names the cause and the fix."""


class TrainingError(RuntimeError):
    """Training could not go on. The last good checkpoint is kept."""


class ClusterError(TrainingError):
    """A cluster's scheduler or worker failed, or is not set up like this machine."""


class NoAnswerError(RuntimeError):
    """A program did not halt, or the answer is in doubt or known to be wrong."""


def unknown(kind: str, name: str, known: Iterable[str]) -> UserError:
    """The error for a name that is not among `known`, with the nearest one or all of them."""
    names = list(known)
    nearest = difflib.get_close_matches(name, names, n=1)
    fix = f"did you mean {nearest[0]!r}?" if nearest else f"choose from {', '.join(names)}"
    return UserError(f"unknown {kind} {name!r}; {fix}")


def shortage(error: BaseException) -> str:
    """A line on the lack of memory or disk space behind this error; empty for any other."""
    text = str(error).lower()
    from_xla = isinstance(error, RuntimeError) and type(error).__module__.startswith("jax")
    if (
        isinstance(error, MemoryError)
        or getattr(error, "errno", None) == errno.ENOMEM
        or (from_xla and any(sign in text for sign in _OUT_OF_MEMORY))
    ):
        return "out of memory; free some, or use fewer --workers or smaller sizes"
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return f"cannot write {error.filename or 'a file'}: {error.strerror}; free some disk space"
    return ""


def import_extra(module: str, extra: str | None) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        fix = f'in the neurotape checkout, run: pip install ".[{extra}]"' if extra else None
        raise UserError(
            f"{module} is not installed; {fix or f'run: pip install {module}'}"
        ) from error
