from pathlib import Path

import numpy as np
import pytest
from walking import SPEED, write_clips, write_walk

from neurotape import UserError
from neurotape.data import clip_files
from neurotape.data.bvh_files import read_bvh
from neurotape.data.clip_files import RATE, Listed, list_clips, read_clips, read_joint_names
from neurotape.data.landmarks import PARENTS, find_joint, other_side


def read(path, joints=None, up="auto"):
    return read_clips([Listed(Path(path), "walk")], list(PARENTS), joints or {}, up)[0].points


def test_a_clip_is_read_with_z_up_and_left_on_the_left():
    points = read(write_walk("a.bvh", unit=1))
    ahead = np.diff(points["head"], axis=0).mean(axis=0) * RATE
    assert np.linalg.norm(ahead) == pytest.approx(SPEED, rel=1e-3)
    assert np.cross(ahead, (points["left_hip"] - points["right_hip"])[0])[2] > 0.27
    assert (points["head"] - points["left_hip"])[0, 2] == pytest.approx(0.55, abs=1e-4)


@pytest.mark.parametrize(
    ("text", "labels"),
    [
        (
            "My clips\n\nLabel;File\nStraight ;ahead\n;\n TurnLeft;round.bvh\n",
            ["straight", "turn left"],
        ),
        ('file,label,frames\nahead.bvh,"walk,  slow",3\nahead.bvh,"walk, slow",3', ["walk, slow"]),
    ],
)
def test_labels_as_people_type_them(text, labels):
    (write_clips() / "labels.csv").write_text(text)
    assert [label for _, label in list_clips(Path("clips"))] == labels
    assert list_clips(Path("clips/labels.csv")) == list_clips(Path("clips"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("file,label\nnone.bvh,walk", "line 2: there is no"),
        ("file,label\nahead.bvh,", "has no label"),
        ("file,label\nahead.bvh,a\nahead.bvh,b", "line 3: ahead.bvh already has another"),
        ("file,label\n", "1 to 64 labels"),
        ("ahead.bvh,walk", "no header"),
    ],
)
def test_a_mistake_in_the_labels_is_named(text, message):
    (write_clips() / "labels.csv").write_text(text)
    with pytest.raises(UserError, match=message):
        list_clips(Path("clips"))


def test_joints_with_odd_names_are_listed_and_can_be_named():
    write_walk("odd.bvh", names="odd")
    with pytest.raises(UserError, match=r"odd\.bvh: no joint is recognised as left_hip.*al, bl"):
        read("odd.bvh")
    parts = zip(["hip", "knee", "ankle", "shoulder", "elbow", "hand"], "abcdef", strict=True)
    lines = [f'{s}_{part} = "{letter}{s[0]}"' for part, letter in parts for s in ("left", "right")]
    Path("joints.toml").write_text("\n".join(lines))
    named, usual = read("odd.bvh", read_joint_names(Path("joints.toml"))), read(write_walk("a.bvh"))
    assert all(np.array_equal(named[name], usual[name]) for name in PARENTS)
    with pytest.raises(UserError, match="no joint 'skull'"):
        read("a.bvh", {"head": "skull"})


def test_a_joint_is_not_mistaken_for_its_neighbour():
    joints = ["Hips", "LHipJoint", "LeftUpLeg", "LeftLeg", "LeftShoulder", "LeftArm"]
    found = [find_joint(f"left_{part}", joints, {}) for part in ("hip", "knee", "shoulder")]
    assert found == [2, 3, 5]
    assert other_side("upright, veer left_2") == "upright, veer right_2"


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[: len(text) // 2], "cannot use"),
        (lambda text: text[: text.rindex("\n")], "should have 91 frames"),
        (lambda text: text.replace("Yrotation", "Yscale"), "channel 'yscale'"),
        (lambda text: "hello", "is not BVH"),
        (lambda text: text.replace("0.0333333", "0.5"), "10 frames a second"),
        (lambda text: text.replace("0.0333333", "0.00001"), "lasts under"),
        (lambda text: text.replace("0.0333333", "1000"), "30 minutes"),
        (lambda text: text[: text.rindex("\n")] + "\n" + "nan " * 45, "not finite"),
    ],
)
def test_a_damaged_clip_is_named(damage, message):
    path = write_walk("a.bvh")
    path.write_text(damage(path.read_text()))
    with pytest.raises(UserError, match=message):
        read(path)


def test_a_rig_with_a_still_root_translated_joints_and_spaced_names_is_read_alike():
    head, motion = write_walk("a.bvh", up="z").read_text().split("MOTION\n")
    head = head.replace("ROOT Hips", "JOINT Hips").replace("JOINT lfemur", "JOINT Bip01 L Thigh")
    root = "ROOT Référence\n{\nOFFSET 0 0 0\nCHANNELS 1 Zrotation"
    head = head.replace("HIERARCHY", f"HIERARCHY\n{root}")
    lines = motion.splitlines()
    text = "\r\n".join([head + "}", "MOTION", *lines[:2], *(f"90 {row}" for row in lines[2:])])
    Path("RIG.BVH").write_bytes(text.encode("latin-1"))
    quarter_turn = np.array([[0, 1, 0], [-1, 0, 0], [0, 0, 1]])
    for name, path in read("a.bvh").items():
        np.testing.assert_allclose(read("RIG.BVH")[name], path @ quarter_turn, atol=1e-6)


@pytest.mark.parametrize(
    "respelled",
    [
        lambda text: text.replace("\n{", "{"),
        lambda text: text.replace(" ", "\t").replace("\n", " \r\n"),
        lambda text: text.replace("\n", " ", text.split("MOTION")[0].count("\n")),
        lambda text: text.replace("CHANNELS 3 ", "CHANNELS 3\n").replace(": ", " :"),
        lambda text: text.lower(),
    ],
)
def test_white_space_and_case_mean_nothing(respelled):
    path = write_walk("a.bvh", seconds=1)
    usual = read(path)
    path.write_text(respelled(path.read_text()), newline="")
    np.testing.assert_equal(read(path), usual)


@pytest.mark.parametrize(
    ("channels", "row", "end"),
    [
        ("2 Xrotation Zrotation", "90 90", [0, 10, 1]),  # the last turns first
        ("0", "", [1, 10, 0]),
        ("1 Xposition", "4", [5, 10, 0]),
        ("3 Xposition Yposition Zposition", "0 11 0", [1, 11, 0]),
        ("3 Xposition Yposition Zposition", "0 1 0", [1, 11, 0]),
    ],
)
def test_a_joints_channels_worked_by_hand(channels, row, end):
    joint = f"JOINT b {{ OFFSET 0 10 0 CHANNELS {channels} End Site {{ OFFSET 1 0 0 }} }}"
    root = f"HIERARCHY ROOT a {{ OFFSET 0 0 0 CHANNELS 1 Yrotation {joint} }}"
    Path("a.bvh").write_text(f"{root}\nMOTION\nFrames: 1\nFrame Time: .1\n0 {row}")
    np.testing.assert_allclose(read_bvh(Path("a.bvh")).paths[0, -1], end, atol=1e-12)


@pytest.mark.parametrize(
    "names",
    [
        "spine.005 DEF-thigh.L DEF-shin.L DEF-foot.L DEF-toe.L DEF-spine.006",
        "f_avg_Pelvis f_avg_L_Hip f_avg_L_Knee f_avg_L_Ankle f_avg_L_Toe f_avg_Head",
        "CC_Base_L_ThighTwist01 CC_Base_L_Thigh CC_Base_L_Calf CC_Base_L_Foot CC_Base_L_ToeBase "
        "CC_Base_Head",
        "ik_foot_l thigh_l calf_l foot_l ball_l head",
        "hip lThighBend lShin lFoot lToe head",
    ],
)
def test_a_rigs_own_words_do_not_hide_a_joint(names):
    landmarks = ["left_hip", "left_knee", "left_ankle", "left_toe", "head", "right_hip"]
    assert [find_joint(name, names.split(), {}) for name in landmarks] == [1, 2, 3, 4, 5, None]


def test_too_many_bytes_are_refused_unread(monkeypatch):
    monkeypatch.setattr(clip_files, "MAX_BYTES", 1000)
    with pytest.raises(UserError, match="past the limit"):
        list_clips(write_clips())
