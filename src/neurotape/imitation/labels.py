"""What a clip's label says of its course, and whether the clip agrees."""

import re
from collections.abc import Sequence

import numpy as np

from neurotape.data.clip_files import Clip
from neurotape.data.landmarks import SIDES, other_side
from neurotape.errors import UserError
from neurotape.imitation.retargeting import course_of

LEAST_TURN = np.radians(15)  # a clip that turns less is not of a turn, whatever its label
_LEAST_SIDESTEP = 0.35  # lengths of a leg, a second
_MOST_STRAYING = 1.7  # of a straight clip, in least turns
# With these words, left and right name a limb, or may mean either way.
_NO_COURSE = re.compile(r"(?<![a-z])(foot|leg|knee|hand|arm|elbow|kick|punch|back)")


def _words(label: str) -> set[str]:
    return set(re.findall("[a-z]+", label))


def side_in(label: str) -> int:
    """1 for left, −1 for right, and 0 for neither or both."""
    return ("left" in _words(label)) - ("right" in _words(label))


def check_labels(clips: Sequence[Clip]) -> None:
    """A label's clips are imitated together, so one that goes another way cancels the others."""
    courses = [np.divide(course_of(clip), (LEAST_TURN, _LEAST_SIDESTEP)) for clip in clips]
    pairs = list(zip(clips, courses, strict=True))
    veering = {clip.label for clip, course in pairs if np.abs(course).max() > 1}
    for clip, course in pairs:
        side, words = side_in(clip.label) * (not _NO_COURSE.search(clip.label)), _words(clip.label)
        opposite = (side * course).min() < -1 and (side * course).max() < 1
        # Where no clip of the label veers, the side is of something else, such as a glance.
        ahead = np.abs(course).max() < 0.5 and veering & {clip.label, other_side(clip.label)}
        straight = "straight" in words and not words & {"left", "right", "turn"}
        if opposite or (side and ahead) or (straight and abs(course[0]) > _MOST_STRAYING):
            raise UserError(
                f"{clip.name} is labelled {clip.label!r}, but {_told(*course)}; correct its label"
            )


def _told(turn: float, sidestep: float) -> str:
    if abs(turn) > 1:
        return f"turns {np.degrees(abs(turn) * LEAST_TURN):.0f}° to the {SIDES[int(turn < 0)]}"
    return f"steps to the {SIDES[int(sidestep < 0)]}" if abs(sidestep) > 1 else "does not turn"
