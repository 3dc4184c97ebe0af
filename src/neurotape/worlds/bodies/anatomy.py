"""A mapping file and its MJCF, turned into a description that needs no other file."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import msgspec
import numpy as np
import scipy

from neurotape.data.landmarks import PARENTS, REQUIRED, other_side
from neurotape.errors import UserError, import_extra, unknown
from neurotape.options import read_toml

BODIES = {
    "planar-biped": "Six joints, in a plane: it cannot turn, or fall sideways.",
    "biped": "Twelve joints, in three dimensions, with a person's proportions.",
}
SITE = "landmark:"  # the prefix of the sites that are added to a model
_FULL_TORQUE_AT = 0.5  # radians from a servo's target
_DAMPING_SECONDS = 0.05


class Mapping(msgspec.Struct, forbid_unknown_fields=True):
    model: str
    landmarks: dict[str, str]
    motors: Literal["servos", "torques"] = "servos"


@dataclass(frozen=True)
class Anatomy:
    xml: str
    landmarks: tuple[str, ...]  # the hips first, and each after the one that it hangs from


def read_anatomy(body: str) -> Anatomy:
    """Of a built-in body, or of a user's mapping file."""
    path = Path(__file__).with_name(f"{body}.toml") if body in BODIES else Path(body)
    if path.suffix.lower() == ".xml":
        raise UserError(f"give the mapping file of {body}; docs/motion-capture.md has the format")
    if path.suffix.lower() != ".toml":
        raise unknown("body", body, [*BODIES, "MAPPING.toml"])
    mujoco = import_extra("mujoco", "mujoco")
    try:
        mapping = msgspec.convert(read_toml(path), Mapping)
        landmarks = _in_order(mapping.landmarks)
        spec = mujoco.MjSpec.from_file(str(path.parent / mapping.model))
        _keep_as_written(mujoco, spec)
        model = spec.compile()
        bodies = {body.id: body for body in spec.bodies}  # an edit forgets the numbers
        for landmark in landmarks:
            owner, place = _locate(mujoco, spec, model, landmark, mapping.landmarks[landmark])
            site = bodies[owner].add_site(name=SITE + landmark, pos=place)
            site.fromto[0] = np.nan  # a default class's would take the place of pos
        if mapping.motors == "servos":
            _make_servos(mujoco, spec, model)
        _embed_assets(spec, model)
        spec.compile()
        return Anatomy(spec.to_xml(), landmarks)
    except ValueError as error:
        raise UserError(f"{path.name}: {' '.join(str(error).split())}") from None


def _keep_as_written(mujoco: Any, spec: Any) -> None:
    """Without the shortcuts that move or merge the frames in which landmarks are given, or that
    keep a state which no checkpoint holds."""
    spec.compiler.alignfree = spec.compiler.fusestatic = False
    for joint in spec.joints:
        joint.align = False
    spec.option.enableflags &= ~int(mujoco.mjtEnableBit.mjENBL_SLEEP)


def _in_order(named: dict[str, str]) -> tuple[str, ...]:
    for landmark in named.keys() - PARENTS.keys():
        raise unknown("landmark", landmark, PARENTS)
    needed = {*REQUIRED, *map(other_side, named), *(PARENTS[landmark] for landmark in named)}
    if missing := [name for name in PARENTS if name in needed and name not in named]:
        raise UserError(f"add {', '.join(missing)} to [landmarks]")
    return tuple(landmark for landmark in PARENTS if landmark in named)


def _locate(mujoco: Any, spec: Any, model: Any, landmark: str, name: str) -> tuple[int, np.ndarray]:
    """The number of the body that holds the named part, and where in that body it lies."""
    for kind, field in (("SITE", "site"), ("JOINT", "jnt"), ("GEOM", "geom"), ("BODY", "")):
        index = mujoco.mj_name2id(model, getattr(mujoco.mjtObj, f"mjOBJ_{kind}"), name)
        if index >= 0:
            owner = getattr(model, f"{field}_bodyid")[index] if field else index
            return owner, getattr(model, f"{field}_pos")[index] if field else np.zeros(3)
    parts = (*spec.sites, *spec.joints, *spec.geoms, *spec.bodies)
    names = dict.fromkeys(part.name for part in parts if part.name and SITE not in part.name)
    raise unknown(f"site, joint, geom or body for {landmark}:", name, names)


def _make_servos(mujoco: Any, spec: Any, model: Any) -> None:
    """A hinge's motor becomes a PD servo of the same strength, whose control is an angle."""
    spec.option.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST  # stable under damping
    for index, motor in enumerate(spec.actuators):
        joint = model.actuator_trnid[index, 0]
        if (
            motor.trntype not in (mujoco.mjtTrn.mjTRN_JOINT, mujoco.mjtTrn.mjTRN_JOINTINPARENT)
            or motor.gaintype != mujoco.mjtGain.mjGAIN_FIXED
            or motor.biastype != mujoco.mjtBias.mjBIAS_NONE
            or motor.dyntype != mujoco.mjtDyn.mjDYN_NONE
            or model.jnt_type[joint] != mujoco.mjtJoint.mjJNT_HINGE
            or not (model.actuator_ctrllimited[index] or model.actuator_forcelimited[index])
        ):
            continue
        forces = model.actuator_forcerange[index]
        if model.actuator_ctrllimited[index]:
            driven = motor.gainprm[0] * model.actuator_ctrlrange[index]
            forces = driven.clip(*forces) if model.actuator_forcelimited[index] else driven
        else:
            motor.ctrllimited = mujoco.mjtLimited.mjLIMITED_TRUE
        torques = np.sort(motor.gear[0] * forces)  # a motor may be stronger one way
        stiffness = np.abs(torques).max() / _FULL_TORQUE_AT
        motor.set_to_position(kp=stiffness, kv=stiffness * _DAMPING_SECONDS)
        motor.gear[0], motor.forcerange = 1, torques
        motor.forcelimited = mujoco.mjtLimited.mjLIMITED_TRUE
        round_about = model.qpos0[model.jnt_qposadr[joint]] + np.array([-np.pi, np.pi])
        motor.ctrlrange = model.jnt_range[joint] if model.jnt_limited[joint] else round_about


def _embed_assets(spec: Any, model: Any) -> None:
    """Meshes become lists of vertices, whose hull is what collides. Textures are dropped."""
    for material in spec.materials:
        material.textures = [""] * len(material.textures)
    for asset in (*spec.skins, *spec.textures):
        spec.delete(asset)
    for index, mesh in enumerate(spec.meshes):
        first, count = model.mesh_vertadr[index], model.mesh_vertnum[index]
        turn = scipy.spatial.transform.Rotation.from_quat(model.mesh_quat[index], scalar_first=True)
        vertices = turn.apply(model.mesh_vert[first : first + count]) + model.mesh_pos[index]
        first, count = model.mesh_faceadr[index], model.mesh_facenum[index]
        mesh.uservert, mesh.userface = vertices.ravel(), model.mesh_face[first:][:count].ravel()
        mesh.file, mesh.content_type = "", ""
        mesh.scale, mesh.refpos, mesh.refquat = (1, 1, 1), (0, 0, 0), (1, 0, 0, 0)
