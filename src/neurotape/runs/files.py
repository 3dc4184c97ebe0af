"""Files that are replaced whole, in a folder that one command holds at a time."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Any

import msgspec
from filelock import FileLock, Timeout

from neurotape.errors import TrainingError, UserError

LOCK = ".lock"

# The folders that this thread holds, each with the identity of the file that it locked.
_held = ContextVar[tuple[tuple[Path, os.stat_result], ...]]("held", default=())


@contextmanager
def exclusive(folder: Path) -> Iterator[None]:
    """Keep other commands from writing to the folder, and this one from any that replaces it."""
    if not folder.is_dir():  # locking would make it again
        raise lost(folder)
    try:
        lock = FileLock(folder / LOCK).acquire(timeout=0)
    except Timeout:
        raise UserError(
            f"another process is training in {folder}; wait for it or stop it"
        ) from None
    with lock:
        hold = (folder, (folder / LOCK).stat())
        _held.set((*_held.get(), hold))
        try:
            yield
        except Exception:
            _check_held(folder)  # the likelier cause of whatever failed
            raise
        else:
            _check_held(folder)
        finally:
            _held.set(tuple(other for other in _held.get() if other is not hold))


def lost(folder: Path) -> TrainingError:
    return TrainingError(
        f"{folder} was moved, deleted or replaced, so this command has stopped; "
        "if it was moved, give its new place to neurotape resume"
    )


def _check_held(path: Path) -> None:
    """The lock keeps its file open, so no other file can have the same identity."""
    for folder, locked in _held.get():
        if path.is_relative_to(folder):
            with suppress(FileNotFoundError, NotADirectoryError):
                if os.path.samestat((folder / LOCK).stat(), locked):
                    continue
            raise lost(folder) from None


def write_atomically(path: Path, data: bytes | str) -> None:
    _check_held(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.partial")
    try:
        with partial.open("wb") as file:
            file.write(data.encode() if isinstance(data, str) else data)
            file.flush()
            os.fsync(file.fileno())
    except OSError as error:
        with suppress(OSError):
            partial.unlink()
        raise OSError(error.errno, error.strerror, str(path)) from None
    _check_held(path)  # if the folder is replaced after this, the partial file goes with it
    partial.replace(path)


def json_text(value: Any) -> str:
    return json.dumps(value, indent=1, ensure_ascii=False) + "\n"


def read_json(path: Path, kind: Any = dict[str, Any]) -> Any:
    try:
        return msgspec.json.decode(path.read_bytes(), type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise damaged(path, error) from None


def damaged(what: Path | str, cause: object) -> UserError:
    return UserError(f"{what} is damaged ({cause}); restore it, or train again")
