"""Agents trained end to end by reward: RL-LSTM, RL-MEM and RL-DNC (Wayne et al. 2018, Figure 1)."""

from typing import Any, NamedTuple, final

import equinox as eqx
import jax
from jaxtyping import Array, Bool, PRNGKeyArray

from neurotape.agents.agent import Agent
from neurotape.agents.networks import Actor, Products, make_lstm, slow_to_forget
from neurotape.agents.reader import Reader, Reading, RowShape
from neurotape.agents.senses import Encoder, Encoding, feedback_size
from neurotape.agents.settings import Settings
from neurotape.memory import episodic
from neurotape.memory.dnc import DncMemory
from neurotape.memory.products import Weights
from neurotape.nn.cell import Cell, CellState
from neurotape.nn.controllers import ControllerState, Lstm
from neurotape.nn.mlp import Mlp, Vector, joined, linear
from neurotape.nn.trees import where
from neurotape.rl.spaces import Spaces
from neurotape.rl.trajectory import PolicyOutput


class Activations(NamedTuple):
    features: Vector
    read_weights: Weights | None = None


@final
class LstmCore(eqx.Module):
    lstm: Lstm
    size: int = eqx.field(static=True)

    def __init__(self, encoder: Encoder, settings: Settings, key: PRNGKeyArray) -> None:
        self.lstm = make_lstm(encoder.size, settings, key)
        self.size = settings.units * settings.layers

    def initial_state(self) -> ControllerState:
        return self.lstm.initial_state()

    def __call__(self, state: ControllerState, x: Encoding) -> tuple[ControllerState, Activations]:
        state, hidden = self.lstm(state, x.vector)
        return state, Activations(hidden)


class MemoryCoreState(NamedTuple):
    lstm: ControllerState
    reading: Reading
    memory: episodic.Episodes


@final
class MemoryCore(eqx.Module):
    """The LSTM gives a key and a vector to write. Gradients pass through both."""

    lstm: Lstm
    writer: eqx.nn.Linear
    reader: Reader
    shortcuts: bool = eqx.field(static=True)
    size: int = eqx.field(static=True)

    def __init__(self, encoder: Encoder, settings: Settings, key: PRNGKeyArray) -> None:
        keys, hidden = jax.random.split(key, 3), settings.units * settings.layers
        row = RowShape.of(encoder.signature_size, feedback_size(encoder.spaces), settings, False)
        heads, self.shortcuts = settings.policy_heads, settings.shortcuts
        self.reader = Reader(hidden, heads, row, settings, True, keys[0])
        self.writer = linear(encoder.size if self.shortcuts else hidden, row.state, key=keys[1])
        self.lstm = make_lstm(encoder.size + self.reader.size, settings, keys[2])
        self.size = hidden + self.reader.size * self.shortcuts

    def initial_state(self) -> MemoryCoreState:
        memory = episodic.Episodes.empty(self.reader.rows, self.reader.row.width)
        return MemoryCoreState(self.lstm.initial_state(), self.reader.nothing(), memory)

    def __call__(self, state: MemoryCoreState, x: Encoding) -> tuple[MemoryCoreState, Activations]:
        lstm, hidden = self.lstm(state.lstm, joined(x.vector, state.reading.values))
        if self.shortcuts:
            row = joined(x.signature, self.writer(x.vector), x.feedback)
        else:
            row = joined(x.signature, self.writer(hidden))
        reading = self.reader(state.memory.matrix, state.reading, hidden, row)
        memory = episodic.note_reads(state.memory, reading.weights)
        evicted = episodic.least_used(memory)
        memory = episodic.write(memory, row, None, evicted)
        features = joined(hidden, reading.values) if self.shortcuts else hidden
        after = MemoryCoreState(lstm, reading.after_write(evicted), memory)
        return after, Activations(features, reading.weights)


@final
class DncCore(eqx.Module):
    cell: Cell
    rows: int = eqx.field(static=True)
    size: int = eqx.field(static=True)

    def __init__(self, encoder: Encoder, settings: Settings, key: PRNGKeyArray) -> None:
        self.rows, self.size = settings.rows, settings.units * settings.layers
        cell = Cell(
            encoder.size,
            self.size,
            DncMemory(
                settings.width, settings.policy_heads, strength_scale=settings.strength_scale
            ),
            units=settings.units,
            layers=settings.layers,
            shortcuts=settings.shortcuts,
            gate_biases=settings.long_memory,
            key=key,
        )
        slowed = eqx.tree_at(lambda tree: tree.controller, cell, replace_fn=slow_to_forget)
        self.cell = slowed if settings.long_memory else cell

    def initial_state(self) -> CellState:
        return self.cell.initial_state(self.rows)

    def __call__(self, state: CellState, x: Encoding) -> tuple[CellState, Activations]:
        state, output = self.cell(state, x.vector)
        return state, Activations(output, state.memory.read_weights)


CORES: dict[str, Any] = {
    "rl-lstm": LstmCore,
    "rl-mem": MemoryCore,
    "rl-dnc": DncCore,
}


@final
class Baseline(Agent):
    """The action and value networks see the encoding, and the output of a core."""

    encoder: Encoder
    core: LstmCore | MemoryCore | DncCore
    products: Products
    actor: Actor
    critic: Mlp
    noise_size: int = eqx.field(static=True)

    def __init__(self, model: str, spaces: Spaces, settings: Settings, key: PRNGKeyArray) -> None:
        keys = jax.random.split(key, 4)
        self.encoder, self.noise_size = Encoder(spaces, settings, keys[0]), 0
        self.core = CORES[model](self.encoder, settings, keys[1])
        self.products = Products(self.encoder.size + self.core.size, settings, key)
        sizes = [self.products.size, settings.head_units]
        self.actor = Actor(sizes[0], self.actions.parameters, settings, keys[2])
        self.critic = Mlp([*sizes, 1], 0.1, key=keys[3])

    @property
    def span(self) -> int | None:
        return self.core.reader.rows if isinstance(self.core, MemoryCore) else None

    def initial_state(self) -> Any:
        return self.core.initial_state()

    def core_step(
        self, state: Any, encoded: Encoding, first: Bool[Array, ""], noise: Vector
    ) -> tuple[Any, Activations]:
        state = where(first, self.initial_state(), state)
        state, activations = self.core(state, encoded)
        return state, activations._replace(features=joined(encoded.vector, activations.features))

    def heads(self, activations: Activations) -> PolicyOutput:
        features = self.products(activations.features)
        return PolicyOutput(self.actor(features), self.critic(features)[0])
