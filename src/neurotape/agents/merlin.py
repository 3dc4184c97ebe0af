"""MERLIN (Wayne et al. 2018): a predictor writes the memory, and a policy only reads it."""

from typing import NamedTuple, final

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import PRNGKeyArray, PyTree

from neurotape.agents.agent import Agent, Verdict
from neurotape.agents.networks import Mlp, Vector, joined, make_lstm
from neurotape.agents.predictor import Normal, Predictor, row_width
from neurotape.agents.reader import Reader
from neurotape.agents.senses import Encoder, Percept, feedback_size
from neurotape.agents.settings import Settings
from neurotape.memory import episodic
from neurotape.memory.products import Weights
from neurotape.rl.actions import Scalar
from neurotape.sequences.controllers import ControllerState, Lstm
from neurotape.worlds.world import Spaces


class Recall(NamedTuple):
    """A controller's state, and what it last read."""

    lstm: ControllerState
    reads: Vector
    weights: Weights


class MerlinState(NamedTuple):
    predictor: Recall
    policy: Recall
    memory: episodic.Episodes


class Belief(NamedTuple):
    prior: Normal
    posterior: Normal
    z: Vector
    features: Vector  # what the policy acts on
    read_weights: Weights  # the policy's, then the predictor's from the step before


@final
class Policy(eqx.Module):
    lstm: Lstm
    reader: Reader | None
    actor: Mlp
    critic: Mlp | None

    def __init__(self, spaces: Spaces, settings: Settings, key: PRNGKeyArray) -> None:
        keys, hidden = jax.random.split(key, 4), settings.units * settings.layers
        heads, queried = settings.policy_heads, settings.query_shortcut
        reader = Reader(hidden, heads, row_width(settings), settings, queried, keys[0])
        self.reader, reads = (reader, reader.size) if settings.memory else (None, 0)
        inputs = settings.width + feedback_size(spaces) * settings.shortcuts + reads
        self.lstm = make_lstm(inputs, settings, keys[1])
        sizes = [inputs + hidden, settings.head_units]
        self.actor = Mlp([*sizes, spaces.actions.parameters], 0.01, key=keys[2])
        self.critic = Mlp([*sizes, 1], 0.1, key=keys[3]) if settings.own_critic else None


@final
class Merlin(Agent):
    encoder: Encoder
    predictor: Predictor
    policy: Policy
    settings: Settings = eqx.field(static=True)
    noise_size: int = eqx.field(static=True)

    def __init__(self, spaces: Spaces, settings: Settings, key: PRNGKeyArray) -> None:
        keys = jax.random.split(key, 3)
        self.encoder = Encoder(spaces, settings, keys[0])
        self.predictor = Predictor(self.encoder.size, spaces, settings, keys[1])
        self.policy = Policy(spaces, settings, keys[2])
        self.settings, self.noise_size = settings, settings.width

    def initial_state(self) -> MerlinState:
        rows = self.settings.rows if self.settings.memory else 1

        def recall(part: Predictor | Policy) -> Recall:
            size, heads = (part.reader.size, part.reader.heads) if part.reader else (0, 0)
            return Recall(part.lstm.initial_state(), jnp.zeros(size), jnp.zeros((heads, rows)))

        memory = episodic.Episodes.empty(rows, row_width(self.settings))
        return MerlinState(recall(self.predictor), recall(self.policy), memory)

    def _recall(
        self, part: Predictor | Policy, before: Recall, x: Vector, memory: episodic.Episodes
    ) -> tuple[Recall, Vector]:
        """h = LSTM(x, m), and then h's keys read the memory. x starts with z, the query."""
        lstm, hidden = part.lstm(before.lstm, joined(x, before.reads))
        if part.reader is None:
            return before._replace(lstm=lstm), hidden
        return Recall(lstm, *part.reader(memory.matrix, hidden, x[: self.settings.width])), hidden

    def perceive(
        self, state: MerlinState, encoded: Vector, noise: Vector
    ) -> tuple[MerlinState, Belief]:
        hidden = joined(*(hidden for hidden, _ in state.predictor.lstm))
        prior, posterior = self.predictor.infer(hidden, state.predictor.reads, encoded)
        z = posterior.mean + jnp.exp(posterior.log_deviation) * noise
        seen = posterior.mean if self.settings.store_mean else z
        if self.settings.gradient_stop:
            seen = jax.lax.stop_gradient(seen)
        if self.settings.shortcuts:
            seen = joined(seen, encoded[-feedback_size(self.encoder.spaces) :])
        policy, hidden = self._recall(self.policy, state.policy, seen, state.memory)
        weights = jnp.concatenate([policy.weights, state.predictor.weights])
        belief = Belief(prior, posterior, z, joined(seen, hidden, policy.reads), weights)
        return state._replace(policy=policy), belief

    def judge(self, thought: Belief) -> Verdict:
        policy = self.policy.actor(thought.features)
        if self.policy.critic:
            return Verdict(policy, self.policy.critic(thought.features)[0])
        value = self.predictor.value(thought.z, self.actions.normalised(policy))
        return Verdict(policy, jax.lax.stop_gradient(value))  # `own_loss` trains it

    def commit(self, state: MerlinState, thought: Belief, encoded_action: Vector) -> MerlinState:
        x = joined(thought.z, encoded_action)
        predictor, _ = self._recall(self.predictor, state.predictor, x, state.memory)
        weights = jnp.concatenate([state.policy.weights, predictor.weights])
        stored = thought.posterior.mean if self.settings.store_mean else thought.z
        discount = self.settings.discount if self.settings.retroactive else None
        memory = episodic.write(episodic.note_reads(state.memory, weights), stored, discount)
        return MerlinState(predictor, state.policy, jax.lax.stop_gradient(memory))

    def own_loss(
        self,
        thought: Belief,
        percept: Percept,
        verdict: Verdict,
        encoded_action: Vector,
        return_: Scalar,
    ) -> Scalar:
        """KL(q ‖ p), and the errors of the decoders, per pixel."""
        settings, predictor, z = self.settings, self.predictor, thought.z
        loss = thought.posterior.divergence_from(thought.prior)
        if settings.reconstruction:
            of_observation, of_feedback = predictor.decoder.errors(z, percept)
            loss += of_observation + settings.action_weight * of_feedback
        weight, log_policy = settings.return_weight, self.actions.normalised(verdict.policy)
        if not weight:  # the policy may still need a value, but it no longer shapes z
            weight, z = 1.0, jax.lax.stop_gradient(z)
        loss += weight * predictor.return_error(z, log_policy, encoded_action, return_)
        return loss / max(predictor.decoder.pixels, 1)

    def in_predictor(self) -> PyTree:
        everything = jax.tree.map(lambda _: True, self)
        policy = jax.tree.map(lambda _: False, self.policy)
        return eqx.tree_at(lambda own: own.policy, everything, policy)
