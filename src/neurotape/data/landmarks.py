"""The points by which a skeleton and a body are matched, and what skeletons call them."""

import re
from collections.abc import Mapping, Sequence
from itertools import combinations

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
    "toe": "toebase toe toes ball",
    "shoulder": "humerus upperarm uparm shldr arm shoulder",
    "elbow": "radius forearm lowerarm lowarm elbow",
    "hand": "wrist hand",
    "head": "head spine006",  # the latter is Rigify's
}
_PREFIX = re.compile(r".*[:|]|^(mixamorig|bip\d+|character\d*|def)")
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")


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
    side, _, part = landmark.rpartition("_")
    forms = [
        form
        for name in _NAMES[part].split()
        for form in (side + name, side[:1] + name, name + side, name + side[:1])
    ]
    plain = [re.sub("[^a-z0-9]", "", _PREFIX.sub("", joint.lower())) for joint in joints]
    for form in forms:
        if form in plain:
            return plain.index(form)
    # Rigs add words of their own, as in m_avg_L_Hip and lThighBend. The fewest win.
    for form in forms:
        if found := [place for place, joint in enumerate(joints) if form in _phrases(joint)]:
            return min(found, key=lambda place: len(_WORD.findall(joints[place])))
    return None


def _phrases(joint: str) -> set[str]:
    """Each run of whole words in a name."""
    words = [word.lower() for word in _WORD.findall(joint)]
    return {"".join(words[start:stop]) for start, stop in combinations(range(len(words) + 1), 2)}
