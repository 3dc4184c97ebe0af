"""MERLIN's memory-based predictor: a variational autoencoder over time (Wayne et al. 2018)."""

from typing import NamedTuple, final

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import PRNGKeyArray

from neurotape.agents.networks import make_lstm
from neurotape.agents.reader import Reader, RowShape
from neurotape.agents.senses import Decoder
from neurotape.agents.settings import Settings
from neurotape.nn.controllers import Lstm
from neurotape.nn.mlp import Mlp, Vector, joined
from neurotape.rl.actions import Parameters, Scalar
from neurotape.rl.spaces import Spaces

_ADVANTAGE_UNITS = 50
_WIDEST = 5.0  # log σ is held softly within this


class Normal(NamedTuple):
    mean: Vector
    log_deviation: Vector

    @staticmethod
    def of(parameters: Vector) -> "Normal":
        mean, spread = jnp.split(parameters, 2)
        return Normal(mean, _WIDEST * jnp.tanh(spread / _WIDEST))

    def divergence_from(self, prior: "Normal") -> Scalar:
        """KL(q ‖ p) = Σ log(σp/σq) + (σq² + (μq − μp)²) / 2σp² − ½."""
        log_ratio = self.log_deviation - prior.log_deviation
        distance = (self.mean - prior.mean) * jnp.exp(-prior.log_deviation)
        return jnp.sum((jnp.exp(2 * log_ratio) + distance**2 - 1) / 2 - log_ratio)


@final
class Predictor(eqx.Module):
    prior: Mlp
    posterior: Mlp
    lstm: Lstm
    reader: Reader | None
    decoder: Decoder
    baseline: Mlp
    advantage: Mlp

    def __init__(
        self, encoded: int, row: RowShape, spaces: Spaces, settings: Settings, key: PRNGKeyArray
    ) -> None:
        keys, z, hidden = jax.random.split(key, 7), settings.width, settings.units * settings.layers
        heads, actions = settings.predictor_heads, spaces.actions
        reader = Reader(hidden, heads, row, settings, settings.reward_recall, keys[0])
        self.reader, reads = (reader, reader.size) if settings.memory else (None, 0)
        self.prior = Mlp([hidden + reads, 2 * z, 2 * z, 2 * z], 0.1, key=keys[1])
        self.posterior = Mlp([encoded + hidden + reads + 2 * z, 2 * z, 2 * z, 2 * z], key=keys[2])
        self.lstm = make_lstm(z + actions.width + reads, settings, keys[3])
        self.decoder = Decoder(spaces, settings, keys[4])
        self.baseline = Mlp([z + actions.parameters, settings.head_units, 1], 0.1, key=keys[5])
        self.advantage = Mlp([z + actions.width, *[_ADVANTAGE_UNITS] * 2, 1], 0.1, key=keys[6])

    def infer(self, hidden: Vector, reads: Vector, encoded: Vector) -> tuple[Normal, Normal]:
        """The prior, and the posterior, which is the prior with a correction."""
        prior = self.prior(joined(hidden, reads))
        posterior = prior + self.posterior(joined(encoded, hidden, reads, prior))
        return Normal.of(prior), Normal.of(posterior)

    def value(self, z: Vector, log_policy: Parameters) -> Scalar:
        """V(z, log π). It teaches the policy nothing."""
        return self.baseline(joined(z, jax.lax.stop_gradient(log_policy)))[0]

    def return_error(
        self, z: Vector, log_policy: Parameters, action: Vector, target: Scalar
    ) -> Scalar:
        """½ (R − V)² + ½ (R − sg V − A(z, a))²."""
        value = self.value(z, log_policy)
        predicted = jax.lax.stop_gradient(value) + self.advantage(joined(z, action))[0]
        return ((target - value) ** 2 + (target - predicted) ** 2) / 2
