"""95% confidence intervals, and tests between two runs."""

from collections.abc import Sequence

import numpy as np
from scipy import stats


def mean_interval(values: Sequence[float]) -> tuple[float, float]:
    """By the bootstrap, since scores pile up at a few values and are far from normal."""
    if min(values) == max(values):
        return values[0], values[0]
    rng = np.random.default_rng(0)
    result = stats.bootstrap([values], np.mean, n_resamples=2000, method="percentile", rng=rng)
    return float(result.confidence_interval.low), float(result.confidence_interval.high)


def share_interval(successes: int, trials: int) -> tuple[float, float]:
    """Wilson's interval."""
    low, high = stats.binomtest(successes, trials).proportion_ci(method="wilson")
    return float(low), float(high)


def difference_p_value(first: Sequence[float], second: Sequence[float]) -> float:
    """A two-sided permutation test of the difference in means."""
    result = stats.permutation_test(
        (first, second),
        lambda a, b, axis: a.mean(axis=axis) - b.mean(axis=axis),
        rng=np.random.default_rng(0),
    )
    return float(result.pvalue)
