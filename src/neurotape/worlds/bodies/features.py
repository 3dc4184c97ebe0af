"""What the discriminator sees of a motion. Clips and simulations both come through here."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy
from jaxtyping import Float, Int

from neurotape.data.clip_files import RATE

Features = Float[np.ndarray, "count features"]

# The columns. Vectors are forward, left and up, as the body faces; units are m, s and radians.
HEIGHT, SPEED, SIDEWAYS, RISE, YAW_RATE, TURNING, LEAN, TILT, LEAN_RATE, TILT_RATE = range(10)
_OF_TRUNK = 10  # then the vector from the pelvis to each landmark, then those vectors' velocities
_HIPS = 2
_TURNING_SECONDS = 0.5
_PUBLISHED = ("ankle", "toe", "hand", "head")


class Poses(NamedTuple):
    points: Float[np.ndarray, "count landmarks 3"]
    rotation: Float[np.ndarray, "count 3 3"]  # of the trunk, from how it stands at rest

    @property
    def pelvis(self) -> Float[np.ndarray, "count 3"]:
        return (self.points[:, 0] + self.points[:, 1]) / 2

    @property
    def heading(self) -> Float[np.ndarray, " count"]:
        """From the trunk's sideways axis, which leaning forward leaves alone."""
        return np.arctan2(-self.rotation[:, 0, 1], self.rotation[:, 1, 1])

    def at(self, chosen: slice | Int[np.ndarray, " chosen"]) -> "Poses":
        return Poses(self.points[chosen], self.rotation[chosen])


def feature_count(landmarks: Sequence[str]) -> int:
    return _OF_TRUNK + 6 * (len(landmarks) - _HIPS)


def column_of(landmark: str, landmarks: Sequence[str]) -> int:
    """The first of the three for the vector to it."""
    return _OF_TRUNK + 3 * (landmarks.index(landmark) - _HIPS)


def published_columns(landmarks: Sequence[str]) -> list[int]:
    """Merel et al.'s: the trunk's velocities and uprightness, and vectors to the extremities."""
    ends = [column_of(name, landmarks) for name in landmarks if name.endswith(_PUBLISHED)]
    trunk = [column for column in range(_OF_TRUNK) if column not in (HEIGHT, TURNING)]
    return trunk + [first + axis for first in ends for axis in range(3)]


def as_faced(
    vectors: Float[np.ndarray, "count each 3"], heading: Float[np.ndarray, " count"]
) -> Float[np.ndarray, "count each 3"]:
    x, y, z = np.moveaxis(vectors, -1, 0)
    cos, sin = np.cos(heading)[:, None], np.sin(heading)[:, None]
    return np.stack([cos * x + sin * y, cos * y - sin * x, z], axis=-1)


def _shape(poses: Poses) -> Float[np.ndarray, "count each 3"]:
    """The trunk's up axis, then the vectors to the landmarks."""
    reaches = poses.points[:, _HIPS:] - poses.pelvis[:, None]
    return as_faced(np.hstack([poses.rotation[:, None, :, 2], reaches]), poses.heading)


def features_of(before: Poses, after: Poses, turning: Float[np.ndarray, " count"]) -> Features:
    """Of a step between poses, given the `TURNING` column of the step before.

    That is the yaw rate, smoothed: the hips swing faster in each stride than a path curves.
    """
    shape, count = _shape(after), len(turning)
    change = (shape - _shape(before)) * RATE
    velocity = as_faced((after.pelvis - before.pelvis)[:, None], after.heading)[:, 0] * RATE
    yaw_rate = ((after.heading - before.heading + np.pi) % (2 * np.pi) - np.pi) * RATE
    turning = turning + (yaw_rate - turning) / (_TURNING_SECONDS * RATE)
    trunk = (after.pelvis[:, 2], velocity, yaw_rate, turning, shape[:, 0, :2], change[:, 0, :2])
    limbs = (shape[:, 1:].reshape(count, -1), change[:, 1:].reshape(count, -1))
    return np.column_stack(trunk + limbs)


def curving(poses: Poses) -> Float[np.ndarray, " steps"]:
    """A recording's rate of turning, without the swing of each stride and without lag."""
    rates = np.diff(np.unwrap(poses.heading)) * RATE
    return scipy.ndimage.gaussian_filter1d(rates, 0.3 * RATE, mode="reflect")


def features_along(poses: Poses) -> Features:
    """Of each step between a recording's successive poses."""
    turning, rows = curving(poses)[:1], []
    for time in range(1, len(poses.points)):
        rows.append(
            features_of(poses.at(np.array([time - 1])), poses.at(np.array([time])), turning)
        )
        turning = rows[-1][:, TURNING]
    return np.vstack(rows)
