"""Learn a transducer by state merging, at each of a few guesses of the share of wrong labels."""

from collections.abc import Sequence

from neurotape.nvm.programs.search.one_way.red_blue import RedBlue
from neurotape.nvm.programs.search.one_way.sample import Sample
from neurotape.nvm.programs.search.one_way.simplifying import simplified
from neurotape.nvm.programs.search.one_way.table import Pair, Transducer

NOISES = (0.0, 0.01, 0.04)
PROMISING = 1.4  # a machine this much longer than the best may yet be simplified past it


def merge_states(pairs: Sequence[Pair], deadline: float) -> Transducer | None:
    """The machine of least description length that merging finds, if any."""
    sample = Sample(pairs)
    size = len(sample.examples)
    best = sample.fit({})
    for noise in NOISES:
        # Emitting a label early would make states differ that need not.
        for onward in (False, True) if sample.classifies else (True,):
            attempt = RedBlue(sample, {}, noise, onward, new_states=min(256, 8 + size // 6))
            table = attempt.complete(20_000 + 60 * size, deadline)
            if table and (fit := sample.fit(table)).bits < PROMISING * min(
                best.bits, sample.listed
            ):
                fit = simplified(sample, fit, onward, deadline)
                best = min(best, fit, key=lambda fit: fit.bits)
        if best.wrong <= 3 * noise * sample.size and best.bits < sample.listed / 4:
            break  # a short machine, with no more wrong than this guess accounts for
    return sample.transducer(best)
