"""Stdout and stderr, whose reader may leave without changing the work or its exit status."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from typing import Any, TextIO


class _Stream:
    """Once a write has failed, the rest is discarded. Only the `harmless` errors are not raised."""

    def __init__(self, stream: TextIO, name: str, harmless: type[OSError]) -> None:
        self._stream, self._name, self._harmless, self.unread = stream, name, harmless, False

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        self._attempt(self._stream.write, text)
        return len(text)

    def flush(self) -> None:
        self._attempt(self._stream.flush)

    def _attempt(self, action: Callable[..., Any], *args: Any) -> None:
        try:
            action(*args)
        except OSError as error:
            self.unread = True
            os.dup2(os.open(os.devnull, os.O_WRONLY), self._stream.fileno())
            if not isinstance(error, self._harmless):
                raise OSError(error.errno, error.strerror, self._name) from None


@contextmanager
def streams() -> Iterator[None]:
    with open(os.devnull, "w") as nowhere:  # noqa: PTH123
        stdout: Any = _Stream(sys.stdout or nowhere, "stdout", BrokenPipeError)
        stderr: Any = _Stream(sys.stderr or nowhere, "stderr", OSError)
        stdout.reconfigure(encoding="utf-8", errors="replace")
        with redirect_stdout(stdout), redirect_stderr(stderr):
            try:
                yield
            finally:
                with suppress(OSError):  # or Python would report it as it exits
                    stdout.flush()


def stdout_is_unread() -> bool:
    return getattr(sys.stdout, "unread", False)
