"""A BVH file's joints and their paths.

pybvh takes three rotations a joint, and one word a name. Blender also writes translations for
joints, some rigs hang the hips from a still root, and 3ds Max puts spaces in names.
"""

import re
import tempfile
import warnings
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float

from neurotape.errors import UserError, import_extra

_NAME = re.compile(r"^(\s*(?:ROOT|JOINT)[ \t]+)(.*\S)", re.MULTILINE)
_CHANNELS = re.compile(r"^\s*CHANNELS\s+\d+(.*)", re.MULTILINE)
_KNOWN = re.compile("[xyz](position|rotation)")
_MOTION = re.compile(r"^\s*Frames:\s*(\d+)\s+Frame Time:\s*(\S+)", re.MULTILINE)


class Recording(NamedTuple):
    nodes: list[Any]  # pybvh's joints and end sites, parents first
    paths: Float[np.ndarray, "frames nodes 3"]
    interval: float  # seconds


def _hierarchy(pybvh: Any, head: str, orders: list[list[str]], interval: str) -> Any:
    """With one still frame, and the channels that pybvh takes."""
    lines = [["Xposition", "Yposition", "Zposition", *orders[0]], *orders[1:]]
    each = iter(f"CHANNELS {len(own)} {' '.join(own)}" for own in lines)
    head = _CHANNELS.sub(lambda _: next(each), head)
    head = _NAME.sub(lambda found: found[1] + "_".join(found[2].split()), head)
    text = f"{head}\nFrames: 1\nFrame Time: {interval}\n{'0 ' * sum(map(len, lines))}"
    with tempfile.TemporaryDirectory() as folder:
        (plain := Path(folder, "plain.bvh")).write_text(text, errors="replace")  # as pybvh reads
        try:
            return pybvh.read_bvh_file(plain, world_up="+y")
        except ValueError as error:
            raise UserError(str(error).replace(f" in file {plain}", "")) from None


def _translated(bvh: Any, places: dict[int, np.ndarray]) -> Float[np.ndarray, "frames nodes 3"]:
    """A joint's translation takes the place of its offset, and carries all that hangs from it."""
    joints = [node for node in bvh.nodes if not node.is_end_site()]
    turns, shifts, local = dict[int, Any](), dict[int, Any](), bvh.to_rotmat()[1]
    for index, joint in enumerate(joints):
        above = turns.get(id(joint.parent), np.eye(3))
        turns[id(joint)] = above @ local[:, index]
        moved = places[index] - joint.offset if index in places else np.zeros((len(local), 3))
        shifts[id(joint)] = shifts.get(id(joint.parent), 0) + (above @ moved[..., None])[..., 0]
    each = [shifts[id(node.parent if node.is_end_site() else node)] for node in bvh.nodes]
    return bvh.node_positions() + np.stack(each, axis=1)


def read_bvh(path: Path) -> Recording:
    pybvh, text = import_extra("pybvh", "mujoco"), path.read_text("utf-8-sig", "replace")
    motion = _MOTION.search(text)
    head = text[: motion.start()] if motion else ""
    if not (motion and (channels := [own.lower().split() for own in _CHANNELS.findall(head)])):
        raise UserError("it is not BVH: it needs joints, then Frames and Frame Time")
    for name in (name for own in channels for name in own if not _KNOWN.fullmatch(name)):
        raise UserError(f"it has a channel {name!r}; export only positions and rotations")
    with warnings.catch_warnings(action="ignore"):  # that there are no rows
        values = np.loadtxt(text[motion.end() :].splitlines(), ndmin=2)
    if values.shape != (shape := (int(motion[1]), sum(map(len, channels)))):
        raise UserError("it should have {} frames of {} numbers; export it again".format(*shape))
    columns, still = iter(values.T), np.zeros(len(values))
    joints = [{name: next(columns) for name in own} for own in channels]
    spare = ["zrotation", "xrotation", "yrotation"]
    orders = [[n for n in dict.fromkeys([*own, *spare]) if n in spare] for own in channels]
    angles = [[own.get(n, still) for n in order] for own, order in zip(joints, orders, strict=True)]
    places = [np.column_stack([own.get(f"{x}position", still) for x in "xyz"]) for own in joints]
    bare = _hierarchy(pybvh, head, orders, motion[2])
    bvh = pybvh.Bvh(
        nodes=bare.nodes,
        root_pos=places[0],
        joint_angles=np.radians(np.moveaxis(np.array(angles), -1, 0)),
        frame_time=bare.frame_time,
        world_up="+y",
    )
    moving = {index: own for index, own in enumerate(places) if index and own.any()}
    first = bvh.joint_angles[:, 1:].any(axis=(1, 2)).argmax()  # after any frames of the rest pose
    return Recording(bvh.nodes, _translated(bvh, moving)[first:], bvh.frame_time)
