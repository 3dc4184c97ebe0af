"""A made-up walk as a BVH file, in any convention."""

from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

THIGH, SHIN, STEPS_PER_S, SPEED = 0.42, 0.40, 2.0, 1.2
NAMES = {
    "mixamo": "mixamorig:{Side}UpLeg mixamorig:{Side}Leg mixamorig:{Side}Foot {Side}Arm "
    "{Side}ForeArm {Side}Hand",
    "cmu": "{s}femur {s}tibia {s}foot {s}humerus {s}radius {s}hand",
    "blender": "thigh.{S} shin.{S} foot.{S} upper_arm.{S} forearm.{S} hand.{S}",
    "smpl": "{S}_Hip {S}_Knee {S}_Ankle {S}_Shoulder {S}_Elbow {S}_Wrist",
    "odd": "a{s} b{s} c{s} d{s} e{s} f{s}",
}
_AXES = {
    "z": np.eye(3),
    "y": np.eye(3)[[1, 2, 0]],
    "-x": np.array([[0, 0, -1], [0, 1, 0], [1, 0, 0]]),
}


def write_walk(path, *, turn=0.0, rate=30, unit=100, up="y", names="cmu", seconds=3, bow=False):
    """`turn` is in degrees a second, to the left; `bow` puts a calibration pose first."""
    axes, times = _AXES[up], np.arange(int(seconds * rate) + 1) / rate
    phase, heading = np.pi * STEPS_PER_S * times, np.radians(turn) * times

    def offset(*metres):
        return "OFFSET {} {} {}".format(*(axes @ metres * unit))

    def chain(joints, offsets):
        if not joints:
            return f"End Site\n{{\n{offset(*offsets[0])}\n}}"
        channels = "CHANNELS 3 Zrotation Xrotation Yrotation"
        inner = chain(joints[1:], offsets[1:])
        return f"JOINT {joints[0]}\n{{\n{offset(*offsets[0])}\n{channels}\n{inner}\n}}"

    def turned(axis, angles):
        vectors = np.outer(angles, axes[:, axis])
        return Rotation.from_rotvec(vectors).as_euler("ZXY", True, suppress_warnings=True)

    path_of = np.exp(1j * heading) * SPEED / rate
    place = np.cumsum((path_of + np.roll(path_of, 1)) * (times > 0)) / 2
    root = np.column_stack([place.real, place.imag, 0.85 + 0.01 * np.cos(2 * phase)])
    columns, parts = [root @ axes.T * unit, turned(2, heading)], []
    for side, sign in (("Left", 1), ("Right", -1)):
        joints = NAMES[names].format(Side=side, S=side[0], s=side[0].lower()).split()
        leg = [(0, 0.114 * sign, 0), (0, 0, -THIGH), (0, 0, -SHIN), (0.12, 0, -0.03)]
        arm = [(0, 0.18 * sign, 0.42), (0, 0, -0.28), (0, 0, -0.26), (0, 0, -0.05)]
        parts += [chain(joints[:3], leg), chain(joints[3:], arm)]
        hip, knee = -0.35 * sign * np.sin(phase) - 0.2, 0.45 + 0.35 * sign * np.cos(phase)
        angles = (hip, knee, -hip - knee, 0.3 * sign * np.sin(phase), 0 * hip - 0.5, 0 * hip)
        columns += [turned(1, own) for own in angles]
    parts.append(chain(["Head"], [(-0.05, 0, 0.55), (0, 0, 0.1)]))
    rows = np.hstack([*columns, turned(1, 0 * times)])
    rows = np.vstack([np.zeros_like(rows[0]), rows]) if bow else rows
    channels = "CHANNELS 6 Xposition Yposition Zposition Zrotation Xrotation Yrotation"
    lines = ["HIERARCHY", "ROOT Hips", "{", offset(0, 0, 0), channels, *parts, "}", "MOTION"]
    lines += [f"Frames: {len(rows)}", f"Frame Time: {1 / rate:.7f}"]
    Path(path).write_text("\n".join(lines + [" ".join(f"{n:.5f}" for n in row) for row in rows]))
    return Path(path)


def write_clips(folder="clips"):
    """A straight walk and a left turn, whose mirror image is a right one."""
    Path(folder).mkdir()
    write_walk(f"{folder}/ahead.bvh")
    write_walk(f"{folder}/round.bvh", turn=30)
    Path(folder, "labels.csv").write_text("file,label\nahead.bvh,straight\nround.bvh,left\n")
    return Path(folder)
