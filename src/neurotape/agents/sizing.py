"""The sizes of a memory and a batch, from the lengths of an environment's episodes."""

import math

from neurotape.models import Values
from neurotape.worlds.layout import Layout
from neurotape.worlds.survey import EpisodeLengths

MOST_ROWS = 1024
_MOST_COMBINATIONS = 256  # of an action's parts, that are chosen among as one


def sizes(lengths: EpisodeLengths, layout: Layout, fixed: Values) -> Values:
    """Those that are not `fixed` follow from those that are.

    Episodes of one length end together, so a window holds whole ones. Others drift apart, so a
    short window sees every stage of them, and they get spare rows, as better play may last longer.
    """
    longest, parts = max(lengths.seen), layout.action.sizes
    if min(lengths.seen) == longest <= MOST_ROWS:
        rows, window = max(longest, 64), longest * math.ceil(32 / longest)
    else:
        rows = min(max(lengths.limit or 2 * longest, longest, 128), MOST_ROWS)
        window = 64 if longest <= 128 else 128
    window = fixed.get("window", window)
    environments = fixed.get("environments", 32 if window <= 64 else 16)
    minibatches = 1 if fixed.get("algo") == "pg" else 4 if window <= 128 else 8
    return {
        "rows": rows,
        "window": window,
        "environments": environments,
        "minibatches": math.gcd(minibatches, environments),
        "joint_actions": len(parts) > 1
        and math.prod(parts) <= _MOST_COMBINATIONS
        and not layout.mask,
    }
