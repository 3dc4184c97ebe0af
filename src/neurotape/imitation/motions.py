"""Clips as a body performs them: what the discriminator is shown, and where episodes start."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy
from jaxtyping import Float

from neurotape.data.clip_files import RATE, Clip
from neurotape.data.landmarks import SIDES, other_side
from neurotape.errors import UserError
from neurotape.imitation.labels import LEAST_TURN, side_in
from neurotape.imitation.retargeting import mirrored, retarget
from neurotape.worlds.bodies.body import Body, Positions
from neurotape.worlds.bodies.features import (
    SIDEWAYS,
    YAW_RATE,
    Features,
    Poses,
    as_faced,
    curving,
    features_along,
)
from neurotape.worlds.bodies.physics import Starts

_OF_PEAK = 0.4  # the share of its fastest turning from which a frame is part of the turn
_STEADY_TURN, _DRIFT = np.radians(6), 0.3  # a second: more than a walker strays, in radians and m


class Motion(NamedTuple):
    """A stretch of a clip, less its first frame: features are of the step that led to a frame."""

    name: str
    label: str
    positions: Float[np.ndarray, "frames positions"]
    features: Features


def _turns(label: str, poses: Poses) -> list[slice]:
    """The stretches in which a clip turns the way that its label says, or else all of it."""
    rates = curving(poses) * side_in(label)
    if not rates.sum() / RATE > LEAST_TURN:
        return [slice(None)]
    stretches = scipy.ndimage.find_objects(scipy.ndimage.label(rates >= _OF_PEAK * rates.max())[0])
    return [slice(steps.start, steps.stop + 1) for (steps,) in stretches]


def _performed(clip: Clip, body: Body, trim: bool) -> list[Motion]:
    positions = retarget(clip, body)
    poses = body.poses(positions)
    _refuse_treadmill(clip.name, poses, body)
    return [
        Motion(clip.name, clip.label, positions[frames][1:], features_along(poses.at(frames)))
        for frames in _turns(clip.label if trim else "", poses)
        if len(positions[frames]) > 2
    ]


def _refuse_treadmill(name: str, poses: Poses, body: Body) -> None:
    ankles = poses.points[:, [body.landmarks.index(f"{side}_ankle") for side in SIDES]]
    moves = np.hstack([np.diff(ankles, axis=0), np.diff(poses.pelvis, axis=0)[:, None]])
    speeds = as_faced(moves, poses.heading[1:])[..., 0] * RATE
    lower = speeds[np.arange(len(speeds)), ankles[1:, :, 2].argmin(axis=1)]
    if lower.mean() < -_DRIFT and abs(speeds[:, 2].mean()) < _DRIFT:
        raise UserError(f"{name} strides on the spot; export it with its travel, not in place")


def _one_sided(features: Features) -> bool:
    turning, sideways = np.abs(features[:, [YAW_RATE, SIDEWAYS]].mean(axis=0))
    return turning > _STEADY_TURN or sideways > _DRIFT


def perform(clips: Sequence[Clip], body: Body, *, mirror: bool, trim: bool) -> list[Motion]:
    motions = [motion for clip in clips for motion in _performed(clip, body, trim)]
    # Under the same label, such as "clockwise", a mirror image would cancel the turn.
    spared = {
        label
        for label, features in features_by_label(motions).items()
        if other_side(label) == label and _one_sided(features)
    }
    images = [mirrored(clip) for clip in clips if mirror and clip.label not in spared]
    return motions + [motion for clip in images for motion in _performed(clip, body, trim)]


def features_by_label(motions: Sequence[Motion]) -> dict[str, Features]:
    return {
        label: np.vstack([motion.features for motion in motions if motion.label == label])
        for label in dict.fromkeys(motion.label for motion in motions)
    }


def starts_of(motions: Sequence[Motion], body: Body) -> Starts:
    """Each frame, lifted out of the floor if need be."""

    def lifted(positions: Positions) -> Positions:
        return body.shifted(positions, np.array([0, 0, max(-body.clearance(positions), 0)]))

    return Starts(
        np.array([lifted(frame) for motion in motions for frame in motion.positions]),
        np.vstack([body.velocities(motion.positions) for motion in motions]),
        np.vstack([motion.features for motion in motions]),
    )
