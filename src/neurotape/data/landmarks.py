"""The points by which a skeleton and a body are matched, and what skeletons call them."""

import re
from collections.abc import Mapping, Sequence

from neurotape.errors import UserError

SIDES = ("left", "right")
# Each landmark hangs from another. The pelvis is the point between the hips.
_LIMBS = {"hip": "", "knee": "hip", "ankle": "knee", "toe": "ankle"}
_LIMBS |= {"shoulder": "", "elbow": "shoulder", "hand": "elbow"}
PARENTS = {
    f"{side}_{part}": f"{side}_{parent}" if parent else "pelvis"
    for part, parent in _LIMBS.items()
    for side in SIDES
} | {"head": "pelvis"}
REQUIRED = (*(f"{side}_{part}" for part in ("hip", "knee", "ankle") for side in SIDES), "head")

# A joint is often named for the bone that starts at it. Earlier names win.
_NAMES = {
    "hip": "femur upleg upperleg thigh hip",
    "knee": "tibia knee lowerleg lowleg shin calf leg",
    "ankle": "ankle foot",
    "shoulder": "humerus upperarm uparm shldr arm shoulder",
    "elbow": "radius forearm lowerarm lowarm elbow",
    "hand": "wrist hand",
    "head": "head",
}
_PREFIX = re.compile(r".*[:|]|^(mixamorig|bip\d+|character\d*|def)")


def other_side(text: str) -> str:
    """With the words left and right swapped."""
    return re.sub(r"(?<![a-z])(left|right)(?![a-z])", lambda word: SIDES[word[0] == "left"], text)


def find_joint(landmark: str, joints: Sequence[str], chosen: Mapping[str, str]) -> int | None:
    """The joint's place: the one that the user chose, or else one with a customary name."""
    if landmark in chosen:
        wanted = "_".join(chosen[landmark].split()).casefold()
        for place, joint in enumerate(joints):
            if joint.casefold() == wanted:
                return place
        raise UserError(f"it has no joint {chosen[landmark]!r}, only {', '.join(joints)}")
    plain = [re.sub("[^a-z0-9]", "", _PREFIX.sub("", joint.lower())) for joint in joints]
    side, _, part = landmark.rpartition("_")
    for name in _NAMES.get(part, "").split():
        for form in (side + name, side[:1] + name, name + side, name + side[:1]):
            if form in plain:
                return plain.index(form)
    return None
