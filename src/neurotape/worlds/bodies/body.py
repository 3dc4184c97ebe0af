"""A compiled body: its landmarks, its rest pose, and how actions become controls."""

import math
import re

import numpy as np
from jaxtyping import Float

from neurotape.data.clip_files import RATE
from neurotape.errors import UserError, import_extra
from neurotape.worlds.bodies.anatomy import SITE, Anatomy
from neurotape.worlds.bodies.features import Poses, feature_count

Positions = Float[np.ndarray, " positions"]  # MuJoCo's qpos

_ASKEW = 1e-3  # radians by which an axis may miss its direction
_OUTSIDE = re.compile(r"\bfile\w*\s*=|<\s*(extension|plugin|include)\b")


class Body:
    def __init__(self, anatomy: Anatomy) -> None:
        self.mujoco = mujoco = import_extra("mujoco", "mujoco")
        if _OUTSIDE.search(anatomy.xml):
            raise UserError("a body cannot use plugins, or files other than meshes and textures")
        try:
            self.model = model = mujoco.MjModel.from_xml_string(anatomy.xml)
            self.sites = [model.site(SITE + landmark).id for landmark in anatomy.landmarks]
        except (ValueError, KeyError) as error:
            raise UserError(f"the body's description is damaged ({error}); restore it") from None
        self.landmarks, self.data = anatomy.landmarks, mujoco.MjData(model)
        self.trunk = model.body_rootid[model.site_bodyid[self.sites[0]]]
        self.substeps = math.ceil(1 / RATE / model.opt.timestep - 0.01)
        model.opt.timestep = 1 / RATE / self.substeps
        self.place(model.qpos0)
        self._find_joints()
        self._find_floor()
        self.rest = self.shifted(model.qpos0, np.array([0, 0, -self.clearance(model.qpos0)]))
        self._unturn = self.data.xmat[self.trunk].reshape(3, 3).T.copy()
        self.standing = self.poses(self.rest[None])
        left, right = self.standing.points[0, :2]
        if left[1] < right[1] - 1e-6 or abs(left[0] - right[0]) > 0.01:
            raise UserError("the body must face +x, with its left towards +y; turn it in its MJCF")
        self._scale_controls()

    def _find_joints(self) -> None:
        model, kinds = self.model, self.mujoco.mjtJoint
        of_body = model.body_rootid[model.jnt_bodyid] == self.trunk
        self._roots = np.flatnonzero(model.jnt_bodyid == self.trunk)
        self.planar = kinds.mjJNT_FREE not in model.jnt_type[self._roots]
        if self.planar:
            axes, types = np.abs(self.data.xaxis[self._roots]), model.jnt_type[self._roots]
            slides, hinges = axes[types == kinds.mjJNT_SLIDE], axes[types != kinds.mjJNT_SLIDE]
            if len(slides) != 2 or slides[:, 1].max() > _ASKEW or hinges[:, 1].sum() < 1 - _ASKEW:
                raise UserError(
                    "the body's root needs a free joint, or two slides and a hinge that keep it "
                    "in the plane of x and z"
                )
        self.joints = np.flatnonzero(of_body & (model.jnt_bodyid != self.trunk))
        if np.any(model.jnt_type[self.joints] == kinds.mjJNT_BALL):
            raise UserError("ball joints are not supported; use three hinges for each")
        self.angles, self.rates = model.jnt_qposadr[self.joints], model.jnt_dofadr[self.joints]
        self.geoms = np.flatnonzero(model.body_rootid[model.geom_bodyid] == self.trunk)

    def _find_floor(self) -> None:
        """A plane is solid below its own z axis, so one that faces another way is a wall."""
        model, data = self.model, self.data
        level = (np.abs(data.geom_xpos[:, 2]) < 1e-6) & (data.geom_xmat[:, 8] > 1 - _ASKEW**2)
        floors = np.flatnonzero(level & (model.geom_type == self.mujoco.mjtGeom.mjGEOM_PLANE))
        if not len(floors):
            raise UserError('the model needs a floor at z = 0; add <geom type="plane" .../>')
        types, affinities = model.geom_contype, model.geom_conaffinity
        touch = ((types & affinities[floors, None]) | (affinities & types[floors, None])).any(0)
        touch[model.pair_geom1[np.isin(model.pair_geom2, floors)]] = True
        touch[model.pair_geom2[np.isin(model.pair_geom1, floors)]] = True
        self._floor, self._solid = floors[0], self.geoms[touch[self.geoms]]
        if not len(self._solid):
            raise UserError("no part of the body collides with the floor; check its contype")

    def _scale_controls(self) -> None:
        model = self.model
        if not model.nu or not model.actuator_ctrllimited.all():
            raise UserError("the body needs actuators, each with a ctrlrange; add them")
        low, high = model.actuator_ctrlrange.T
        self.mujoco.mj_fwdPosition(model, self.data)
        servos = model.actuator_biasprm[:, 1] < 0
        self._neutral = np.clip(np.where(servos, self.data.actuator_length, 0), low, high)
        self._reach = (high - low) / 2

    @property
    def senses(self) -> int:
        """Numbers that a policy is given."""
        return feature_count(self.landmarks) + 2 * len(self.joints)

    def controls(
        self, actions: Float[np.ndarray, "count actuators"]
    ) -> Float[np.ndarray, "count actuators"]:
        """0 holds the rest pose, and 1 is half an actuator's range. MuJoCo clips them."""
        return self._neutral + self._reach * actions

    def shifted(self, positions: Positions, offset: Float[np.ndarray, " 3"]) -> Positions:
        """By an offset in the world. A slide's own axis is in its body's frame."""
        model, moved = self.model, positions.copy()
        if not self.planar:
            moved[model.jnt_qposadr[self._roots[0]] :][:3] += offset
            return moved
        slides = self._roots[model.jnt_type[self._roots] == self.mujoco.mjtJoint.mjJNT_SLIDE]
        self.place(positions)
        axes = self.data.xaxis[slides]
        moved[model.jnt_qposadr[slides]] += np.linalg.solve(axes @ axes.T, axes @ offset)
        return moved

    def place(self, positions: Positions) -> None:
        """Set `data` to this pose."""
        self.data.qpos[:] = positions
        self.mujoco.mj_kinematics(self.model, self.data)

    def clearance(self, positions: Positions) -> float:
        """The height of its lowest point that can touch the floor."""
        self.place(positions)
        return min(
            self.mujoco.mj_geomDistance(self.model, self.data, self._floor, geom, 100.0, None)
            for geom in self._solid
        )

    def poses_from(
        self, sites: Float[np.ndarray, "count sites 3"], frames: Float[np.ndarray, "count bodies 9"]
    ) -> Poses:
        return Poses(sites[:, self.sites], frames[:, self.trunk].reshape(-1, 3, 3) @ self._unturn)

    def poses(self, positions: Float[np.ndarray, "count positions"]) -> Poses:
        sites, frames = [], []
        for pose in positions:
            self.place(pose)
            sites.append(self.data.site_xpos.copy())
            frames.append(self.data.xmat.copy())
        return self.poses_from(np.array(sites), np.array(frames))

    def velocities(
        self, positions: Float[np.ndarray, "frames positions"]
    ) -> Float[np.ndarray, "frames velocities"]:
        """By central differences."""
        found, last = np.zeros((len(positions), self.model.nv)), len(positions) - 1
        for time, velocity in enumerate(found):
            before, after = max(time - 1, 0), min(time + 1, last)
            seconds = (after - before) / RATE
            self.mujoco.mj_differentiatePos(
                self.model, velocity, seconds, *positions[[before, after]]
            )
        return found
