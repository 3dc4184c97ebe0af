"""The errors that neurotape explains in one line instead of a traceback."""

import difflib
import importlib
from collections.abc import Iterable
from types import ModuleType


class UserError(ValueError):
    """A mistake in a file, setting or argument. The message names the cause and the fix."""


class TrainingError(RuntimeError):
    """Training could not go on. The last good checkpoint is kept."""


class NoAnswerError(RuntimeError):
    """A program reached its step limit without halting."""


def unknown(kind: str, name: str, known: Iterable[str]) -> UserError:
    """The error for a name that is not among `known`, with the nearest one or all of them."""
    names = list(known)
    nearest = difflib.get_close_matches(name, names, n=1)
    fix = f"did you mean {nearest[0]!r}?" if nearest else f"choose from {', '.join(names)}"
    return UserError(f"unknown {kind} {name!r}; {fix}")


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise UserError(
            f'{module} is not installed; in the neurotape checkout, run: pip install ".[{extra}]"'
        ) from error
