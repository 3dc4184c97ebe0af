import jax
import numpy as np
import pytest
from scipy.special import softmax

from neurotape.memory import parallel
from neurotape.nn.traces import Traces


def times_of(first):
    times = [0]
    for begins in first[1:]:
        times.append(0 if begins else times[-1] + 1)
    return np.array(times)


@pytest.mark.parametrize(("rows", "cuts"), [(5, [1, 2, 9]), (90, [3, 134]), (1, [70])])
def test_reads_are_attention_over_the_episodes_latest_rows_however_steps_are_grouped(rows, cuts):
    rng, steps, heads, width = np.random.default_rng(0), 140, 2, 3
    times = times_of(np.isin(np.arange(steps), [4, 5, 120]))
    written, by_age = rng.normal(size=(steps, width)), rng.normal(size=(heads, rows))
    queries = rng.normal(size=(steps, heads, width + parallel.CLOCK))
    angles = times[:, None] * np.pi * np.geomspace(1, 1 / 512, 16)
    keys = np.hstack([written / 4, np.cos(angles) / 2, np.sin(angles) / 2])
    expected = []
    for t in range(steps):
        seen = np.arange(t - min(times[t], rows - 1), t + 1)
        weights = softmax(queries[t] @ keys[seen].T + by_age[:, t - seen], axis=1)
        expected.append((weights @ written[seen]).ravel())
    matrix, reads = rng.normal(size=(rows - 1, width)), []
    for part in np.split(np.arange(steps), cuts):
        arguments = matrix, written[part], queries[part], by_age, times[part]
        matrix, read = jax.jit(parallel.write_and_read)(*arguments)
        reads.append(read)
    np.testing.assert_allclose(np.vstack(reads), expected, atol=5e-4)


def test_traces_are_fading_sums_and_peaks_of_one_episode():
    traces, xs = Traces(3, key=jax.random.key(0)), np.random.default_rng(0).normal(size=(6, 3))
    first = np.arange(6) == 4
    _, (sums, peaks) = traces(traces.initial_state(), xs, first)
    total = peak = np.zeros(3)
    for t, x in enumerate(xs):
        keep, new, event = np.split(np.asarray(traces.gates.weight) @ x, 3)
        keep = 1 / (1 + np.exp(-keep - [-1, 2.5, 6]))
        total = keep * total * ~first[t] + np.sqrt(1 - keep**2) * new / 2
        peak = np.maximum(peak * ~first[t], event)
        np.testing.assert_allclose([sums[t], peaks[t]], [total, peak], atol=1e-4)
