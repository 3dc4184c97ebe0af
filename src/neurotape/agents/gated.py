"""The default agent for a user's environment, around a memory read in parallel or a recurrent cell.

Its parts take any number of one environment's steps: all of a trajectory, or one while acting.
"""

from typing import Any, NamedTuple, final

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from neurotape.agents.agent import Agent
from neurotape.agents.senses import Encoder, Encoding
from neurotape.agents.settings import Settings
from neurotape.memory import parallel
from neurotape.nn.mlp import Vector, linear
from neurotape.nn.traces import Traces
from neurotape.nn.trees import where
from neurotape.nn.unroll import unroll
from neurotape.rl.actions import Gaussian
from neurotape.rl.spaces import Spaces
from neurotape.rl.trajectory import Decision, PolicyOutput, TimeStep

Steps = Float[Array, "time _"]
Firsts = Bool[Array, " time"]
_FEEDBACK_GAIN, _CLOCK_GAIN, _AGE_GAIN = 3.0, 0.3, 8.0
# Of the clock in a query, the present in a row, and the reads. Without it, noise from the traces
# swamps the search for the right row.
_EMPHASIS = 3.0
_SLOWEST_SLOT = 64  # writes


def _through(layer: eqx.nn.Linear, *parts: Steps) -> Steps:
    return jax.vmap(layer)(jnp.hstack(parts))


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
        queries = _through(self.asker, xs, sums, _EMPHASIS * parallel.clock(times))
        # Heads start with weights from even to 1/age, which favours no scale of time.
        recency = np.linspace(0, 1, heads)[:, None] * np.log1p(np.arange(rows))
        matrix, reads = parallel.write_and_read(
            state[1],
            _through(self.writer, xs, sums / _EMPHASIS),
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


@final
class ActionSlots(eqx.Module):
    """A slot for each choice sums what followed it in this episode, and adds to its logit.

    Every choice is scored by the same weights, so what is learned of one holds for all.
    """

    writer: eqx.nn.Linear
    asker: eqx.nn.Linear

    def __init__(self, written_from: int, asked_from: int, width: int, key: PRNGKeyArray) -> None:
        keys = jax.random.split(key)
        self.writer = linear(written_from, width, key=keys[0])
        self.asker = linear(asked_from, width, 0.01, key=keys[1])

    def __call__(
        self,
        slots: Float[Array, "width choices"],
        seen: Steps,
        asking: Steps,
        taken: Steps,
        first: Firsts,
    ) -> tuple[Array, Steps]:
        fading = np.geomspace(1, 1 / _SLOWEST_SLOT, len(slots), dtype=np.float32)[:, None]

        def step(slots: Array, inputs: Any) -> tuple[Array, Array]:
            written, taken, going = inputs
            slots = (slots + taken[None] * (written[:, None] - fading * slots)) * going
            return slots, slots

        slots, over_time = jax.lax.scan(step, slots, (_through(self.writer, seen), taken, ~first))
        return slots, (_through(self.asker, asking)[..., None] * over_time).mean(axis=1)


class GatedState(NamedTuple):
    core: Any
    slots: Float[Array, "width choices"]
    time: Int[Array, ""]  # since the episode began


@final
class GatedAgent(Agent):
    """An embedding, a core, and a gated layer that relates what is seen to what is recalled."""

    encoder: Encoder
    embedder: eqx.nn.Linear
    core: ParallelCore | RecurrentCore
    slots: ActionSlots | None
    mixer: eqx.nn.Linear
    refiner: eqx.nn.Linear
    actor: eqx.nn.Linear
    critic: eqx.nn.Linear
    noise_size: int = eqx.field(static=True)

    def __init__(
        self, make_cell: Any, spaces: Spaces, settings: Settings, key: PRNGKeyArray
    ) -> None:
        """With no `make_cell`, its core is the parallel memory."""
        keys, units, hidden = jax.random.split(key, 8), settings.units, settings.head_units
        self.encoder, self.noise_size = Encoder(spaces, settings, keys[0]), 0
        self.embedder = linear(self.encoder.size + 1, units, 2.0, key=keys[1])
        self.core = (
            RecurrentCore(make_cell(units, units, key=keys[2]), units)
            if make_cell
            else ParallelCore(settings, keys[2])
        )
        self.mixer = linear(units + self.core.size + parallel.CLOCK, 2 * hidden, key=keys[3])
        self.refiner = linear(hidden, hidden, key=keys[4])
        self.actor = linear(hidden, self.actions.parameters, 0.01, key=keys[5])
        self.critic = linear(hidden, 1, 0.1, key=keys[6])
        slotted = settings.action_slots and not isinstance(self.actions, Gaussian)
        seen = units + min(units, self.core.size)
        self.slots = ActionSlots(seen, hidden, settings.action_slots, keys[7]) if slotted else None

    @property
    def span(self) -> int | None:
        return self.core.ages.shape[1] if isinstance(self.core, ParallelCore) else None

    def initial_state(self) -> GatedState:
        slots = jnp.zeros((len(self.slots.writer.weight) if self.slots else 0, self.actions.width))
        return GatedState(self.core.initial_state(), slots, jnp.zeros((), int))

    def _over(
        self, state: GatedState, encoded: Encoding, first: Firsts
    ) -> tuple[GatedState, PolicyOutput]:
        signature, code, feedback = encoded
        xs = _through(self.embedder, signature, code, _FEEDBACK_GAIN * feedback, first[:, None])
        xs, steps = _normed(jax.nn.silu(xs)), jnp.arange(len(first))
        times = steps - jax.lax.cummax(jnp.where(first, steps, -1 - state.time))
        core, recalled = self.core(state.core, xs, first, times)
        mixed = _through(self.mixer, xs, recalled, _CLOCK_GAIN * parallel.clock(times))
        features, gate = jnp.split(mixed, 2, axis=1)
        features = _normed(features * jax.nn.silu(gate))
        features += jax.nn.silu(_through(self.refiner, features))
        policy, slots = _through(self.actor, features), state.slots
        if self.slots:
            seen, taken = (
                jnp.hstack([xs, recalled[:, : xs.shape[1]]]),
                feedback[:, : policy.shape[1]],
            )
            slots, bonus = self.slots(slots, seen, features, taken, first)
            policy += bonus
        return GatedState(core, slots, times[-1]), PolicyOutput(
            policy, _through(self.critic, features)[:, 0]
        )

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
