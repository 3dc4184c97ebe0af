"""A clip's motion on a body: the clip's directions, the body's lengths, and inverse kinematics."""

import numpy as np
import scipy
from jaxtyping import Bool, Float

from neurotape.data.clip_files import RATE, Clip
from neurotape.data.landmarks import PARENTS, SIDES, other_side
from neurotape.errors import UserError
from neurotape.worlds.bodies.body import Body, Positions
from neurotape.worlds.bodies.features import as_faced

Points = dict[str, Float[np.ndarray, "frames 3"]]

_STIFFNESS = 0.02  # metres of error that a radian from the rest pose is worth
_DAMPING = 0.03
_FIRST_ROUNDS, _ROUNDS = 40, 6
_WORST_FIT = 0.15  # of a leg's length, as a landmark's mean error
_PLANTED = 0.25  # the share of a walk's frames in which a foot is taken to be flat on the floor
_ALOFT = 0.1  # of a leg's length above the clip's lowest, at which a foot is off the floor


def mirrored(clip: Clip) -> Clip:
    points = {other_side(name): path * [1, -1, 1] for name, path in clip.points.items()}
    return Clip(f"{clip.name}, mirrored", other_side(clip.label), points)


def _with_pelvis(points: Points) -> Points:
    return points | {"pelvis": (points["left_hip"] + points["right_hip"]) / 2}


def _length(vectors: Float[np.ndarray, "frames 3"]) -> Float[np.ndarray, "frames 1"]:
    return np.linalg.norm(vectors, axis=-1, keepdims=True)


def _leg(points: Points) -> float:
    parts = (points[name] - points[PARENTS[name]] for name in ("left_knee", "left_ankle"))
    return float(sum(_length(part).mean() for part in parts))


def _grounded(heights: Float[np.ndarray, " frames"], leg: float) -> Bool[np.ndarray, " frames"]:
    """One frame's glitch is not taken for the floor."""
    return heights <= scipy.ndimage.median_filter(heights, 3, mode="mirror").min() + _ALOFT * leg


def _heading(points: Points) -> Float[np.ndarray, " frames"]:
    across = points["left_hip"] - points["right_hip"]
    return np.arctan2(-across[:, 0], across[:, 1])


def course_of(clip: Clip) -> tuple[float, float]:
    """How far a clip turns, in radians, and how fast it sidesteps, in legs a second: leftwards."""
    heading, pelvis = np.unwrap(_heading(clip.points)), _with_pelvis(clip.points)["pelvis"]
    forward, left, _ = as_faced(np.diff(pelvis, axis=0)[:, None], heading[1:]).mean(axis=(0, 1))
    sideways = left * RATE * (abs(left) > abs(forward))  # a runner skids outwards in a turn
    smooth = scipy.ndimage.gaussian_filter1d(heading, 0.15 * RATE)  # the hips swing in each stride
    return smooth[-1] - smooth[0], sideways / _leg(clip.points)


def _from_origin(points: Points, straightened: bool) -> Points:
    """Setting out along +x. For a planar body, going on that way whatever turns the clip takes."""
    pelvis, heading = points["pelvis"], _heading(points)
    heading = heading if straightened else np.full_like(heading, heading[0])
    steps = as_faced(np.diff(pelvis, axis=0, prepend=pelvis[:1])[:, None], heading)[:, 0]
    path = np.cumsum(steps * [1, not straightened, 1], axis=0)
    return {
        name: path + as_faced((point - pelvis)[:, None], heading)[:, 0]
        for name, point in points.items()
    }


def _levelled(points: Points, toe: str, at_rest: Float[np.ndarray, "1 3"]) -> np.ndarray:
    """The foot's direction. Skeletons put the toe at various heights, so it is tipped until,
    while planted, it slopes as the body's does."""
    foot, ankle = points[toe] - points[PARENTS[toe]], points[PARENTS[toe]]
    foot, speed = foot / _length(foot), _length(np.gradient(ankle, axis=0))[:, 0]
    slow, low = speed <= np.quantile(speed, _PLANTED), _grounded(ankle[:, 2], _leg(points))
    # A foot is also slow at the top of a jump.
    planted = np.median(foot[slow if low[slow].mean() > 0.5 else low, 2])
    angle = np.arcsin(at_rest[0, 2] / _length(at_rest)[0, 0]) - np.arcsin(planted)
    shin = points[PARENTS[PARENTS[toe]]] - ankle
    upward = shin - foot * np.sum(shin * foot, axis=1, keepdims=True)
    return np.cos(angle) * foot + np.sin(angle) * upward / _length(upward)


def _targets(clip: Clip, body: Body) -> Float[np.ndarray, "frames landmarks 3"]:
    standing = _with_pelvis(
        dict(zip(body.landmarks, body.standing.points.swapaxes(0, 1), strict=True))
    )
    seen = _with_pelvis(clip.points)
    for name in body.landmarks:
        if not _length(seen[name] - seen[PARENTS[name]]).min() > 0:
            raise UserError(f"{clip.name}: {name} lies on {PARENTS[name]}; correct it by --joints")
    seen = _from_origin(seen, body.planar)
    placed = {"pelvis": seen["pelvis"] * _leg(standing) / _leg(seen) + standing["pelvis"]}
    for name in body.landmarks:
        parent = PARENTS[name]
        bone, direction = standing[name] - standing[parent], seen[name] - seen[parent]
        if name in [f"{side}_toe" for side in SIDES]:
            direction = _levelled(seen, name, bone)
        placed[name] = placed[parent] + direction / _length(direction) * _length(bone)
    return np.stack([placed[name] for name in body.landmarks], axis=1)


def _improve(body: Body, positions: Positions, wanted: Float[np.ndarray, "landmarks 3"]) -> None:
    """One step of damped least squares, within the joints' limits."""
    mujoco, model, data = body.mujoco, body.model, body.data
    body.place(positions)
    mujoco.mj_comPos(model, data)
    slopes = np.zeros((len(body.sites), 3, model.nv))
    for site, jacobian in zip(body.sites, slopes, strict=True):
        mujoco.mj_jacSite(model, data, jacobian, None, site)
    slopes, errors = slopes.reshape(-1, model.nv), (wanted - data.site_xpos[body.sites]).ravel()
    curvature, pull = slopes.T @ slopes + _DAMPING**2 * np.eye(model.nv), slopes.T @ errors
    curvature[body.rates, body.rates] += _STIFFNESS**2
    pull[body.rates] += _STIFFNESS**2 * (body.rest - positions)[body.angles]
    limited = model.jnt_limited[body.joints, None].astype(bool)
    low, high = np.where(limited, model.jnt_range[body.joints], [-np.inf, np.inf]).T
    angles, pushed = positions[body.angles], pull[body.rates]
    stuck = body.rates[((angles <= low) & (pushed < 0)) | ((angles >= high) & (pushed > 0))]
    curvature[stuck, stuck] += 1e6
    step = np.linalg.solve(curvature, pull)
    mujoco.mj_integratePos(model, positions, step, min(1, 0.5 / (np.abs(step).max() + 1e-9)))
    positions[body.angles] = np.clip(positions[body.angles], low, high)


def retarget(clip: Clip, body: Body) -> Float[np.ndarray, "frames positions"]:
    """Scaled by the length of the leg, so the clip's units do not matter, and set on the floor."""
    targets, positions, found = _targets(clip, body), body.rest.copy(), list[Positions]()
    for wanted in targets:
        for _ in range(_ROUNDS if found else _FIRST_ROUNDS):
            _improve(body, positions, wanted)
        found.append(positions.copy())
    misses = (body.poses(np.array(found)).points - targets) * [1, not body.planar, 1]
    errors = np.linalg.norm(misses, axis=-1).mean(axis=0)
    if not errors.max() < _WORST_FIT * body.standing.pelvis[0, 2]:
        raise UserError(
            f"{clip.name}: the body cannot follow it, and its {body.landmarks[errors.argmax()]} "
            f"misses by {errors.max():.2f} m; check the landmarks, the joints' ranges and --joints"
        )
    heights = np.array([body.clearance(pose) for pose in found])
    grounded = _grounded(heights, body.standing.pelvis[0, 2])
    floor = np.quantile(heights if grounded.mean() > 0.5 else heights[grounded], _PLANTED)
    return np.array([body.shifted(pose, np.array([0, 0, -floor])) for pose in found])
