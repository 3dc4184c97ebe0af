"""Agents trained end to end by reward: RL-LSTM, RL-MEM and RL-DNC (Wayne et al. 2018, Figure 1)."""

from typing import Any, NamedTuple, final

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import PRNGKeyArray

from neurotape.agents.agent import Agent, Verdict
from neurotape.agents.networks import Mlp, Vector, joined, linear, make_lstm, slow_to_forget
from neurotape.agents.reader import Reader
from neurotape.agents.senses import Encoder
from neurotape.agents.settings import Settings
from neurotape.memory import episodic
from neurotape.memory.dnc import DncMemory
from neurotape.memory.products import Weights
from neurotape.sequences.cell import Cell, CellState
from neurotape.sequences.controllers import ControllerState, Lstm
from neurotape.worlds.world import Spaces


class Thought(NamedTuple):
    features: Vector
    read_weights: Weights | None = None


@final
class LstmCore(eqx.Module):
    lstm: Lstm
    size: int = eqx.field(static=True)

    def __init__(self, inputs: int, settings: Settings, key: PRNGKeyArray) -> None:
        self.lstm, self.size = make_lstm(inputs, settings, key), settings.units * settings.layers

    def initial_state(self) -> ControllerState:
        return self.lstm.initial_state()

    def __call__(self, state: ControllerState, x: Vector) -> tuple[ControllerState, Thought]:
        state, hidden = self.lstm(state, x)
        return state, Thought(hidden)


class MemoryCoreState(NamedTuple):
    lstm: ControllerState
    reads: Vector
    memory: episodic.Episodes


@final
class MemoryCore(eqx.Module):
    """The LSTM gives a key and a vector to write. Gradients pass through both."""

    lstm: Lstm
    writer: eqx.nn.Linear
    reader: Reader
    rows: int = eqx.field(static=True)
    shortcuts: bool = eqx.field(static=True)
    size: int = eqx.field(static=True)

    def __init__(self, inputs: int, settings: Settings, key: PRNGKeyArray) -> None:
        keys, hidden = jax.random.split(key, 3), settings.units * settings.layers
        heads, width, queried = settings.policy_heads, settings.width, settings.query_shortcut
        self.reader = Reader(hidden, heads, width, settings, queried, keys[0])
        self.writer = linear(hidden + inputs * settings.shortcuts, width, key=keys[1])
        self.lstm = make_lstm(inputs + self.reader.size, settings, keys[2])
        self.rows, self.shortcuts = settings.rows, settings.shortcuts
        self.size = hidden + self.reader.size * settings.shortcuts

    def initial_state(self) -> MemoryCoreState:
        memory = episodic.Episodes.empty(self.rows, len(self.writer.weight))
        return MemoryCoreState(self.lstm.initial_state(), jnp.zeros(self.reader.size), memory)

    def __call__(self, state: MemoryCoreState, x: Vector) -> tuple[MemoryCoreState, Thought]:
        lstm, hidden = self.lstm(state.lstm, joined(x, state.reads))
        written = self.writer(joined(hidden, x) if self.shortcuts else hidden)
        reads, weights = self.reader(state.memory.matrix, hidden, written)
        memory = episodic.write(episodic.note_reads(state.memory, weights), written, None)
        features = joined(hidden, reads) if self.shortcuts else hidden
        return MemoryCoreState(lstm, reads, memory), Thought(features, weights)


@final
class DncCore(eqx.Module):
    cell: Cell
    rows: int = eqx.field(static=True)
    size: int = eqx.field(static=True)

    def __init__(self, inputs: int, settings: Settings, key: PRNGKeyArray) -> None:
        self.rows, self.size = settings.rows, settings.units * settings.layers
        cell = Cell(
            inputs,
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
        slowed = eqx.tree_at(lambda own: own.controller, cell, replace_fn=slow_to_forget)
        self.cell = slowed if settings.long_memory else cell

    def initial_state(self) -> CellState:
        return self.cell.initial_state(self.rows)

    def __call__(self, state: CellState, x: Vector) -> tuple[CellState, Thought]:
        state, output = self.cell(state, x)
        return state, Thought(output, state.memory.read_weights)


CORES = {"rl-lstm": LstmCore, "rl-mem": MemoryCore, "rl-dnc": DncCore}


@final
class Baseline(Agent):
    """The action and value networks see the encoding, and the output of a core."""

    encoder: Encoder
    core: LstmCore | MemoryCore | DncCore
    actor: Mlp
    critic: Mlp
    noise_size: int = eqx.field(static=True)

    def __init__(self, model: str, spaces: Spaces, settings: Settings, key: PRNGKeyArray) -> None:
        keys, core = jax.random.split(key, 4), CORES[model]
        self.encoder, self.noise_size = Encoder(spaces, settings, keys[0]), 0
        self.core = core(self.encoder.size, settings, keys[1])  # type: ignore[assignment]
        sizes = [self.encoder.size + self.core.size, settings.head_units]
        self.actor = Mlp([*sizes, spaces.actions.parameters], 0.01, key=keys[2])
        self.critic = Mlp([*sizes, 1], 0.1, key=keys[3])

    def initial_state(self) -> Any:
        return self.core.initial_state()

    def perceive(self, state: Any, encoded: Vector, noise: Vector) -> tuple[Any, Thought]:
        state, thought = self.core(state, encoded)
        return state, thought._replace(features=joined(encoded, thought.features))

    def judge(self, thought: Thought) -> Verdict:
        return Verdict(self.actor(thought.features), self.critic(thought.features)[0])
