"""The run folder. Every file is replaced whole, so a kill at any moment leaves a valid run."""

import hashlib
import json
import os
import platform
import re
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from importlib.metadata import version
from itertools import count
from pathlib import Path
from typing import Annotated, Any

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

_INITIAL = "init.safetensors"
Row = dict[str, Any]


def is_taken(path: Path) -> bool:
    """Whether it holds anything but what a kill during its creation would leave."""
    if not path.is_dir():
        return path.exists()
    names = {entry.name for entry in path.iterdir() if not entry.match(".*.partial")}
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


def first_files(spec: Spec) -> dict[str, str]:
    """The text of the files that make a folder a run, by name."""
    record = spec.stored()
    record["id"] = spec.id or hashlib.sha256(json.dumps(record).encode()).hexdigest()[:16]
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
    # Formats 1 and 2 have none of these.
    eval_every: Annotated[int, msgspec.Meta(ge=0)] | None = 0
    init: str = ""
    id: str = ""


class _Result(msgspec.Struct):
    seed: int
    score: float
    steps: int
    seconds: float


class RunFolder:
    def __init__(
        self, path: Path | str, code: UserCode | None = None, *, best: bool = False
    ) -> None:
        """With `best`, an opened run uses each trial's best checkpoint, and not its latest."""
        self.path, self._code, self.best = Path(path), code or UserCode(), best
        if not (self.path / "run.json").is_file():
            raise UserError(
                f"{path} is not a run folder; give the one that train or induce printed"
            )

    @staticmethod
    def create(
        spec: Spec, out: Path | str | None, weights: Mapping[int, bytes] = {}
    ) -> "RunFolder":
        """`weights` are those that each seed starts from."""
        path = claim_folder(out, f"{spec.model}-{spec.task}")
        files = {f"trials/seed-{seed}/{_INITIAL}": data for seed, data in weights.items()}
        return RunFolder.start(files | first_files(spec), path, spec.code)

    @staticmethod
    def start(
        files: Mapping[str, str | bytes], path: Path, code: UserCode | None = None
    ) -> "RunFolder":
        """Write the `first_files` into a claimed folder. run.json comes last."""
        with exclusive(path):
            if (path / "run.json").exists():
                raise UserError(f"another process has just started a run in {path}; change --out")
            for name, data in sorted(files.items(), key=lambda file: file[0] == "run.json"):
                if data:
                    write_atomically(path / name, data)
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
        stored: Any = msgspec.structs.asdict(spec) | {"settings": settings, "task_data": task_data}
        del stored["own_task"]
        return Spec(**stored, code=replace(self._code, folder=self._code.folder or self.path))

    def _task_data(self) -> str:
        path = self.path / "task.json"
        read_json(path, msgspec.Raw)  # an empty file would pass for a built-in task
        return path.read_text(encoding="utf-8", errors="replace")

    def check_unchanged(self) -> None:
        """Another run may have taken its place between opening it and holding it."""
        if RunFolder(self.path).spec != self.spec:
            raise lost(self.path)

    def extend(self, spec: Spec) -> "RunFolder":
        """With another budget. The caller holds the folder.

        The results go first: after a kill, a trial without one is scored again from its checkpoint.
        """
        self.check_unchanged()
        for seed in spec.seeds:
            (self.trial(seed).path / "result.json").unlink(missing_ok=True)
        record = json.loads(first_files(spec)["run.json"]) | {"id": spec.id}
        write_atomically(self.path / "run.json", json_text(record))
        return RunFolder(self.path, self._code)

    def trial(self, seed: int) -> "TrialFolder":
        return TrialFolder(self.path / "trials" / f"seed-{seed}", self.spec.trial_id(seed))

    def progress(self) -> list[Row]:
        """How far each trial that has a checkpoint has got."""
        from neurotape.runs import checkpoint  # it imports JAX, which a program does not need

        rows = []
        for seed in self.spec.seeds:
            if data := self.trial(seed).checkpoint():
                row = json.loads(checkpoint.metadata(data).get("progress", "{}"))
                rows.append({"seed": seed, "steps": row.get("step", 0)} | row)
        return rows

    def results(self) -> list[Row]:
        """Of the trials that have finished."""
        return [result for seed in self.spec.seeds if (result := self.trial(seed).result())]


class TrialFolder:
    def __init__(self, path: Path, trial_id: str = "") -> None:
        self.path, self._id = path, trial_id
        self.checkpoint_path = path / "checkpoint.safetensors"

    def _check_owner(self, path: Path, stated: str | None) -> None:
        if (stated or "") != self._id:
            raise damaged(path, "it belongs to another run or seed")

    def _arrays(self, path: Path) -> bytes | None:
        from neurotape.runs import checkpoint  # it imports JAX, which a program does not need

        if not path.exists():
            return None
        data = path.read_bytes()
        checkpoint.read(data, path)
        if "progress" in (metadata := checkpoint.metadata(data)):
            self._check_owner(path, metadata.get("trial"))
        return data

    def checkpoint(self) -> bytes | None:
        return self._arrays(self.checkpoint_path)

    def best(self) -> bytes | None:
        """The checkpoint that did best in periodic evaluation, if there was any."""
        return self._arrays(self.path / "best.safetensors")

    def initial_weights(self) -> bytes:
        if (data := self._arrays(self.path / _INITIAL)) is None:
            raise damaged(self.path, f"it lacks {_INITIAL}")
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
        if not (path.exists() and read_json(path, _Result)):
            return None
        result = read_json(path)
        self._check_owner(path, result.pop("trial", None))
        return result

    def save(
        self,
        checkpoint: bytes | None,
        rows: list[Row],
        result: Row | None,
        best: bytes | None = None,
    ) -> None:
        """Metrics go first: if the checkpoint lags after a kill, its steps are simply redone."""
        if rows:
            earlier = [row for row in self.metrics() if row["step"] < rows[0]["step"]]
            lines = "".join(json.dumps(row) + "\n" for row in earlier + rows)
            write_atomically(self.path / "metrics.jsonl", lines)
        if best:
            write_atomically(self.path / "best.safetensors", best)
        if checkpoint:
            write_atomically(self.checkpoint_path, checkpoint)
        if result:
            write_atomically(
                self.path / "result.json",
                json_text(result | ({"trial": self._id} if self._id else {})),
            )
