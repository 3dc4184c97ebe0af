import jax
import numpy as np
import pytest
from scipy.special import expit
from scipy.stats import norm

from neurotape.imitation import discriminator
from neurotape.imitation.cloning import cloning_loss
from neurotape.imitation.discriminator import Demonstrated, Discriminator
from neurotape.imitation.policy import Policy
from neurotape.imitation.settings import Settings, resolve
from neurotape.nn.mlp import Mlp
from neurotape.rl.actions import Gaussian

RNG = np.random.default_rng


@pytest.mark.parametrize("kind", ["paper", "amp"])
def test_the_discriminators_loss_and_reward(kind):
    network, (fake, real) = Mlp([3, 5, 2], key=jax.random.key(0)), RNG(0).normal(size=(2, 7, 3))
    first, last = (np.asarray(layer.weight, float) for layer in network.layers)
    d_fake, d_real = (np.maximum(own @ first.T, 0) @ last[1] for own in (fake, real))
    penalty = np.mean(np.sum((((real @ first.T > 0) * last[1]) @ first) ** 2, axis=1))
    if kind == "paper":
        loss = -np.log(1 - expit(d_fake)).mean() - np.log(expit(d_real)).mean()
        rewards = -np.log(1 - expit(d_fake))
    else:
        loss = np.mean((d_fake + 1) ** 2 + (d_real - 1) ** 2)
        rewards = np.maximum(0, 1 - 0.25 * (d_fake - 1) ** 2)
    settings = Settings(reward=kind, gradient_penalty=2.0)
    fake, real = (discriminator.Judged(own, np.ones(7, int)) for own in (fake, real))
    got = discriminator.loss_of(network, fake, real, settings)
    assert got == pytest.approx(loss + 2 * penalty, rel=1e-5)
    got = discriminator.rewards_of(discriminator.scores_of(network, fake), kind)
    np.testing.assert_allclose(got, rewards, atol=1e-5)


def test_the_discriminator_pays_for_what_was_shown_in_that_context():
    rng, settings = RNG(0), Settings(discriminator_updates=8, discriminator_rate=0.01, batch=64)
    shown = Demonstrated([rng.normal(1, 0.1, (500, 1)), rng.normal(-1, 0.1, (20, 1))])
    judge = Discriminator(1, 2, settings)
    features, contexts = np.tile([1.0, -1.0], 32)[:, None], np.tile([0, 0, 1, 1], 16)
    state = judge.init(jax.random.key(0))
    for _ in range(20):
        state, rewards, _ = judge.play(state, shown, features, contexts, rng)
    assert min(rewards[[0, 3]]) > 0.6 and max(rewards[[1, 2]]) < 0.1


def test_cloning_maximises_the_likelihood_of_standardised_inputs():
    policy = Policy(2, Gaussian(3), Settings(noise=0.3, layers=1), jax.random.key(0))
    batches, actions = RNG(0).normal([5, -1], [3, 2], (4, 50, 2)), RNG(1).normal(size=(50, 3))
    for batch in batches:
        policy = policy.having_seen(batch)
    scaled = (batches[0] - batches.mean(axis=(0, 1))) / batches.std(axis=(0, 1))
    first, last = (np.asarray(layer.weight, float) for layer in policy.actor.layers)
    wanted = -norm.logpdf(actions, np.tanh(scaled @ first.T) @ last.T, 0.3).sum(axis=1).mean()
    assert cloning_loss(policy, batches[0], actions) == pytest.approx(wanted, rel=1e-4)
    np.testing.assert_allclose(policy.encoder.variance, batches.var(axis=(0, 1)), rtol=1e-5)


def test_only_cloning_decays_its_weights():
    found = [Settings(**resolve(model, False, "default", {})) for model in ("bc", "gail")]
    assert [settings.weight_decay for settings in found] == [1, 0]
