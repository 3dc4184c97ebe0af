"""The default agent for a user's environment, around a memory read in parallel or a recurrent cell.

Its parts take any number of one environment's steps: all of a trajectory, or one while acting.
"""

import math
from typing import Any, NamedTuple, final

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from neurotape.agents.agent import Agent
from neurotape.agents.pointing import Ordinal, Pointer
from neurotape.agents.senses import Encoder, Encoding
from neurotape.agents.settings import Settings
from neurotape.agents.slots import ActionSlots, Firsts, Slots, SymbolSlots, symbols_among
from neurotape.memory import parallel
from neurotape.nn.mlp import Steps, Vector, linear, through
from neurotape.nn.traces import Traces
from neurotape.nn.trees import where
from neurotape.nn.unroll import unroll
from neurotape.rl.actions import Choices
from neurotape.rl.spaces import Spaces
from neurotape.rl.trajectory import Decision, PolicyOutput, TimeStep

_FEEDBACK_GAIN, _CLOCK_GAIN, _AGE_GAIN = 3.0, 0.3, 8.0
# Of the clock in a query, the present in a row, and the reads. Without it, noise from the traces
# swamps the search for the right row.
_EMPHASIS = 3.0


def _normed(x: Steps) -> Steps:
    return x * jax.lax.rsqrt(jnp.mean(x * x, axis=1, keepdims=True) + 1e-5)


@final
class ParallelCore(eqx.Module):
    """Traces of the past are written to a row at every step, and ask the questions."""

    traces: Traces
    writer: eqx.nn.Linear
    asker: eqx.nn.Linear
    ages: Float[Array, "heads rows"]
    size: int = eqx.field(static=True)

    def __init__(self, settings: Settings, key: PRNGKeyArray) -> None:
        keys, units, heads = jax.random.split(key, 3), settings.units, settings.policy_heads
        self.traces, self.ages = Traces(units, key=keys[0]), jnp.zeros((heads, settings.rows))
        self.writer = linear(2 * units, settings.width, key=keys[1])
        questions = heads * (settings.width + parallel.CLOCK)
        self.asker = linear(2 * units + parallel.CLOCK, questions, 0.3, key=keys[2])
        self.size = 2 * units + heads * settings.width

    def initial_state(self) -> Any:
        rows = jnp.zeros((self.ages.shape[1] - 1, len(self.writer.weight)))
        return self.traces.initial_state(), rows

    def __call__(
        self, state: Any, xs: Steps, first: Firsts, times: Int[Array, " time"]
    ) -> tuple[Any, Steps]:
        past, (sums, peaks) = self.traces(state[0], xs, first)
        heads, rows = self.ages.shape
        queries = through(self.asker, xs, sums, _EMPHASIS * parallel.clock(times))
        # Heads start with weights from even to 1/age, which favours no scale of time.
        recency = np.linspace(0, 1, heads)[:, None] * np.log1p(np.arange(rows))
        matrix, reads = parallel.write_and_read(
            state[1],
            through(self.writer, xs, sums / _EMPHASIS),
            queries.reshape(len(xs), heads, -1),
            _AGE_GAIN * self.ages - recency,
            times,
        )
        return (past, matrix), jnp.hstack([sums, peaks, _EMPHASIS * reads])


@final
class RecurrentCore(eqx.Module):
    cell: Any
    size: int = eqx.field(static=True)

    def __init__(self, cell: Any, inputs: int) -> None:
        self.cell = cell
        self.size = jax.eval_shape(lambda: cell(cell.initial_state(), jnp.zeros(inputs)))[1].size

    def initial_state(self) -> Any:
        return self.cell.initial_state()

    def __call__(self, state: Any, xs: Steps, first: Firsts, times: Any) -> tuple[Any, Steps]:
        """The state is that after a single step; a longer replay needs none."""

        def step(cell: Any, state: Any, inputs: Any) -> Any:
            return cell(where(inputs[0], cell.initial_state(), state), inputs[1])

        if len(xs) > 1:
            return None, unroll(step, self.cell, state, first, xs)
        state, output = step(self.cell, state, (first[0], xs[0]))
        return state, output[None]


class GatedState(NamedTuple):
    core: Any
    action_slots: Slots | None
    symbol_slots: Slots | None
    time: Int[Array, ""]  # since the episode began


@final
class GatedAgent(Agent):
    """An embedding, a core, and a gated layer that relates what is seen to what is recalled."""

    encoder: Encoder
    embedder: eqx.nn.Linear
    core: ParallelCore | RecurrentCore
    symbol_slots: SymbolSlots | None
    mixer: eqx.nn.Linear
    refiner: eqx.nn.Linear
    actor: eqx.nn.Linear
    critic: eqx.nn.Linear
    action_slots: ActionSlots | None
    ordinal: Ordinal | None
    pointer: Pointer | None
    noise_size: int = eqx.field(static=True)

    def __init__(
        self, make_cell: Any, spaces: Spaces, settings: Settings, key: PRNGKeyArray
    ) -> None:
        """With no `make_cell`, its core is the parallel memory."""
        keys, units, hidden = jax.random.split(key, 11), settings.units, settings.head_units
        self.encoder, self.noise_size = Encoder(spaces, settings, keys[0]), 0
        self.core = (
            RecurrentCore(make_cell(units, units, key=keys[2]), units)
            if make_cell
            else ParallelCore(settings, keys[2])
        )
        self.symbol_slots = self.action_slots = self.ordinal = self.pointer = None
        if settings.symbol_slots and symbols_among(spaces.categories):
            self.symbol_slots = SymbolSlots(
                spaces.categories, units, settings.symbol_slots, keys[8]
            )
        if isinstance(actions := self.actions, Choices):
            ordered = settings.ordered_actions and max(actions.sizes) > 2
            if width := settings.action_slots:
                seen = units + min(units, self.core.size)
                self.action_slots = ActionSlots(actions, seen, hidden, width, ordered, keys[7])
            if ordered:
                self.ordinal = Ordinal(actions, hidden, keys[9])
            if settings.pointer and spaces.items and actions.width == math.prod(actions.sizes):
                self.pointer = Pointer(self.encoder.spaces, hidden, keys[10])
        seen = self.encoder.size + 1 + (self.pointer.size if self.pointer else 0)
        recalled = self.core.size + (self.symbol_slots.size if self.symbol_slots else 0)
        self.embedder = linear(seen, units, 2.0, key=keys[1])
        self.mixer = linear(units + recalled + parallel.CLOCK, 2 * hidden, key=keys[3])
        self.refiner = linear(hidden, hidden, key=keys[4])
        self.actor = linear(hidden, actions.parameters, 0.01, key=keys[5])
        self.critic = linear(hidden, 2, 0.1, key=keys[6])

    @property
    def span(self) -> int | None:
        return self.core.ages.shape[1] if isinstance(self.core, ParallelCore) else None

    def initial_state(self) -> GatedState:
        slots = [part and part.initial_state() for part in (self.action_slots, self.symbol_slots)]
        return GatedState(self.core.initial_state(), slots[0], slots[1], jnp.zeros((), int))

    def _over(
        self, state: Any, encoded: Encoding, first: Firsts
    ) -> tuple[GatedState, PolicyOutput]:
        signature, code, feedback, observation = encoded
        (core, action_slots, symbol_slots, time), steps = state, jnp.arange(len(first))
        times = steps - jax.lax.cummax(jnp.where(first, steps, -1 - time))
        taken = feedback[:, : self.actions.width]
        if self.pointer:
            items = jax.vmap(self.pointer.items)(observation)
            feedback = jnp.hstack([feedback, jnp.sum(taken[..., None] * items, axis=1)])
        xs = through(self.embedder, signature, code, _FEEDBACK_GAIN * feedback, first[:, None])
        xs = _normed(jax.nn.silu(xs))

        core, recalled = self.core(core, xs, first, times)
        seen = jnp.hstack([xs, recalled[:, : xs.shape[1]]])
        if self.symbol_slots:
            symbol_slots, reads = self.symbol_slots(symbol_slots, xs, observation.categories, first)
            recalled = jnp.hstack([recalled, reads])

        mixed = through(self.mixer, xs, recalled, _CLOCK_GAIN * parallel.clock(times))
        features, gate = jnp.split(mixed, 2, axis=1)
        features = _normed(features * jax.nn.silu(gate))
        features += jax.nn.silu(through(self.refiner, features))

        policy = through(self.actor, features)
        if self.action_slots:
            action_slots, logits = self.action_slots(action_slots, seen, features, taken, first)
            policy += logits
        if self.ordinal:
            policy += self.ordinal(features)
        if self.pointer:
            policy += self.pointer(features, items)
        output = PolicyOutput(policy, *through(self.critic, features).T)
        return GatedState(core, action_slots, symbol_slots, times[-1]), output

    def core_step(
        self, state: GatedState, encoded: Encoding, first: Bool[Array, ""], noise: Vector
    ) -> tuple[GatedState, PolicyOutput]:
        state, output = self._over(
            state, *jax.tree.map(lambda x: jnp.asarray(x)[None], (encoded, first))
        )
        return state, jax.tree.map(lambda x: x[0], output)

    def heads(self, activations: PolicyOutput) -> PolicyOutput:
        return activations

    def policy_outputs(
        self, start: GatedState, timesteps: TimeStep, decisions: Decision
    ) -> PolicyOutput:
        return self._over(start, jax.vmap(self.encoder)(timesteps), timesteps.first)[1]
