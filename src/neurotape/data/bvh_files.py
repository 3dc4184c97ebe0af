"""A BVH file's joints and their paths.

Only the order of the hierarchy's words matters, not their lines or case. Any joint may have any
channels: Blender translates joints, and some rigs hang the hips from a still root.
"""

import math
import re
import warnings
from collections.abc import Iterator
from itertools import islice, takewhile
from pathlib import Path
from typing import NamedTuple

import numpy as np
import scipy
from jaxtyping import Float

from neurotape.errors import UserError

END_SITE = "EndSite"  # and its joint's name
_WORD = re.compile(r"[{}]|[^\s{}]+")
_CHANNEL = re.compile("[xyz](position|rotation)")
_MOTION = re.compile(
    r"\bMOTION\s+Frames\s*:\s*(\d+)\s+Frame\s*Time\s*:\s*(\S+)", re.IGNORECASE | re.ASCII
)


class Node(NamedTuple):
    name: str  # with _ for any space
    parent: int | None
    offset: list[float]
    channels: list[str]


class Recording(NamedTuple):
    nodes: list[Node]  # parents first
    paths: Float[np.ndarray, "frames nodes 3"]
    interval: float  # seconds


def _channels(words: Iterator[str]) -> Iterator[str]:
    for name in map(str.lower, islice(words, int(next(words, "")))):
        if not _CHANNEL.fullmatch(name):
            raise UserError(f"it has a channel {name!r}; export only positions and rotations")
        yield name


def _hierarchy(text: str) -> list[Node]:
    nodes, inside, words = list[Node](), list[int](), iter(_WORD.findall(text))
    for word in words:
        match word.upper():
            case "ROOT" | "JOINT" | "END" as kind:
                name = "_".join(takewhile("{".__ne__, words))
                parent = inside[-1] if inside else None
                if kind == "END" and parent is not None:
                    name = END_SITE + nodes[parent].name
                nodes.append(Node(name, parent, [], []))
                inside.append(len(nodes) - 1)
            case "OFFSET" if inside:
                nodes[inside[-1]].offset.extend(map(float, islice(words, 3)))
            case "CHANNELS" if inside:
                nodes[inside[-1]].channels.extend(_channels(words))
            case "}" if inside:
                inside.pop()
            case _ if nodes:
                raise UserError(f"its hierarchy has a stray {word!r}; export it again")
    if inside or not nodes or any(len(node.offset) != 3 for node in nodes):
        raise UserError("each joint needs its braces and one OFFSET; export it again")
    return nodes


def _place(node: Node, values: Float[np.ndarray, "frames channels"]) -> np.ndarray:
    """In its parent's frame. Most exporters write a translation in place of the offset. Some
    write the change from it, which shows in translations far shorter than the bone."""
    place = np.tile(node.offset, (len(values), 1))
    columns = [index for index, name in enumerate(node.channels) if name.endswith("position")]
    axes, moves = ["xyz".index(node.channels[index][0]) for index in columns], values[:, columns]
    changes = np.linalg.norm(moves, axis=1).max() < np.linalg.norm(place[0, axes]) / 2
    place[:, axes] = moves + changes * place[:, axes]
    return place


def _paths(
    nodes: list[Node], values: list[Float[np.ndarray, "frames _channels"]]
) -> Float[np.ndarray, "frames nodes 3"]:
    rotation, paths, turns = (
        scipy.spatial.transform.Rotation,
        list[np.ndarray](),
        list[np.ndarray](),
    )
    for node, own in zip(nodes, values, strict=True):
        origin, turn = (
            (0, np.eye(3)) if node.parent is None else (paths[node.parent], turns[node.parent])
        )
        paths.append(origin + (turn @ _place(node, own)[..., None])[..., 0])
        for name, angles in zip(node.channels, own.T, strict=True):
            if name.endswith("rotation"):
                turn = turn @ rotation.from_euler(name[0], angles[:, None], True).as_matrix()
        turns.append(turn)
    return np.stack(paths, axis=1)


def _interval(text: str) -> float:
    """Files round 1/30 to a few digits, and resampling would drift by the difference."""
    if not 0 < (seconds := float(text)) < math.inf:
        raise UserError(f"its Frame Time is {text}; give the seconds between frames")
    whole = 1 / max(round(1 / seconds), 1)
    return whole if math.isclose(whole, seconds, rel_tol=1e-4) else seconds


def read_bvh(path: Path) -> Recording:
    text = path.read_text("utf-8-sig", "replace")
    if not (motion := _MOTION.search(text)):
        raise UserError("it is not BVH: it needs joints, then MOTION, Frames and Frame Time")
    nodes = _hierarchy(text[: motion.start()])
    counts = [len(node.channels) for node in nodes]
    with warnings.catch_warnings(action="ignore"):  # that there are no rows
        values = np.loadtxt(text[motion.end() :].rstrip("\x1a\0").splitlines(), ndmin=2)
    if values.shape != (shape := (int(motion[1]), sum(counts))):
        raise UserError("it should have {} frames of {} numbers; export it again".format(*shape))
    if not np.isfinite(values).all():
        raise UserError("a number in it is not finite; cut those frames")
    bends = [node.parent is not None and "rot" in name for node in nodes for name in node.channels]
    first = values[:, bends].any(axis=1).argmax()  # after any frames of the rest pose
    by_node = np.split(values[first:], np.cumsum(counts)[:-1], axis=1)
    return Recording(nodes, _paths(nodes, by_node), _interval(motion[2]))
