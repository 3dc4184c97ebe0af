"""MERLIN (Wayne et al. 2018): a predictor writes the memory, and a policy only reads it."""

from typing import Any, NamedTuple, final

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Int, PRNGKeyArray

from neurotape.agents.agent import PredictiveAgent
from neurotape.agents.networks import Actor, Products, make_lstm
from neurotape.agents.predictor import Normal, Predictor
from neurotape.agents.reader import Reader, Reading, RowShape
from neurotape.agents.senses import Encoder, Encoding, feedback_size
from neurotape.agents.settings import Settings
from neurotape.memory import episodic
from neurotape.memory.products import Weights
from neurotape.nn.controllers import ControllerState, Lstm
from neurotape.nn.mlp import Mlp, Vector, joined
from neurotape.nn.trees import where
from neurotape.nn.unroll import unroll
from neurotape.rl.actions import Parameters, Scalar
from neurotape.rl.spaces import Spaces
from neurotape.rl.trajectory import Decision, PolicyOutput, Step, TimeStep


class Recall(NamedTuple):
    """A controller's state, and what it last read."""

    lstm: ControllerState
    reading: Reading

    @property
    def hidden(self) -> Vector:
        return joined(*(hidden for hidden, _ in self.lstm))

    def following(self, entry: "Entry") -> "Recall":
        return Recall(self.lstm, self.reading.after_write(entry.evicted))


class MerlinState(NamedTuple):
    predictor: Recall
    policy: Recall
    memory: episodic.Episodes


class Belief(NamedTuple):
    prior: Normal
    posterior: Normal
    z: Vector
    row: Vector  # to be written
    features: Vector  # what the policy acts on
    read_weights: Weights | None  # the policy's, then the predictor's from the step before


class Entry(NamedTuple):
    """A write. With these, the policy is replayed without the predictor."""

    row: Vector
    evicted: Int[Array, ""]


@final
class Policy(eqx.Module):
    lstm: Lstm
    reader: Reader | None
    actor: Actor
    critic: Mlp | None
    products: Products

    def __init__(
        self, row: RowShape, spaces: Spaces, settings: Settings, key: PRNGKeyArray
    ) -> None:
        keys, hidden = jax.random.split(key, 4), settings.units * settings.layers
        reader = Reader(hidden, settings.policy_heads, row, settings, True, keys[0])
        self.reader, reads = (reader, reader.size) if settings.memory else (None, 0)
        inputs = row.state + feedback_size(spaces) * settings.shortcuts + reads
        self.lstm = make_lstm(inputs, settings, keys[1])
        self.products = Products(inputs + hidden, settings, key)
        self.actor = Actor(self.products.size, spaces.actions.parameters, settings, keys[2])
        critic = Mlp([self.products.size, settings.head_units, 1], 0.1, key=keys[3])
        self.critic = critic if settings.own_critic else None

    def __call__(self, features: Vector) -> tuple[Parameters, Scalar | None]:
        features = self.products(features)
        return self.actor(features), self.critic(features)[0] if self.critic else None


def _recall(
    part: Predictor | Policy, before: Recall, x: Vector, row: Vector, memory: episodic.Episodes
) -> Recall:
    """h = LSTM(x, m), and then h's keys read the memory."""
    lstm, hidden = part.lstm(before.lstm, joined(x, before.reading.values))
    if part.reader is None:
        return Recall(lstm, before.reading)
    return Recall(lstm, part.reader(memory.matrix, before.reading, hidden, row))


@final
class Merlin(PredictiveAgent):
    encoder: Encoder
    predictor: Predictor
    policy: Policy
    settings: Settings = eqx.field(static=True)
    row: RowShape = eqx.field(static=True)
    noise_size: int = eqx.field(static=True)

    def __init__(self, spaces: Spaces, settings: Settings, key: PRNGKeyArray) -> None:
        keys = jax.random.split(key, 3)
        self.encoder = Encoder(spaces, settings, keys[0])
        spaces = self.encoder.spaces
        signature, feedback = self.encoder.signature_size, feedback_size(spaces)
        self.row = RowShape.of(signature, feedback, settings, settings.retroactive)
        self.predictor = Predictor(self.encoder.size, self.row, spaces, settings, keys[1])
        self.policy = Policy(self.row, spaces, settings, keys[2])
        self.settings, self.noise_size = settings, settings.width

    def initial_state(self) -> MerlinState:
        def recall(part: Predictor | Policy) -> Recall:
            unread = Reading(jnp.zeros(0), jnp.zeros((0, 1)))
            return Recall(
                part.lstm.initial_state(), part.reader.nothing() if part.reader else unread
            )

        rows = self.settings.rows if self.settings.memory else 1
        memory = episodic.Episodes.empty(rows, self.row.width)
        return MerlinState(recall(self.predictor), recall(self.policy), memory)

    def _consult(
        self, before: Recall, row: Vector, memory: episodic.Episodes
    ) -> tuple[Recall, Vector]:
        """The policy's next state, and its features."""
        seen = row[self.row.signature :]
        after = _recall(self.policy, before, seen, row, memory)
        return after, joined(seen, after.hidden, after.reading.values)

    def _written(self, memory: episodic.Episodes, entry: Entry) -> episodic.Episodes:
        discount = self.settings.discount if self.settings.retroactive else None
        return jax.lax.stop_gradient(episodic.write(memory, entry.row, discount, entry.evicted))

    def core_step(
        self, state: MerlinState, encoded: Encoding, first: Bool[Array, ""], noise: Vector
    ) -> tuple[MerlinState, Belief]:
        state = where(first, self.initial_state(), state)
        settings, past = self.settings, state.predictor
        prior, posterior = self.predictor.infer(past.hidden, past.reading.values, encoded.vector)
        z = posterior.mean + jnp.exp(posterior.log_deviation) * noise
        row = joined(encoded.signature, posterior.mean if settings.store_mean else z)
        row = joined(row, encoded.feedback) if settings.shortcuts else row
        row = jax.lax.stop_gradient(row) if settings.gradient_stop else row
        policy, features = self._consult(state.policy, row, state.memory)
        weights = jnp.concatenate([policy.reading.weights, past.reading.weights])
        return state._replace(policy=policy), Belief(prior, posterior, z, row, features, weights)

    def heads(self, activations: Belief) -> PolicyOutput:
        policy, value = self.policy(activations.features)
        if value is not None:
            return PolicyOutput(policy, value)
        value = self.predictor.value(activations.z, self.actions.normalised(policy))
        return PolicyOutput(policy, jax.lax.stop_gradient(value))  # `prediction_loss` trains it

    def commit(
        self, state: MerlinState, activations: Belief, encoded_action: Vector
    ) -> tuple[MerlinState, Entry]:
        x = joined(activations.z, encoded_action)
        predictor = _recall(self.predictor, state.predictor, x, activations.row, state.memory)
        weights = jnp.concatenate([state.policy.reading.weights, predictor.reading.weights])
        memory = episodic.note_reads(state.memory, weights)
        entry = Entry(activations.row, episodic.least_used(memory))
        controllers = predictor.following(entry), state.policy.following(entry)
        return MerlinState(*controllers, self._written(memory, entry)), entry

    def policy_outputs(
        self, start: MerlinState, timesteps: TimeStep, decisions: Decision
    ) -> PolicyOutput:
        """Behind the gradient stop, the rows as they were written are all that the policy needs."""
        if not self.settings.gradient_stop:
            return super().policy_outputs(start, timesteps, decisions)

        def step(agent: Merlin, state: Any, inputs: Any) -> tuple[Any, Vector]:
            (first, entry), _ = inputs
            before, memory = where(first, agent.initial_state()[1:], state)
            after, features = agent._consult(before, entry.row, memory)
            return (after.following(entry), agent._written(memory, entry)), features

        features = unroll(step, self, start[1:], (timesteps.first, decisions.record), ())
        policies, values = jax.vmap(self.policy)(features)
        return PolicyOutput(policies, decisions.value if values is None else values)

    def prediction_loss(self, start: MerlinState, steps: Step, returns: Vector) -> Scalar:
        timesteps, decisions = steps.timestep, steps.decision

        def needed(belief: Belief) -> Belief:
            features = jax.lax.stop_gradient(belief.features)
            return belief._replace(features=features, read_weights=None)

        activations = self.replay(start, timesteps, decisions, needed)
        return jax.vmap(self._free_energy)(activations, timesteps, decisions.action, returns).mean()

    def _free_energy(
        self, activations: Belief, timestep: TimeStep, action: Array, return_: Scalar
    ) -> Scalar:
        """KL(q ‖ p), and the errors of the decoders, per pixel."""
        settings, predictor, z = self.settings, self.predictor, activations.z
        loss = activations.posterior.divergence_from(activations.prior)
        if settings.reconstruction:
            of_observation, of_feedback = predictor.decoder.errors(
                z, self.encoder.rescaled(timestep)
            )
            loss += settings.observation_weight * of_observation
            loss += settings.action_weight * of_feedback
        weight = settings.return_weight
        if not weight:  # the policy may still need a value, but it no longer shapes z
            weight, z = 1.0, jax.lax.stop_gradient(z)
        log_policy = self.actions.normalised(self.policy(activations.features)[0])
        loss += weight * predictor.return_error(z, log_policy, self.actions.encode(action), return_)
        return loss / max(predictor.decoder.pixels, 1)
