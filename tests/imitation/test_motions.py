import numpy as np
import pytest
from walking import SPEED, STEPS_PER_S, write_walk

from neurotape import UserError
from neurotape.data.clip_files import Listed, read_clips
from neurotape.imitation.gait import gait_error, gait_of
from neurotape.imitation.labels import check_labels
from neurotape.imitation.motions import perform, starts_of
from neurotape.imitation.retargeting import retarget
from neurotape.worlds.bodies.anatomy import read_anatomy
from neurotape.worlds.bodies.body import Body


@pytest.fixture(scope="module")
def body():
    return Body(read_anatomy("biped"))


def performed(body, label="left", joints=None, **convention):
    clips = read_clips(
        [Listed(write_walk("a.bvh", **convention), label)], body.landmarks, joints or {}
    )
    return perform(clips, body, mirror=True, trim=True)


def test_the_body_takes_the_clips_angles_speed_and_turn_and_its_mirror_image(body):
    left, right = performed(body, turn=30)
    phase = np.pi * STEPS_PER_S * np.arange(1, len(left.positions) + 1) / 30
    knees = [body.model.joint(f"{side}_knee").qposadr[0] for side in ("left", "right")]
    np.testing.assert_allclose(left.positions[:, knees[0]], 0.45 + 0.35 * np.cos(phase), atol=0.08)
    np.testing.assert_allclose(right.positions[:, knees[1]], left.positions[:, knees[0]], atol=1e-6)
    gait = gait_of(left.features, body.landmarks)
    wanted = {"speed": SPEED, "turn_deg_per_s": 30, "steps_per_s": STEPS_PER_S}
    assert {name: gait[name] for name in wanted} == pytest.approx(wanted, rel=0.05)
    mirrored = gait_of(right.features, body.landmarks)
    assert right.label == "right" and mirrored["turn_deg_per_s"] == pytest.approx(-30, rel=0.05)
    assert min(map(body.clearance, starts_of([left], body).positions)) > -1e-9
    assert gait_error({"a": gait | {"speed": 1.5 * gait["speed"]}}, {"a": gait}) == pytest.approx(
        0.1
    )


@pytest.mark.parametrize(
    "convention",
    [
        {"unit": 1, "up": "z", "names": "blender"},
        {"unit": 39.37, "up": "-x", "names": "smpl", "bow": True},
        {"rate": 120, "names": "mixamo"},
        {"rate": 25},
    ],
)
def test_units_up_axis_rate_and_names_change_nothing(body, convention):
    usual, other = (performed(body, turn=30, **own)[0] for own in ({}, convention))
    np.testing.assert_allclose(other.positions[2:-2], usual.positions[2:-2], atol=0.02)


def test_a_planar_body_goes_straight_on_at_the_clips_speed():
    body = Body(read_anatomy("planar-biped"))
    gait = gait_of(performed(body, turn=60)[0].features, body.landmarks)
    assert gait["speed"] == pytest.approx(SPEED, rel=0.02) and gait["turn_deg_per_s"] == 0


def test_a_turn_is_trimmed_out_of_a_longer_walk(body):
    clip = read_clips([Listed(write_walk("a.bvh", turn=40), "left")], body.landmarks, {})[0]
    before = read_clips([Listed(write_walk("b.bvh"), "")], body.landmarks, {})[0].points
    shift = before["head"][-1] - before["head"][0]
    joined = {k: np.vstack([before[k][:-1], v + shift]) for k, v in clip.points.items()}
    (turn,) = perform([clip._replace(points=joined)], body, mirror=False, trim=True)
    assert len(turn.features) == pytest.approx(90, abs=4)


def test_joints_that_are_mixed_up_are_refused(body):
    with pytest.raises(UserError, match="cannot follow"):
        performed(body, joints={"left_knee": "lhumerus", "left_ankle": "rhand"})


def test_a_turn_whose_label_names_no_side_is_not_cancelled_by_its_mirror_image(body):
    assert len(performed(body, "clockwise", turn=-30)) == 1 and len(performed(body, "walk")) == 2


def walk(body, label, turn=0):
    return read_clips([Listed(write_walk("a.bvh", turn=turn), label)], body.landmarks, {})[0]


@pytest.mark.parametrize(
    ("label", "turn", "message"),
    [
        ("veer right", 20, r"a.bvh is labelled 'veer right', but turns \d\d° to the left"),
        ("straight", -20, "to the right"),
        ("right", 0, "does not turn"),
    ],
)
def test_a_clip_that_contradicts_its_label_is_refused(body, label, turn, message):
    others = [("left", 30), ("straight", 2), ("right foot first", 30), ("look right", 0)]
    check_labels(clips := [walk(body, *other) for other in others])
    with pytest.raises(UserError, match=message):
        check_labels([*clips, walk(body, label, turn)])


def test_a_clip_that_is_mostly_in_the_air_lands_on_the_floor(body):
    clip = walk(body, "leap")
    flight = 50 * np.sin(np.linspace(0, np.pi, 80)) ** 0.5  # centimetres
    lift = np.outer(np.pad(flight, (0, len(clip.points["head"]) - 80)), [0, 0, 1])
    leap = clip._replace(points={name: path + lift for name, path in clip.points.items()})
    heights = [body.clearance(pose) for pose in retarget(leap, body)]
    assert min(heights) == pytest.approx(0, abs=0.02) and max(heights) > 0.45


def test_striding_on_the_spot_is_refused(body):
    clip = read_clips([Listed(write_walk("a.bvh"), "walk")], body.landmarks, {})[0]
    still = {name: path - clip.points["head"] for name, path in clip.points.items()}
    with pytest.raises(UserError, match="on the spot"):
        perform([clip._replace(points=still)], body, mirror=False, trim=False)
