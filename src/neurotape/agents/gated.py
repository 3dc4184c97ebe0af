"""The default agent for a user's environment, around a memory read in parallel or a recurrent cell.

Its parts take any number of one environment's steps: all of a trajectory, or one while acting.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple, final

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, PRNGKeyArray

from neurotape.agents.agent import Agent
from neurotape.agents.parallel_core import Episode, ParallelCore, Present
from neurotape.agents.patches import contrast_of
from neurotape.agents.pointing import Ordinal, Pointer
from neurotape.agents.senses import Encoder, Encoding
from neurotape.agents.settings import Settings
from neurotape.agents.slots import ActionSlots, Firsts, Slots, SymbolSlots, symbols_among
from neurotape.memory import parallel
from neurotape.nn.mlp import Steps, Vector, linear, normed, through
from neurotape.nn.trees import where
from neurotape.nn.unroll import unroll
from neurotape.rl.actions import Actions, Choices
from neurotape.rl.spaces import Spaces
from neurotape.rl.trajectory import Decision, PolicyOutput, TimeStep

_FEEDBACK_GAIN, _CLOCK_GAIN = 3.0, 0.3
_REDRAWING = 1.5  # the weight of a view's mean squared error


def embedded(embedder: eqx.nn.Linear, encoded: Encoding, feedback: Steps, first: Firsts) -> Steps:
    likeness = jax.lax.stop_gradient(encoded.likeness)  # only what the heads find shapes it
    seen = encoded.signature, likeness, encoded.code, _FEEDBACK_GAIN * feedback, first[:, None]
    return normed(jax.nn.silu(through(embedder, *seen)))


def gated(mixed: Steps) -> Steps:
    features, gate = jnp.split(mixed, 2, axis=1)
    return normed(features * jax.nn.silu(gate))


def one_step(over: Callable[..., Any], state: Any, *inputs: Any) -> tuple[Any, Any]:
    """Of a function over time, which gives a state and outputs."""
    state, outputs, *_ = over(state, *jax.tree.map(lambda x: jnp.asarray(x)[None], inputs))
    return state, jax.tree.map(lambda x: x[0], outputs)


@final
class RecurrentCore(eqx.Module):
    cell: Any
    size: int = eqx.field(static=True)

    def __init__(self, cell: Any, inputs: int) -> None:
        self.cell = cell
        self.size = jax.eval_shape(lambda: cell(cell.initial_state(), jnp.zeros(inputs)))[1].size

    def initial_state(self) -> Any:
        return self.cell.initial_state()

    def __call__(self, state: Any, xs: Steps, present: Present) -> tuple[Any, Steps]:
        """The state is that after a single step; a longer replay needs none."""

        def step(cell: Any, state: Any, inputs: Any) -> Any:
            return cell(where(inputs[0], cell.initial_state(), state), inputs[1])

        if len(xs) > 1:
            return None, unroll(step, self.cell, state, present.first, xs)
        state, output = step(self.cell, state, (present.first[0], xs[0]))
        return state, output[None]


class GatedState(NamedTuple):
    core: Any
    action_slots: Slots | None
    symbol_slots: Slots | None
    episode: Episode


@final
class GatedPolicy(eqx.Module):
    """An embedding, a core, and a gated layer that relates what is seen to what is recalled."""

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
    actions: Actions = eqx.field(static=True)
    cells: int = eqx.field(static=True)

    def __init__(
        self,
        core: ParallelCore | RecurrentCore,
        inputs: int,
        encoder: Encoder,
        settings: Settings,
        keys: PRNGKeyArray,
    ) -> None:
        units, hidden, spaces = settings.units, settings.head_units, encoder.spaces
        self.core, self.actions, self.cells = core, spaces.actions, encoder.cells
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
                self.pointer = Pointer(spaces, hidden, keys[10])
        seen = inputs + 1 + (self.pointer.size if self.pointer else 0)
        recalled = self.core.size + (self.symbol_slots.size if self.symbol_slots else 0)
        self.embedder = linear(seen, units, 2.0, key=keys[1])
        self.mixer = linear(units + recalled + parallel.CLOCK, 2 * hidden, key=keys[3])
        self.refiner = linear(hidden, hidden, key=keys[4])
        self.actor = linear(hidden, actions.parameters, 0.01, key=keys[5])
        self.critic = linear(hidden, 2, 0.1, key=keys[6])

    def initial_state(self) -> GatedState:
        slots = [part and part.initial_state() for part in (self.action_slots, self.symbol_slots)]
        return GatedState(
            self.core.initial_state(), slots[0], slots[1], Episode.unbegun(self.cells)
        )

    def __call__(
        self, state: Any, encoded: Encoding, first: Firsts
    ) -> tuple[GatedState, PolicyOutput, Steps]:
        """The last state, and each step's output and embedding."""
        core, action_slots, symbol_slots, episode = state
        present = Present.after(episode, encoded, first)
        feedback, observation = encoded.feedback, encoded.observation
        taken = feedback[:, : self.actions.width]
        if self.pointer:
            items = jax.vmap(self.pointer.items)(observation)
            feedback = jnp.hstack([feedback, jnp.sum(taken[..., None] * items, axis=1)])
        xs = embedded(self.embedder, encoded, feedback, first)

        core, recalled = self.core(core, xs, present)
        seen = jnp.hstack([xs, recalled[:, : xs.shape[1]]])
        if self.symbol_slots:
            symbol_slots, reads = self.symbol_slots(symbol_slots, xs, observation.categories, first)
            recalled = jnp.hstack([recalled, reads])

        clock = _CLOCK_GAIN * parallel.clock(present.episode.time)
        features = gated(through(self.mixer, xs, recalled, clock))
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
        episode = jax.tree.map(lambda values: values[-1], present.episode)
        return GatedState(core, action_slots, symbol_slots, episode), output, xs


@final
class GatedAgent(Agent):
    """Reward trains all of it. Where it sees cells, its embedding also learns to redraw them."""

    encoder: Encoder
    policy: GatedPolicy
    decoder: eqx.nn.Linear | None
    noise_size: int = eqx.field(static=True)

    def __init__(
        self, make_cell: Any, spaces: Spaces, settings: Settings, key: PRNGKeyArray
    ) -> None:
        """With no `make_cell`, its core is the parallel memory."""
        keys, units = jax.random.split(key, 11), settings.units
        self.encoder = encoder = Encoder(spaces, settings, keys[0])
        core = (
            RecurrentCore(make_cell(units, units, key=keys[2]), units)
            if make_cell
            else ParallelCore(encoder.cells, settings, writes=True, key=keys[2])
        )
        self.policy, self.noise_size = GatedPolicy(core, encoder.size, encoder, settings, keys), 0
        drawn = sum(map(math.prod, encoder.fields))
        self.decoder = linear(units, drawn, 0.1, key=jax.random.fold_in(key, 11)) if drawn else None

    @property
    def span(self) -> int | None:
        core = self.policy.core
        return core.heads.rows if isinstance(core, ParallelCore) else None

    def initial_state(self) -> GatedState:
        return self.policy.initial_state()

    def core_step(
        self, state: GatedState, encoded: Encoding, first: Bool[Array, ""], noise: Vector
    ) -> tuple[GatedState, PolicyOutput]:
        return one_step(self.policy, state, encoded, first)

    def heads(self, activations: PolicyOutput) -> PolicyOutput:
        return activations

    def policy_outputs(
        self, start: GatedState, timesteps: TimeStep, decisions: Decision
    ) -> PolicyOutput:
        encoded = jax.vmap(self.encoder)(timesteps, decisions.fields)
        _, output, xs = self.policy(start, encoded, timesteps.first)
        if not self.decoder:
            return output
        seen = jnp.hstack(
            [jax.lax.collapse(jax.vmap(contrast_of)(field), 1) for field in encoded.fields]
        )
        errors = jnp.mean((through(self.decoder, xs) - seen) ** 2, axis=1)
        return output._replace(error=_REDRAWING * errors)
