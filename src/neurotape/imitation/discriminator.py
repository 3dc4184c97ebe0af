"""GAIL's discriminator D(z, c): the chance that features z, in context c, were demonstrated."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Float, Int, PRNGKeyArray

from neurotape import blocks
from neurotape.imitation.policy import FARTHEST, LEAST_SPREAD
from neurotape.imitation.settings import Settings
from neurotape.nn.mlp import Mlp, Vector
from neurotape.rl.actions import Scalar

Scores = Float[Array, " count"]  # logits of D; for AMP, 1 is demonstrated and −1 generated
Rows = Float[np.ndarray, "count features"]


class Judged(NamedTuple):
    features: Float[Array, "*count features"]  # standardised
    context: Int[Array | np.ndarray, "*count"]


def _score(network: Mlp, features: Vector, context: Any) -> Scalar:
    """Each context has an output. As an input, it would be blurred by the penalty on slopes."""
    for layer in network.layers[:-1]:
        features = jax.nn.relu(layer(features))
    scores = network.layers[-1](features)
    return scores @ jax.nn.one_hot(context, len(scores))


def scores_of(network: Mlp, steps: Judged) -> Scores:
    return jax.vmap(_score, (None, 0, 0))(network, *steps)


def rewards_of(scores: Scores, kind: str) -> Scores:
    """−log(1 − D) (Merel et al. 2017), or max(0, 1 − (d − 1)² / 4) (Peng et al. 2021)."""
    if kind == "constant":
        return jnp.ones_like(scores)
    return jnp.maximum(1 - (scores - 1) ** 2 / 4, 0) if kind == "amp" else jax.nn.softplus(scores)


def loss_of(network: Mlp, generated: Judged, demonstrated: Judged, settings: Settings) -> Scalar:
    """−log(1 − D(generated)) − log D(demonstrated), and a penalty on the slope at the latter.

    The published Algorithm 1 prints the first term without its minus sign. Minimised as printed,
    it would call everything demonstrated.
    """
    real, slopes = jax.vmap(jax.value_and_grad(_score, 1), (None, 0, 0))(network, *demonstrated)
    fake = scores_of(network, generated)
    if settings.reward == "amp":
        loss = jnp.mean((fake + 1) ** 2) + jnp.mean((real - 1) ** 2)
    else:
        loss = jnp.mean(jax.nn.softplus(fake)) + jnp.mean(jax.nn.softplus(-real))
    return loss + settings.gradient_penalty * jnp.mean(jnp.sum(slopes**2, axis=1))


class Demonstrated:
    """Features by context. Their own mean and deviation scale the generated ones too.

    A feature with more weight is stretched, so that a slope along it is penalised less.
    """

    def __init__(self, by_context: Sequence[Rows], weights: np.ndarray | float = 1.0) -> None:
        self._rows = np.vstack(by_context, dtype=np.float32)
        self._counts = np.array([len(rows) for rows in by_context])
        self._mean = self._rows.mean(axis=0)
        self._spread = np.hypot(self._rows.std(axis=0), LEAST_SPREAD)
        self._weights = np.asarray(weights, np.float32)

    def scaled(self, features: Rows) -> Any:
        standard = np.clip((features - self._mean) / self._spread, -FARTHEST, FARTHEST)
        return standard * self._weights

    def draw(self, contexts: Int[np.ndarray, "*count"], rng: np.random.Generator) -> Any:
        """In the generated steps' own contexts, so that a context alone gives nothing away."""
        firsts = np.cumsum(self._counts) - self._counts
        return self.scaled(self._rows[firsts[contexts] + rng.integers(self._counts[contexts])])


class Discriminating(NamedTuple):
    network: Mlp
    optimizer: optax.OptState


class Discriminator:
    def __init__(self, features: int, contexts: int, settings: Settings) -> None:
        self._sizes = [features, *[settings.discriminator_units] * 2, contexts]
        self._settings, self._optimizer = settings, optax.adam(settings.discriminator_rate)
        self._compiled = blocks.jit(self._play)

    def init(self, key: PRNGKeyArray) -> Discriminating:
        network = Mlp(self._sizes, 0.1, key=key)
        return Discriminating(network, self._optimizer.init(network))

    def play(
        self,
        state: Discriminating,
        demonstrated: Demonstrated,
        features: Rows,
        contexts: Int[np.ndarray, " count"],
        rng: np.random.Generator,
    ) -> tuple[Discriminating, np.ndarray, Mapping[str, Scalar]]:
        """As in Algorithm 1: reward each generated step, and then learn from them."""
        shape = (self._settings.discriminator_updates, self._settings.batch)
        chosen = rng.integers(len(features), size=shape)
        real = Judged(demonstrated.draw(contexts[chosen], rng), contexts[chosen])
        generated = Judged(demonstrated.scaled(features), contexts)
        state, rewards, figures = self._compiled(state, generated, chosen, real)
        return state, np.asarray(rewards), figures

    def _play(
        self, state: Discriminating, generated: Judged, chosen: Array, real: Judged
    ) -> tuple[Discriminating, Scores, dict[str, Scalar]]:
        def update(
            current: Discriminating, batch: tuple[Judged, Judged]
        ) -> tuple[Discriminating, Array]:
            loss, gradient = jax.value_and_grad(loss_of)(current.network, *batch, self._settings)
            step, optimizer = self._optimizer.update(gradient, current.optimizer)
            return Discriminating(eqx.apply_updates(current.network, step), optimizer), loss

        def chance(scores: Scores) -> Scalar:
            amp = self._settings.reward == "amp"
            return jnp.mean(jnp.clip((scores + 1) / 2, 0, 1) if amp else jax.nn.sigmoid(scores))

        scores = scores_of(state.network, generated)
        figures = {
            "d_generated": chance(scores),
            "d_demonstrated": chance(scores_of(state.network, Judged(*(part[0] for part in real)))),
        }
        fake = Judged(*(part[chosen] for part in generated))
        state, losses = jax.lax.scan(update, state, (fake, real))
        figures["discriminator_loss"] = losses.mean()
        return state, rewards_of(scores, self._settings.reward), figures
