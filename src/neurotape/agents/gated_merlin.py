"""MERLIN with reads in parallel: a predictor writes the memory, and a gated policy only reads it.

Reads feed the prior and the predicted return, but not the posterior. So acting needs none of the
predictor's heads, and the policy is replayed from the rows alone.
"""

from typing import Any, NamedTuple, final

import equinox as eqx
import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Bool, PRNGKeyArray

from neurotape.agents.agent import PredictiveAgent
from neurotape.agents.gated import GatedPolicy, GatedState, embedded, gated, one_step
from neurotape.agents.parallel_core import EMPHASIS, Heads, ParallelCore, Present
from neurotape.agents.predictor import Normal
from neurotape.agents.senses import Decoder, Encoder, Encoding
from neurotape.agents.settings import Settings
from neurotape.agents.slots import Firsts
from neurotape.nn.mlp import Steps, Vector, linear, normed, through
from neurotape.nn.traces import Past, Traces
from neurotape.rl.actions import Scalar
from neurotape.rl.returns import discounted_returns
from neurotape.rl.spaces import Spaces
from neurotape.rl.trajectory import Decision, PolicyOutput, Step, TimeStep

_NEAR_DISCOUNTS = (0.0, 0.7)  # of rewards' signs, which are predicted beside the return


@final
class GatedPredictor(eqx.Module):
    embedder: eqx.nn.Linear
    traces: Traces
    posterior: eqx.nn.Linear
    heads: Heads
    mixer: eqx.nn.Linear
    prior: eqx.nn.Linear
    returns: eqx.nn.Linear
    decoder: Decoder

    def __init__(self, encoder: Encoder, settings: Settings, key: PRNGKeyArray) -> None:
        keys, units, z = jax.random.split(key, 8), settings.units, settings.width
        hidden, actions = settings.head_units, encoder.spaces.actions.width
        self.embedder = linear(encoder.size + 1, units, 2.0, key=keys[0])
        self.traces = Traces(units, key=keys[1])
        self.posterior = linear(2 * units, 2 * z, key=keys[2])
        self.heads = Heads(z, settings.predictor_heads, encoder.cells, settings, keys[3])
        self.mixer = linear(z + self.heads.size + actions, 2 * hidden, key=keys[4])
        self.prior = linear(hidden, 2 * z, 0.1, key=keys[5])
        self.returns = linear(hidden, 1 + len(_NEAR_DISCOUNTS), 0.1, key=keys[6])
        self.decoder = Decoder(encoder.spaces, settings, keys[7])

    def infer(self, past: Past, encoded: Encoding, first: Firsts) -> tuple[Past, Normal]:
        """The posterior. The divergence from a learned prior would let its mean's scale drift."""
        xs = embedded(self.embedder, encoded, encoded.feedback, first)
        past, (sums, _) = self.traces(past, xs, first)
        mean, spread = jnp.split(through(self.posterior, xs, sums / EMPHASIS), 2, axis=1)
        return past, Normal(normed(mean), 3 * jnp.tanh(spread / 10) - 2)

    def foresee(
        self, matrix: Array, z: Steps, actions: Steps, present: Present
    ) -> tuple[Normal, Steps]:
        """The prior of each step after the first, and the returns from each step."""
        rows = jax.lax.stop_gradient(present.rows(present.encoded.code))
        _, reads = self.heads(matrix, rows, z, present)
        features = gated(through(self.mixer, z, reads, EMPHASIS * actions))
        priors = through(self.prior, features[:-1] * ~present.first[1:, None])
        return jax.vmap(Normal.of)(priors), through(self.returns, features)


class GatedMerlinState(NamedTuple):
    predictor: Past
    policy: GatedState


class Written(NamedTuple):
    """With these, the policy is replayed without the predictor."""

    code: Array  # z's mean
    likenesses: Array | None


@final
class GatedMerlin(PredictiveAgent):
    encoder: Encoder
    predictor: GatedPredictor
    policy: GatedPolicy
    settings: Settings = eqx.field(static=True)
    noise_size: int = eqx.field(static=True)

    def __init__(self, spaces: Spaces, settings: Settings, key: PRNGKeyArray) -> None:
        keys = jax.random.split(key, 12)
        self.encoder = encoder = Encoder(spaces, settings, keys[0])
        self.predictor = GatedPredictor(encoder, settings, keys[11])
        core = ParallelCore(encoder.cells, settings, writes=False, key=keys[2])
        inputs = encoder.size - encoder.code_size + settings.width
        self.policy = GatedPolicy(core, inputs, encoder, settings, keys)
        self.settings, self.noise_size = settings, settings.width

    def initial_state(self) -> GatedMerlinState:
        return GatedMerlinState(self.predictor.traces.initial_state(), self.policy.initial_state())

    def _over(
        self, state: GatedMerlinState, encoded: Encoding, first: Firsts
    ) -> tuple[GatedMerlinState, tuple[PolicyOutput, Written]]:
        past, posterior = self.predictor.infer(state.predictor, encoded, first)
        policy, output, _ = self.policy(state.policy, encoded._replace(code=posterior.mean), first)
        return GatedMerlinState(past, policy), (output, Written(posterior.mean, encoded.likenesses))

    def core_step(
        self, state: GatedMerlinState, encoded: Encoding, first: Bool[Array, ""], noise: Vector
    ) -> tuple[GatedMerlinState, tuple[PolicyOutput, Written]]:
        return one_step(self._over, state, encoded, first)

    def heads(self, activations: tuple[PolicyOutput, Written]) -> PolicyOutput:
        return activations[0]

    def commit(self, state: Any, activations: Any, encoded_action: Vector) -> tuple[Any, Written]:
        return state, activations[1]

    def policy_outputs(
        self, start: GatedMerlinState, timesteps: TimeStep, decisions: Decision
    ) -> PolicyOutput:
        # What the record replaces is never computed.
        encoded = jax.vmap(self.encoder)(timesteps, decisions.fields)
        if not self.settings.gradient_stop:
            return self._over(start, encoded, timesteps.first)[1][0]
        encoded = encoded._replace(signature=decisions.signature, **decisions.record._asdict())
        return self.policy(start.policy, encoded, timesteps.first)[1]

    def prediction_loss(self, start: GatedMerlinState, steps: Step, returns: Vector) -> Scalar:
        """KL(q ‖ p), and the errors of the decoders, per pixel."""
        settings, predictor, timesteps = self.settings, self.predictor, steps.timestep
        encoded = jax.vmap(self.encoder)(timesteps, steps.decision.fields)
        _, posterior = predictor.infer(start.predictor, encoded, timesteps.first)
        z = posterior.mean + jnp.exp(posterior.log_deviation) * steps.decision.noise
        present = Present.after(
            start.policy.episode, encoded._replace(code=posterior.mean), timesteps.first
        )
        actions = jax.vmap(self.actions.encode)(steps.decision.action)
        priors, predicted = predictor.foresee(start.policy.core[1], z, actions, present)

        later = jax.tree.map(lambda values: values[1:], posterior)
        loss = jax.vmap(Normal.divergence_from)(later, priors).sum() / len(z)
        if settings.reconstruction:
            seen = jax.vmap(self.encoder.rescaled)(timesteps)
            of_observation, of_feedback = jax.vmap(predictor.decoder.errors)(z, seen)
            loss += settings.observation_weight * of_observation.mean()
            loss += settings.action_weight * of_feedback.mean()
        signs = EMPHASIS * jnp.sign(steps.reward)
        near = [discounted_returns(signs, discount * ~steps.ended) for discount in _NEAR_DISCOUNTS]
        errors = optax.huber_loss(predicted, jnp.stack([returns, *near], axis=1))
        loss += settings.return_weight * errors.sum(axis=1).mean()
        return loss / max(predictor.decoder.pixels, 1)
