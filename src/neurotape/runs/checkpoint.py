"""A learner's state as safetensors bytes: named arrays, and nothing that can be executed."""

import json
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jax
import numpy as np
import safetensors.numpy
from jaxtyping import PyTree
from safetensors import SafetensorError

from neurotape.errors import UserError
from neurotape.runs.files import damaged

_CHECKSUM = "crc32"
# Parts of the names of arrays, as formats 1 and 2 wrote them and as they are now.
_RENAMED = {"situation": "rollout", "percept": "timestep"}
_ADDED = ("episode_lengths", "training.horizon_reached")  # since then; they start at zero


def _name(path: Any) -> str:
    return jax.tree_util.keystr(path, simple=True, separator=".")


def dump(state: PyTree, metadata: Mapping[str, str]) -> bytes:
    leaves = jax.tree.leaves_with_path(jax.device_get(state))
    arrays = {_name(path): np.array(leaf, order="C") for path, leaf in leaves}
    return safetensors.numpy.save(arrays, {**metadata, _CHECKSUM: _checksum(arrays, metadata)})


def _checksum(arrays: Mapping[str, np.ndarray], metadata: Mapping[str, str]) -> str:
    total = zlib.crc32(json.dumps(dict(metadata), sort_keys=True).encode())
    for name, array in sorted(arrays.items()):
        total = zlib.crc32(f"{name} {array.dtype} {array.shape}".encode(), total)
        total = zlib.crc32(array.tobytes(), total)
    return f"{total:08x}"


def read(data: bytes, source: Path | str = "a checkpoint") -> dict[str, np.ndarray]:
    """The arrays by name, checked against their checksum. Format 1 stored none."""
    try:
        arrays = safetensors.numpy.load(data)
    except SafetensorError as error:
        raise damaged(source, error) from None
    stored = _header(data).get(_CHECKSUM)
    if stored is not None and stored != _checksum(arrays, metadata(data)):
        raise damaged(source, "its checksum does not match")
    if stored is None and not all(np.isfinite(array).all() for array in arrays.values()):
        raise damaged(source, "a number in it is not finite")
    return {
        ".".join(_RENAMED.get(part, part) for part in name.split(".")): array
        for name, array in arrays.items()
    }


def metadata(data: bytes) -> dict[str, str]:
    return {name: value for name, value in _header(data).items() if name != _CHECKSUM}


def _header(data: bytes) -> dict[str, str]:
    """safetensors reads metadata only from files; its header is a length and that much JSON."""
    return json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")]).get("__metadata__") or {}


def load(data: bytes, like: PyTree) -> PyTree:
    """Fill the structure of `like`, in which a table with no rows stands for one with any."""
    arrays = read(data)

    def fill(path: Any, leaf: Any) -> np.ndarray:
        name = _name(path)
        if name in _ADDED and name not in arrays:
            return np.zeros(leaf.shape, leaf.dtype)
        grows = int(len(leaf.shape) > 1 and leaf.shape[0] == 0)
        if name not in arrays or arrays[name].shape[grows:] != leaf.shape[grows:]:
            raise UserError(
                f"the checkpoint's {name} does not fit these settings; "
                "keep the machine, symbols and controller as they were trained"
            )
        return arrays[name]

    return jax.tree.map_with_path(fill, like)


def overlay(state: PyTree, data: bytes) -> PyTree:
    """The state, with the arrays that are in `data` in place of its own. All of those must fit."""
    arrays = read(data)
    shapes = {_name(path): leaf.shape for path, leaf in jax.tree.leaves_with_path(state)}
    for name, array in arrays.items():
        if shapes.get(name) != array.shape:
            raise UserError(f"the weights to start from do not fit ({name})")
    return jax.tree.map_with_path(lambda path, leaf: arrays.get(_name(path), leaf), state)
