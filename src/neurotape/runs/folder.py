"""The run folder. Every file is replaced whole, so a kill at any moment leaves a valid run."""

import json
import os
import platform
import re
from collections.abc import Mapping
from functools import cached_property
from importlib.metadata import version
from itertools import count
from pathlib import Path
from typing import Any

import msgspec

from neurotape.errors import UserError
from neurotape.runs.files import (
    LOCK,
    damaged,
    exclusive,
    json_text,
    lost,
    read_json,
    write_atomically,
)
from neurotape.runs.formats import FORMAT_VERSION, check_format, decode_settings
from neurotape.runs.spec import Spec
from neurotape.user_code import UserCode

_LIBRARIES = ("neurotape", "jax", "jaxlib", "equinox", "optax", "numpy")

_CODE = (".py", ".pyw", ".pyc", ".so", ".pyd")
Row = dict[str, Any]


def is_taken(path: Path) -> bool:
    """Whether it holds anything but what a kill during its creation would leave."""
    if not path.is_dir():
        return path.exists()
    names = {own.name for own in path.iterdir() if not own.match(".*.partial")}
    return bool(names - {LOCK, "task.json"} if LOCK in names else names)


def claim_folder(out: Path | str | None, name: str) -> Path:
    """An empty folder: `out`, or the first unused of runs/NAME, runs/NAME-2 and so on."""
    if out is not None:
        if not isinstance(out, str | os.PathLike) or "\0" in str(out):
            raise UserError(f"out cannot be {out!r}; give a folder's path, in quotes")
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
            if not path.parent.is_dir():  # a broken link
                raise
            continue
        return path
    raise AssertionError


def refuse_code_in(folder: Path, *specs: Spec) -> None:
    """A run may name a module to import, which must not be code that came with the run."""
    if any(spec.names_code for spec in specs):
        for path in folder.rglob("*"):
            if path.is_symlink() or path.name.lower().endswith(_CODE):
                raise UserError(
                    f"{path} may be code, and nothing in a run is executed; move it out"
                )


def first_files(spec: Spec) -> dict[str, str]:
    """The text of the files that make a folder a run, by name."""
    record = spec.stored()
    task_data = record.pop("task_data")
    versions = {name: version(name) for name in _LIBRARIES} | {"python": platform.python_version()}
    record = {"format": FORMAT_VERSION, **record, "own_task": bool(task_data), "versions": versions}
    return {"task.json": task_data, "run.json": json_text(record)}


class _Stored(msgspec.Struct):
    model: str
    task: str
    preset: str
    seeds: tuple[int, ...]
    settings: dict[str, Any]
    own_task: bool


class _Result(msgspec.Struct):
    seed: int
    score: float
    steps: int
    seconds: float


class RunFolder:
    def __init__(self, path: Path | str, code: UserCode | None = None) -> None:
        self.path, self._code = Path(path), code or UserCode()
        if not (self.path / "run.json").is_file():
            raise UserError(
                f"{path} is not a run folder; give the one that train or induce printed"
            )

    @staticmethod
    def create(spec: Spec, out: Path | str | None) -> "RunFolder":
        path = claim_folder(out, f"{spec.model}-{spec.task}")
        return RunFolder.start(first_files(spec), path, spec.code)

    @staticmethod
    def start(files: Mapping[str, str], path: Path, code: UserCode | None = None) -> "RunFolder":
        """Write the `first_files` into a claimed folder."""
        with exclusive(path):
            if (path / "run.json").exists():
                raise UserError(f"another process has just started a run in {path}; change --out")
            for name in ("task.json", "run.json"):
                if files.get(name):
                    write_atomically(path / name, files[name])
            folder = RunFolder(path, code)
            _ = folder.spec  # read while it is held, so that it is this run's
        return folder

    @cached_property
    def spec(self) -> Spec:
        path = self.path / "run.json"
        version = check_format(path, read_json(path).get("format"))
        spec = read_json(path, _Stored)
        if not spec.seeds:
            raise damaged(path, "it has no seeds")
        settings = decode_settings(path, version, spec.model, spec.task, spec.settings)
        task_data = self._task_data() if spec.own_task else ""
        return Spec(spec.model, spec.task, spec.preset, spec.seeds, settings, task_data, self._code)

    def _task_data(self) -> str:
        path = self.path / "task.json"
        read_json(path, msgspec.Raw)  # an empty file would pass for a built-in task
        return path.read_text(encoding="utf-8", errors="replace")

    def check_unchanged(self) -> None:
        """Another run may have taken its place between opening it and holding it."""
        if RunFolder(self.path).spec != self.spec:
            raise lost(self.path)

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
        from neurotape.runs.checkpoint import read  # it imports JAX, which a program does not need

        if not self.checkpoint_path.exists():
            return None
        data = self.checkpoint_path.read_bytes()
        read(data, self.checkpoint_path)
        return data

    def metrics(self) -> list[Row]:
        path = self.path / "metrics.jsonl"
        try:
            rows = msgspec.json.Decoder(Row).decode_lines(path.read_bytes())
        except FileNotFoundError:
            return []
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise damaged(path, error) from None
        if not all("step" in row for row in rows):
            raise damaged(path, "a row has no step")
        return rows

    def result(self) -> Row | None:
        path = self.path / "result.json"
        return read_json(path, _Result) and read_json(path) if path.exists() else None

    def save(self, checkpoint: bytes | None, rows: list[Row], result: Row | None) -> None:
        """Metrics go first: if the checkpoint lags after a kill, its steps are simply redone."""
        if rows:
            kept = [row for row in self.metrics() if row["step"] < rows[0]["step"]]
            lines = "".join(json.dumps(row) + "\n" for row in kept + rows)
            write_atomically(self.path / "metrics.jsonl", lines)
        if checkpoint:
            write_atomically(self.checkpoint_path, checkpoint)
        if result:
            write_atomically(self.path / "result.json", json_text(result))
