"""The run folder. Every file is replaced whole, so a kill at any moment leaves a valid run."""

import json
import os
import platform
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from functools import cached_property
from importlib.metadata import version
from itertools import count
from pathlib import Path
from typing import Any

import msgspec
from filelock import FileLock, Timeout

from neurotape.errors import UserError
from neurotape.runs.formats import FORMAT_VERSION, check_format, decode_settings
from neurotape.runs.spec import Spec

_LIBRARIES = ("neurotape", "jax", "jaxlib", "equinox", "optax", "numpy")

Row = dict[str, Any]


def write_atomically(path: Path, data: bytes | str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.partial")
    with partial.open("wb") as file:
        file.write(data.encode() if isinstance(data, str) else data)
        file.flush()
        os.fsync(file.fileno())
    partial.replace(path)


def write_json(path: Path, value: Any) -> None:
    write_atomically(path, json.dumps(value, indent=1, ensure_ascii=False) + "\n")


def read_json(path: Path, kind: Any = Row) -> Any:
    try:
        return msgspec.json.decode(path.read_bytes(), type=kind)
    except msgspec.DecodeError as error:
        raise UserError(f"{path} is damaged ({error}); restore it, or train again") from None


def is_taken(path: Path) -> bool:
    """Whether it holds anything but what a kill during its creation would leave."""
    if not path.is_dir():
        return path.exists()
    return any(own.name != ".lock" and not own.match(".*.partial") for own in path.iterdir())


def claim_folder(out: Path | str | None, name: str) -> Path:
    """An empty folder: `out`, or the first unused of runs/NAME, runs/NAME-2 and so on."""
    if out is not None:
        out = Path(out)
        if is_taken(out):
            raise UserError(
                f"{out} already exists; choose another --out, or: neurotape resume {out}"
            )
        out.mkdir(parents=True, exist_ok=True)
        return out
    stem = re.sub(r"[^\w+]+", "-", name).strip("-")[:80]
    for number in count(1):
        path = Path("runs", stem if number == 1 else f"{stem}-{number}")
        try:
            path.mkdir(parents=True)
        except FileExistsError:
            continue
        return path
    raise AssertionError


@contextmanager
def exclusive(folder: Path) -> Iterator[None]:
    """Keep a second process from training into the same folder."""
    try:
        lock = FileLock(folder / ".lock").acquire(timeout=0)
    except Timeout:
        raise UserError(
            f"another process is training in {folder}; wait for it or stop it"
        ) from None
    with lock:
        yield


class _Contents(msgspec.Struct):
    own_task: bool


class RunFolder:
    def __init__(self, path: Path | str) -> None:
        self.path = Path(path)
        if not (self.path / "run.json").is_file():
            raise UserError(
                f"{path} is not a run folder; give the one that train or induce printed"
            )

    @staticmethod
    def create(spec: Spec, out: Path | str | None) -> "RunFolder":
        path = claim_folder(out, f"{spec.model}-{spec.task}")
        record = asdict(spec)
        versions = {name: version(name) for name in _LIBRARIES}
        versions["python"] = platform.python_version()
        with exclusive(path):
            if (path / "run.json").exists():
                raise UserError(f"another process has just started a run in {path}; change --out")
            if task_data := record.pop("task_data"):
                write_atomically(path / "task.json", task_data)
            record = {"format": FORMAT_VERSION, **record, "own_task": bool(task_data)}
            write_json(path / "run.json", record | {"versions": versions})
        return RunFolder(path)

    @cached_property
    def spec(self) -> Spec:
        path = self.path / "run.json"
        version = check_format(path, read_json(path).get("format"))
        spec = read_json(path, Spec)
        settings = decode_settings(path, version, spec.model, spec.task, spec.settings)
        own_task = read_json(path, _Contents).own_task
        task_data = (self.path / "task.json").read_text(encoding="utf-8") if own_task else ""
        return replace(spec, settings=settings, task_data=task_data)

    def trial(self, seed: int) -> "TrialFolder":
        return TrialFolder(self.path / "trials" / f"seed-{seed}")

    def results(self) -> list[Row]:
        """Of the trials that have finished."""
        return [result for seed in self.spec.seeds if (result := self.trial(seed).result())]


class TrialFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.checkpoint_path = path / "checkpoint.safetensors"

    def checkpoint(self) -> bytes | None:
        return self.checkpoint_path.read_bytes() if self.checkpoint_path.exists() else None

    def metrics(self) -> list[Row]:
        path = self.path / "metrics.jsonl"
        try:
            return (
                msgspec.json.Decoder(Row).decode_lines(path.read_bytes()) if path.exists() else []
            )
        except msgspec.DecodeError as error:
            raise UserError(f"{path} is damaged ({error}); restore it, or train again") from None

    def result(self) -> Row | None:
        path = self.path / "result.json"
        return read_json(path) if path.exists() else None

    def save(self, checkpoint: bytes | None, rows: list[Row], result: Row | None) -> None:
        """Metrics go first: if the checkpoint lags after a kill, its steps are simply redone."""
        if rows:
            kept = [row for row in self.metrics() if row["step"] < rows[0]["step"]]
            lines = "".join(json.dumps(row) + "\n" for row in kept + rows)
            write_atomically(self.path / "metrics.jsonl", lines)
        if checkpoint:
            write_atomically(self.checkpoint_path, checkpoint)
        if result:
            write_json(self.path / "result.json", result)
