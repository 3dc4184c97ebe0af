import jax
import jax.numpy as jnp
import numpy as np
from scipy import special, stats

from neurotape.rl import categorical

LOGITS = np.array([[0.5, -300.0], [2.0, 400.0], [-1.0, 399.0]], np.float32)


def test_softmax_and_entropy_match_scipy_even_for_huge_logits():
    result, expected = categorical.softmax(list(jnp.array(LOGITS))), special.softmax(LOGITS, axis=0)
    np.testing.assert_allclose(result.probabilities, expected, atol=1e-6)
    np.testing.assert_allclose(result.entropy, stats.entropy(expected), atol=1e-6)


def test_written_out_derivative_matches_autodiff():
    ours = jax.jacrev(lambda x: jnp.array(categorical.softmax(list(x))))(jnp.array(LOGITS[:, 0]))
    theirs = jax.jacrev(lambda x: jnp.array([jax.nn.softmax(x), jax.nn.log_softmax(x)]))
    np.testing.assert_allclose(ours, theirs(jnp.array(LOGITS[:, 0])), atol=1e-6)


def test_samples_follow_the_probabilities():
    evenly = (jnp.arange(10_000) + 0.5) / 10_000
    choices = categorical.sample([jnp.full(10_000, logit) for logit in LOGITS[:, 0]], evenly)
    shares = np.bincount(choices) / 10_000
    np.testing.assert_allclose(shares, special.softmax(LOGITS[:, 0]), atol=2e-4)


def test_an_impossible_choice_is_never_drawn_at_either_end():
    logits = [jnp.full(2, logit) for logit in (-1e4, 0.0, -1e4)]
    assert categorical.sample(logits, jnp.array([0, 1 - 2**-24])).tolist() == [1, 1]


def test_mode():
    assert categorical.mode(list(jnp.array([[1, 5], [3, 5], [2, 0]]))).tolist() == [1, 0]
