"""The sizes of a memory and a batch, and what a time-out means, from a few random episodes."""

import math
from collections.abc import Collection
from itertools import compress

import numpy as np

from neurotape.models import Values
from neurotape.runs.spec import Spec
from neurotape.worlds.layout import Layout
from neurotape.worlds.survey import RandomEpisodes

MOST_ROWS = 1024
_IMAGE_WIDTH = 32  # of a row that stands for an image
_STEADY = 0.9  # of steps that pay something
_MOST_COMBINATIONS = 256  # of an action's parts, that are chosen among as one


def timeouts(played: RandomEpisodes) -> str:
    """Bootstrap only where every step pays the same, or a TimeLimit merely stops a survivor.

    Past a deadline that is part of the game lie states that the critic never trains on. Its guess
    there feeds on itself, and soon outweighs every reward. To stop at the time-out is never far
    wrong, since the score does so too.
    """
    earlier = np.concatenate([rewards[:-1] for rewards in played.rewards])
    last = [rewards[-1] for rewards in compress(played.rewards, played.timed_out)]
    if np.count_nonzero(earlier) <= _STEADY * len(earlier):
        return "terminal"
    least, most = earlier.min(), earlier.max()
    goes_on = set(last) <= {least} if least == most else played.limit and not last
    return "bootstrap" if goes_on else "terminal"


def batch(window: int, fixed: Values) -> Values:
    window = fixed.get("window", window)
    environments = fixed.get("environments", 32 if window <= 64 else 16)
    minibatches = 1 if fixed.get("algo") == "pg" else 4 if window <= 128 else 8
    return {
        "window": window,
        "environments": environments,
        "minibatches": math.gcd(minibatches, environments),
    }


def fixed_sizes(spec: Spec, chosen: Collection[str]) -> Values:
    """What the user chose, and MERLIN's short window."""
    names = {*chosen, *("window", "environments") * (spec.model == "merlin")}
    return {name: value for name, value in spec.settings.items() if name in names}


def sizes(played: RandomEpisodes, layout: Layout, fixed: Values) -> Values:
    """Those that are not `fixed` follow from those that are.

    Episodes of one length end together, so a window holds whole ones. Others drift apart, so a
    short window sees every stage of them, and they get spare rows, as better play may last longer.
    """
    lengths, parts = list(map(len, played.rewards)), layout.action.sizes
    longest = max(lengths)
    # If no reward told the episodes apart, they only ran out of time, as better play will not.
    telling = len(set().union(*played.rewards)) > 1
    if telling and min(lengths) == longest <= MOST_ROWS:
        rows, window = max(longest, 64), longest * math.ceil(32 / longest)
    else:
        rows = min(max(played.limit or 2 * longest, longest, 128), MOST_ROWS)
        window = 64 if longest <= 128 else 128
    joint = len(parts) > 1 and math.prod(parts) <= _MOST_COMBINATIONS and not layout.mask
    values = batch(window, fixed) | {"rows": rows, "joint_actions": joint}
    if (layout.spaces.images or layout.spaces.grids) and not fixed.get("chroma"):
        values["vision"] = "patches"
    if layout.spaces.images:
        values["width"] = _IMAGE_WIDTH
    return values
