"""The sizes of a memory and a batch, and the first horizon, from a few random episodes."""

import math

from neurotape.models import Values
from neurotape.worlds.layout import Layout
from neurotape.worlds.survey import RandomEpisodes

MOST_ROWS = 1024
_MOST_COMBINATIONS = 256  # of an action's parts, that are chosen among as one


def sizes(played: RandomEpisodes, layout: Layout, fixed: Values) -> Values:
    """Those that are not `fixed` follow from those that are.

    Episodes of one length end together, so a window holds whole ones. Others drift apart, so a
    short window sees every stage of them, and they get spare rows, as better play may last longer.
    """
    longest, parts = max(played.lengths), layout.action.sizes
    # If no reward told the episodes apart, they only ran out of time, as better play will not.
    telling = len(played.rewards | played.last_rewards) > 1
    if telling and min(played.lengths) == longest <= MOST_ROWS:
        rows, window = max(longest, 64), longest * math.ceil(32 / longest)
    else:
        rows = min(max(played.limit or 2 * longest, longest, 128), MOST_ROWS)
        window = 64 if longest <= 128 else 128
    window = fixed.get("window", window)
    environments = fixed.get("environments", 32 if window <= 64 else 16)
    minibatches = 1 if fixed.get("algo") == "pg" else 4 if window <= 128 else 8
    # A short horizon would show nothing but noise where every step pays the same.
    return ({} if len(played.rewards) > 1 else {"lengthening": 0.0}) | {
        "rows": rows,
        "window": window,
        "environments": environments,
        "minibatches": math.gcd(minibatches, environments),
        "joint_actions": len(parts) > 1
        and math.prod(parts) <= _MOST_COMBINATIONS
        and not layout.mask,
    }
