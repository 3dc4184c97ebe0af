"""Demonstrations as an .npz of arrays, with the episodes laid end to end."""

import hashlib
import io
import zipfile
import zlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from neurotape.errors import UserError, unknown

MAX_BYTES = 2_000_000_000  # unpacked
MAX_CONTEXTS = 64
OBSERVATIONS = "observations"  # a part of a Dict or Tuple space adds its keys: observations.goal
_OTHERS = ("actions", "action_masks", "lengths", "returns", "terminated", "contexts")


class Episode(NamedTuple):
    observations: dict[str, np.ndarray]  # by array name; one more than there are steps
    actions: np.ndarray | None
    total: float | None  # its return
    terminated: bool | None
    context: str
    masks: np.ndarray | None = None  # of the actions that were allowed at each step


def built_in() -> dict[str, Path]:
    """By Gymnasium's name for the environment."""
    return {path.stem: path for path in sorted(Path(__file__).parent.glob("demonstrations/*.npz"))}


def digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def dump(episodes: Sequence[Episode]) -> bytes:
    arrays: dict[str, Any] = {
        name: np.concatenate([episode.observations[name] for episode in episodes])
        for name in episodes[0].observations
    }
    actions: list[Any] = [episode.actions for episode in episodes]
    arrays |= {"actions": np.concatenate(actions), "lengths": [len(own) for own in actions]}
    arrays["returns"] = [episode.total for episode in episodes]
    arrays["terminated"] = [episode.terminated for episode in episodes]
    if episodes[0].masks is not None:
        arrays["action_masks"] = np.concatenate([np.asarray(own.masks) for own in episodes])
    if episodes[0].context:
        arrays["contexts"] = [episode.context for episode in episodes]
    np.savez_compressed(data := io.BytesIO(), **arrays)
    return data.getvalue()


def read_demonstrations(path: Path) -> list[Episode]:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(each.file_size for each in archive.infolist()) > MAX_BYTES:
                raise UserError(f"it is past the limit of {MAX_BYTES // 10**9} GB; keep less")
        with np.load(path, allow_pickle=False) as archive:
            return _episodes({name: np.asarray(archive[name]) for name in archive.files})
    except UserError as error:
        raise UserError(f"{path.name}: {error}") from None
    except (OSError, ValueError, EOFError, MemoryError, zipfile.BadZipFile, zlib.error) as error:
        raise UserError(
            f"cannot read {path} ({error}); give an .npz of plain arrays, such as "
            "`neurotape record` writes"
        ) from None


def _episodes(given: Mapping[str, np.ndarray]) -> list[Episode]:
    arrays = {}
    for name, array in given.items():
        kind, dot, rest = name.partition(".")
        if (kind := kind.lower()) not in (OBSERVATIONS, *_OTHERS):
            raise unknown("array", name, (OBSERVATIONS, *_OTHERS))
        text = kind == "contexts" or (kind == OBSERVATIONS and array.dtype.kind == "U")
        if not text and not (array.dtype.kind in "biuf" and np.isfinite(array).all()):
            raise UserError(f"{name} holds something other than finite numbers; correct it")
        arrays[kind + dot + rest] = np.atleast_1d(array)
    seen = {name: own for name, own in arrays.items() if name.startswith(OBSERVATIONS)}
    if not seen or "lengths" not in arrays:
        raise UserError("it needs observations, and lengths: the steps in each episode")
    lengths = arrays["lengths"].astype(int)
    if (
        lengths.ndim != 1
        or not len(lengths)
        or np.any((lengths < 1) | (lengths != arrays["lengths"]))
    ):
        raise UserError("lengths must list each episode's steps, a whole number from 1")
    steps, count = lengths.sum(), len(lengths)
    rows = dict.fromkeys(seen, (steps + count, "one for each step, and each episode's last"))
    rows["actions"] = rows["action_masks"] = (steps, "one for each step")
    for name, own in arrays.items():
        wanted, why = rows.get(name, (count, "one for each episode"))
        if len(own) != wanted or (name not in rows and own.ndim > 1):
            raise UserError(f"{name} has the shape {own.shape}, and needs {wanted} rows: {why}")
    labels = [" ".join(str(own).lower().split()) for own in _texts(arrays.get("contexts"), count)]
    if len(set(labels)) > MAX_CONTEXTS:
        raise UserError(f"it is past the limit of {MAX_CONTEXTS} contexts; use fewer")
    return [
        Episode(
            {name: own[first + index :][: length + 1] for name, own in seen.items()},
            arrays["actions"][first:][:length] if "actions" in arrays else None,
            float(arrays["returns"][index]) if "returns" in arrays else None,
            bool(arrays["terminated"][index]) if "terminated" in arrays else None,
            labels[index],
            arrays["action_masks"][first:][:length] if "action_masks" in arrays else None,
        )
        for index, (first, length) in enumerate(
            zip(lengths.cumsum() - lengths, lengths, strict=True)
        )
    ]


def _texts(labels: np.ndarray | None, count: int) -> list[str]:
    return [""] * count if labels is None else labels.astype(str).tolist()
