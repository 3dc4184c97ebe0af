"""Motion capture: a table of BVH files with labels, and the landmarks' paths in each file."""

import hashlib
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import scipy  # its parts load on first use, and would slow the start of every command
from jaxtyping import Float

from neurotape.data import tables
from neurotape.data.bvh_files import END_SITE, Node, read_bvh
from neurotape.data.landmarks import PARENTS, find_joint
from neurotape.errors import UserError, unknown
from neurotape.options import checked, read_toml

RATE = 30  # frames a second, of clips once read and of a body's control
MAX_BYTES = 500_000_000  # of all clips
MAX_FRAMES = 30 * 60 * RATE
MAX_LABELS = 64
_LEAST_FRAMES = 8
# Converters put a calibration pose first. It ends in a jolt so many times the usual.
_MOST_POSED, _JUMP = 4, 5
_COLUMNS = tables.Columns(
    ("file", "label"), "give each file a label", "put a label that holds {separator!r} in quotes"
)


class Listed(NamedTuple):
    path: Path
    label: str


class Clip(NamedTuple):
    """In the file's own units, with z up, at `RATE`."""

    name: str
    label: str
    points: dict[str, Float[np.ndarray, "frames 3"]]


def folder_of(clips: Path) -> Path:
    return clips if clips.is_dir() else clips.parent


def list_clips(clips: Path, labels: Path | None = None) -> list[Listed]:
    """`clips` is a folder, a table of labels beside its files, or one clip, labelled by name."""
    if not clips.exists():
        raise UserError(f"there are no clips at {clips}; give a folder of BVH files")
    if clips.suffix.lower() == ".bvh" and not labels:
        return [Listed(clips, _label(clips.stem))]
    folder = folder_of(clips)
    table = labels or (_only_table(folder) if clips.is_dir() else clips)
    listed: dict[Path, Listed] = {}
    for (name, label), line in tables.table_rows(tables.read_text(table), table, _COLUMNS):
        where, path = f"{table.name}, line {line}", folder / name.strip().replace("\\", "/")
        spellings = (Path(f"{path}{suffix}") for suffix in ("", ".bvh", ".BVH"))
        if not (path := next(filter(Path.is_file, spellings), path)).is_file():
            raise UserError(f"{where}: there is no {path}; correct its name")
        if not (label := _label(label)):
            raise UserError(f"{where}: {path.name} has no label; give it one")
        if listed.setdefault(path.resolve(), Listed(path, label)).label != label:
            raise UserError(f"{where}: {path.name} already has another label; keep one")
    if not 0 < len({each.label for each in listed.values()}) <= MAX_LABELS:
        raise UserError(f"{table.name} must have 1 to {MAX_LABELS} labels; change its rows")
    if sum(path.stat().st_size for path in listed) > MAX_BYTES:
        raise UserError(f"the clips are past the limit of {MAX_BYTES // 10**6} MB; list fewer")
    return list(listed.values())


def _label(text: str) -> str:
    """In lower case, with WalkLeft as two words."""
    return " ".join(re.sub("(?<=[a-z])(?=[A-Z][a-z])", " ", text).lower().split())


def _only_table(folder: Path) -> Path:
    found = [path for path in folder.iterdir() if path.suffix.lower() in (".csv", ".tsv")]
    if len(found) != 1:
        raise UserError(
            f"{folder} holds {len(found)} tables of labels; "
            "give --labels, a CSV file with the columns file and label"
        )
    return found[0]


def digest(listed: Sequence[Listed]) -> str:
    parts = [(hashlib.sha256(path.read_bytes()).hexdigest(), label) for path, label in listed]
    return hashlib.sha256(repr(parts).encode()).hexdigest()


def read_joint_names(path: Path) -> dict[str, str]:
    names = checked(path.name, read_toml(path), dict[str, str])
    for landmark in names.keys() - PARENTS.keys():
        raise unknown(f"landmark in {path.name}:", landmark, PARENTS)
    return names


def read_clips(
    listed: Sequence[Listed], landmarks: Sequence[str], joints: Mapping[str, str], up: str = "auto"
) -> list[Clip]:
    clips, frames = [], 0.0
    for path, label in listed:
        try:
            nodes, paths, interval = read_bvh(path)
            frames += len(paths) * interval * RATE
            if frames > MAX_FRAMES:
                raise UserError(f"the clips pass {MAX_FRAMES // RATE // 60} minutes; list fewer")
            paths = _resampled(paths[:, _places(nodes, landmarks, joints)], interval)
            points = dict(zip(landmarks, paths.swapaxes(0, 1), strict=True))
            clips.append(Clip(path.name, label, _upright(points, up)))
        except (ValueError, IndexError) as error:
            raise UserError(f"cannot use {path}: {error}") from None
    return clips


def _places(
    nodes: Sequence[Node], landmarks: Sequence[str], chosen: Mapping[str, str]
) -> list[int]:
    names = [node.name for node in nodes]
    places = {landmark: find_joint(landmark, names, chosen) for landmark in landmarks}
    for toe in (landmark for landmark in landmarks if landmark.endswith("toe")):
        if places[toe] is None and (ankle := places[PARENTS[toe]]) is not None:
            places[toe] = next((n for n, own in enumerate(nodes) if own.parent == ankle), None)
    if missing := [landmark for landmark, place in places.items() if place is None]:
        joints = ", ".join(name for name in names if not name.startswith(END_SITE))
        raise UserError(
            f"no joint is recognised as {', '.join(missing)}. Give --joints, a TOML file with "
            f'lines like {missing[0]} = "NAME". Its joints are {joints}'
        )
    return [place for place in places.values() if place is not None]


def _resampled(
    paths: Float[np.ndarray, "recorded points 3"], interval: float
) -> Float[np.ndarray, "frames points 3"]:
    if not np.isfinite(paths).all():
        raise UserError("a number in it is not finite; cut those frames")
    if len(paths) < 4 or not (len(paths) - 1) * interval * RATE >= _LEAST_FRAMES:
        raise UserError(f"it lasts under {_LEAST_FRAMES / RATE:.2f} s; check its Frame Time")
    if interval > 0.11:
        raise UserError("it has under 10 frames a second; check its Frame Time, in seconds")
    jolts = np.linalg.norm(np.diff(paths, 2, axis=0), axis=-1).max(axis=1)
    jumps = np.flatnonzero(jolts[: min(_MOST_POSED, len(paths) // 4)] > _JUMP * np.median(jolts))
    paths = paths[jumps.max(initial=-1) + 1 :]
    if interval * RATE < 0.9:  # so that the markers' noise does not alias
        paths = scipy.ndimage.gaussian_filter1d(
            paths, 0.25 / RATE / interval, axis=0, mode="nearest"
        )
    times = np.arange(len(paths)) * interval
    return scipy.interpolate.CubicSpline(times, paths)(np.arange(0, times[-1] + 1e-6, 1 / RATE))


def _upright(points: dict[str, np.ndarray], up: str) -> dict[str, np.ndarray]:
    """Up is the axis along which the head lies above the ankles."""
    spine = (2 * points["head"] - points["left_ankle"] - points["right_ankle"]).mean(axis=0)
    axis = int(np.abs(spine).argmax()) if up == "auto" else "xyz".index(up)
    if up == "auto" and not abs(spine[axis]) > 0.85 * np.linalg.norm(spine):
        raise UserError("the figure is not upright along any axis; give --up x, y or z")
    z = np.eye(3)[axis] * (np.sign(spine[axis]) or 1)
    x = np.eye(3)[(axis + 1) % 3]
    return {name: path @ np.column_stack([x, np.cross(z, x), z]) for name, path in points.items()}
