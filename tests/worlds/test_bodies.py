import shutil
from dataclasses import replace
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation
from support import ROOT

from neurotape import UserError
from neurotape.worlds.bodies import features, physics
from neurotape.worlds.bodies.anatomy import read_anatomy
from neurotape.worlds.bodies.body import Body
from neurotape.worlds.bodies.features import Poses, features_along, features_of
from neurotape.worlds.bodies.physics import BatchedPhysics, Starts

BUILT_IN = ROOT / "src" / "neurotape" / "worlds" / "bodies"


def own_body(xml=("", ""), mapping=("", "")):
    Path("biped.xml").write_text((BUILT_IN / "biped.xml").read_text().replace(*xml))
    Path("mine.toml").write_text((BUILT_IN / "biped.toml").read_text().replace(*mapping))
    return "mine.toml"


def about_z(angle):
    return Rotation.from_rotvec([0, 0, angle]).as_matrix()


def test_features_worked_by_hand():
    """Facing +y, it moves 0.1 m that way, and its one foot 0.2 m."""
    before = Poses(np.array([[[-0.1, 0, 1], [0.1, 0, 1], [-0.1, 0, 0]]]), about_z(np.pi / 2)[None])
    after = before._replace(points=before.points + np.outer([0.1, 0.1, 0.2], [0, 1, 0]))
    wanted = [1, 3, 0, 0, 0, 1.4, 0, 0, 0, 0, 0.1, 0.1, -1, 3, 0, 0]
    np.testing.assert_allclose(features_of(before, after, np.array([1.5]))[0], wanted, atol=1e-9)


@given(st.floats(-4, 4), st.floats(-50, 50))
def test_features_ignore_where_a_motion_is_and_which_way_it_faces(angle, shift):
    rng = np.random.default_rng(0)
    turns = Rotation.from_rotvec(rng.normal(0, 0.2, (6, 3))).as_matrix()
    poses = Poses(rng.normal(size=(6, 5, 3)), turns)
    moved = Poses(poses.points @ about_z(angle).T + [shift, -shift, 0], about_z(angle) @ turns)
    np.testing.assert_allclose(features_along(moved), features_along(poses), atol=1e-8)


def stepped(body, steps):
    group, rng, kept = BatchedPhysics(body, 16), np.random.default_rng(0), []
    group.start(np.arange(16), Starts.standing(body), rng)
    kept.append((group.positions, group.features, np.zeros(16, bool)))
    for _ in range(steps):
        fallen = group.step(rng.normal(0, 0.2, (16, body.model.nu)))
        kept.append((group.positions, group.features, fallen))
    return map(np.array, zip(*kept, strict=True))


@pytest.mark.parametrize("name", ["biped", "planar-biped"])
def test_a_simulation_has_the_features_of_its_own_recording_and_falls(name, monkeypatch):
    body = Body(read_anatomy(name))
    positions, simulated, fallen = stepped(body, 90)
    recorded = features_along(body.poses(positions[:10, 3]))
    same = np.arange(recorded.shape[1]) != features.TURNING  # which depends on its first value
    np.testing.assert_allclose(simulated[1:10, 3][:, same], recorded[:, same], atol=1e-9)
    assert not fallen[:5].any() and fallen.any(axis=0).all()
    monkeypatch.setattr(physics, "_threads", lambda: 2)
    assert np.array_equal(next(stepped(body, 90)), positions)


def test_a_humanoid_stands_on_its_floor_with_servos():
    shutil.copy(Path(gymnasium.__file__).parent / "envs/mujoco/assets/humanoid.xml", ".")
    body = Body(read_anatomy(shutil.copy(ROOT / "examples/mocap/humanoid.toml", ".")))
    assert body.model.nu == 17 and body.clearance(body.rest) == pytest.approx(0, abs=1e-6)
    assert (body.model.actuator_biasprm[:, 1] < 0).all()


def test_a_mesh_is_kept_inside_the_description():
    corners = "v 0 0 0\nv 1 0 0\nv 0 2 0\nv 0 0 3\nf 1 3 2\nf 1 2 4\nf 1 4 3\nf 2 3 4\n"
    Path("tail.obj").write_text(corners)
    xml = '<geom type="mesh" mesh="tail" conaffinity="1" pos="0 0 -1"/><site name="head"'
    path = own_body(('<site name="head"', xml))
    asset = '<asset><mesh file="tail.obj" scale=".1 .1 -.1"/></asset><worldbody>'
    Path("biped.xml").write_text(Path("biped.xml").read_text().replace("<worldbody>", asset))
    anatomy = read_anatomy(path)
    Path("tail.obj").unlink()
    assert Body(anatomy).standing.pelvis[0, 2] == pytest.approx(1.3, abs=1e-3)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"mapping": ('= "left_knee"', '= "left_nee"')}, "for left_knee: .* mean 'left_knee'"),
        ({"mapping": ('left_toe = "left_toe"', "")}, "add left_toe"),
        ({"mapping": ("head =", "skull =")}, "unknown landmark 'skull'"),
        ({"mapping": ("biped.xml", "none.xml")}, "none.xml"),
        ({"xml": ("<freejoint/>", "")}, "free joint"),
        ({"xml": ('type="plane" size="0 0 1"', 'size="1 1"')}, "needs a floor"),
        ({"xml": ('name="trunk"', 'name="trunk" euler="0 0 90"')}, "must face"),
    ],
)
def test_a_body_that_cannot_be_used_says_why(change, message):
    with pytest.raises(UserError, match=message):
        Body(read_anatomy(own_body(**change)))


def test_a_marker_is_not_stood_on_and_a_motor_keeps_its_limit():
    marker = '<geom size=".1" type="sphere" pos="0 0 -2" mass="0"/><site name="head"'
    body = Body(read_anatomy(own_body(('<site name="head"', marker))))
    assert body.standing.pelvis[0, 2] == pytest.approx(0.88)
    limited = Body(read_anatomy(own_body(('gear="100"', 'gear="100" forcerange="-.1 .1"'))))
    assert limited.model.actuator_forcerange[0].tolist() == [-10, 10]


def edited_body(*changes, base="biped"):
    xml = (BUILT_IN / f"{base}.xml").read_text()
    for old, new in changes:
        assert old in xml
        xml = xml.replace(old, new)
    Path(f"{base}.xml").write_text(xml)
    return Body(read_anatomy(shutil.copy(BUILT_IN / f"{base}.toml", "mine.toml")))


FLOOR, JOINT, MOTOR = '<geom name="floor"', '<joint armature=".05"/>', '<motor ctrlrange="-1 1"/>'
SAME_BODY = {
    "a wall": [(FLOOR, f'<geom type="plane" size="1 1 1" pos="9 0 0" zaxis="-1 0 0"/>{FLOOR}')],
    "a painted floor": [(FLOOR, f'<geom type="plane" size="1 1 1"/>{FLOOR}')],
    "sites from a class": [
        (JOINT, f'{JOINT}<default class="rod"><site type="box" fromto="0 0 0 1 0 0"/></default>'),
        ('name="left_shin"', 'name="left_shin" childclass="rod"'),
        ('<site name="left_toe"', '<site class="main" name="left_toe"'),
    ],
    "an aligned root": [("<freejoint/>", '<freejoint align="true"/>')],
    "jointinparent": [("<motor joint=", "<motor jointinparent=")],
    "a limit on force alone": [(MOTOR, '<motor forcerange="-1 1"/>')],
}


@pytest.mark.parametrize("change", SAME_BODY)
def test_another_way_to_write_a_body_gives_the_same_one(change):
    body, usual = edited_body(*SAME_BODY[change]), edited_body()
    np.testing.assert_allclose(body.standing.points, usual.standing.points, atol=1e-6)
    for name in ("actuator_forcerange", "actuator_ctrlrange", "actuator_biasprm"):
        np.testing.assert_allclose(getattr(body.model, name), getattr(usual.model, name))


def test_a_slide_moves_along_its_own_bodys_axis():
    body = edited_body(
        ('pos="0 0 .88">', 'pos="0 0 2" euler="0 90 0">'),
        ('"pitch" axis="0 1 0" armature="0"/>', '"pitch" axis="0 1 0"/><frame euler="0 -90 0">'),
        ("</body>\n  </worldbody>", "</frame></body></worldbody>"),
        base="planar-biped",
    )
    moved = body.shifted(body.rest, np.array([3, 0, 1]))
    np.testing.assert_allclose(body.poses(moved[None]).pelvis[0], [3, 0, 1.88], atol=1e-5)
    with pytest.raises(UserError, match="in the plane of x and z"):
        edited_body(('"slide" axis="1 0 0"', '"slide" axis="0 1 0"'), base="planar-biped")


def test_a_motor_that_is_weaker_one_way_stays_so():
    body = edited_body((MOTOR, '<motor ctrlrange="-.5 1"/>'), ('gear="100"', 'gear="-100"'))
    assert body.model.actuator_forcerange[:2].tolist() == [[-100, 50], [-90, 180]]


def test_delayed_controls_are_in_a_snapshot():
    body = edited_body((MOTOR, '<motor ctrlrange="-1 1" delay=".05" nsample="8"/>'))
    first, second, rng = BatchedPhysics(body, 1), BatchedPhysics(body, 1), np.random.default_rng(0)
    first.start(np.arange(1), Starts.standing(body), rng)
    first.step(actions := rng.normal(0, 0.3, (1, 12)))
    second.restore(first.snapshot())
    first.step(-actions), second.step(-actions)
    assert np.array_equal(first.positions, second.positions)


def test_a_kept_body_reads_no_file():
    anatomy = read_anatomy("biped")
    xml = anatomy.xml.replace("<worldbody>", '<include file="other.xml"/><worldbody>')
    with pytest.raises(UserError, match="cannot use plugins, or files"):
        Body(replace(anatomy, xml=xml))
