"""Ctrl-C and SIGTERM both stop a command as a KeyboardInterrupt, whenever they come."""

import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from types import FrameType
from typing import Any

_RETRY_SECONDS = 0.05


def status_after(number: int) -> int:
    """As a shell reports a process that this signal killed."""
    return 128 + number


@contextmanager
def interruptible() -> Iterator[list[int]]:
    """Yields the signals that have come so far."""
    received, report = list[int](), sys.unraisablehook

    def stop(number: int, frame: FrameType | None) -> None:
        received.append(number)
        if not _importing(frame):
            raise KeyboardInterrupt
        # An exception in the import of a compiled module is lost, or aborts the process.
        with suppress(OSError):
            os.write(2, b"neurotape: interrupted\n")
        os._exit(status_after(number))

    def swallowed(event: Any) -> None:
        """Python ignores an exception in a destructor, or in JAX's garbage collection hook."""
        if received and event.exc_type is KeyboardInterrupt:
            threading.Timer(_RETRY_SECONDS, os.kill, (os.getpid(), received[0])).start()
        else:
            report(event)

    with ExitStack() as stack:
        for number in (signal.SIGINT, signal.SIGTERM):
            if signal.getsignal(number) is not signal.SIG_IGN:  # as in a shell's background job
                stack.callback(signal.signal, number, signal.signal(number, stop))
        stack.callback(setattr, sys, "unraisablehook", report)
        sys.unraisablehook = swallowed
        yield received


def _importing(frame: FrameType | None) -> bool:
    while frame and "importlib._bootstrap" not in frame.f_code.co_filename:
        frame = frame.f_back
    return frame is not None
