"""A learner's state as safetensors bytes: named arrays, and nothing that can be executed."""

import json
from collections.abc import Mapping
from typing import Any

import jax
import numpy as np
import safetensors.numpy
from jaxtyping import PyTree
from safetensors import SafetensorError

from neurotape.errors import UserError


def _name(path: Any) -> str:
    return jax.tree_util.keystr(path, simple=True, separator=".")


def dump(state: PyTree, metadata: Mapping[str, str]) -> bytes:
    leaves = jax.tree.leaves_with_path(jax.device_get(state))
    arrays = {_name(path): np.array(leaf, order="C") for path, leaf in leaves}
    return safetensors.numpy.save(arrays, dict(metadata))


def metadata(data: bytes) -> dict[str, str]:
    """safetensors reads metadata only from files; its header is a length and that much JSON."""
    return json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])["__metadata__"]


def load(data: bytes, like: PyTree) -> PyTree:
    """Fill the structure of `like`, in which a table with no rows stands for one with any."""
    try:
        arrays = safetensors.numpy.load(data)
    except SafetensorError as error:
        raise UserError(f"a checkpoint is damaged ({error}); restore it, or train again") from None

    def fill(path: Any, leaf: Any) -> np.ndarray:
        name = _name(path)
        grows = int(len(leaf.shape) > 1 and leaf.shape[0] == 0)
        if name not in arrays or arrays[name].shape[grows:] != leaf.shape[grows:]:
            raise UserError(
                f"the checkpoint's {name} does not fit these settings; "
                "keep the machine, symbols and controller as they were trained"
            )
        return arrays[name]

    return jax.tree.map_with_path(fill, like)
