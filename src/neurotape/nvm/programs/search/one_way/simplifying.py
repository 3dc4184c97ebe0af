"""Shorten a machine: forget a state or the rare edges, and learn the gap again by merging.

The first choice of an edge saw only the examples that had reached it by then. The second sees all.
"""

from collections import Counter
from time import monotonic

from neurotape.nvm.programs.search.one_way.red_blue import RedBlue
from neurotape.nvm.programs.search.one_way.sample import Fit, Sample

NOISE = 0.1  # generous, since description length has the last word
MAX_WORK = 200_000


def simplified(sample: Sample, best: Fit, onward: bool, deadline: float) -> Fit:
    """A local minimum of description length, or the best that bounded work reaches."""
    work, improved = 0, True
    while improved:
        improved = False
        visits: Counter[int] = Counter()
        for (state, _), uses in best.uses.items():
            visits[state] += uses
        # A cut forgets one state (-1 for none), and the edges with at most so many uses.
        cuts = [(state, 0) for state, _ in reversed(visits.most_common()) if state]
        for state, rare in [*cuts, *((-1, uses) for uses in (1, 3, 10, 30))]:
            if work > MAX_WORK or monotonic() > deadline:
                return best
            pruned = {
                edge: step
                for edge, step in best.table.items()
                if state not in (edge[0], step[1]) and best.uses[edge] > rare
            }
            if pruned == best.table and not best.wrong:
                continue
            attempt = RedBlue(sample, pruned, NOISE, onward, new_states=0)
            table = attempt.complete(MAX_WORK // 4, deadline)
            work += attempt.work
            if table and (fit := sample.fit(table)).bits < best.bits - 1:
                best, improved = fit, True
    return best
