import jax.numpy as jnp
import numpy as np
from scipy import stats

from neurotape.rl import noise


def test_streams_are_uniform_and_unrelated_even_from_poor_seeds():
    zero = jnp.zeros(2, jnp.uint32)
    seeds = [zero, zero + 1, noise.derive(zero, 0), noise.derive(zero, 1)]
    streams = np.array([noise.uniform(seed, (100_000,)) for seed in seeds])
    assert streams.min() >= 0 and streams.max() < 1
    assert all(stats.kstest(stream, "uniform").pvalue > 0.001 for stream in streams)
    lagged = np.concatenate([np.roll(streams, lag, axis=1) for lag in (0, 1, 256)])
    assert np.abs(np.corrcoef(lagged) - np.eye(len(lagged))).max() < 0.015
