"""Runs a program on either engine, on a tape sized to each input, in time linear in its ticks."""

import itertools
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from neurotape.blocks import on_the_cpu
from neurotape.errors import UserError
from neurotape.nvm.codec import hadamard_codes, next_power_of_two
from neurotape.nvm.engine import Engine, halting, one_hot_readings
from neurotape.nvm.episodes import Episode, Episodes, pack
from neurotape.nvm.machine import OUTPUT, PADDING, Layout
from neurotape.nvm.neural import NeuralEngine
from neurotape.nvm.programs.gate_table import GateTable
from neurotape.nvm.symbolic import SymbolicEngine

# The neural engine's weights grow with the square of the tape.
MAX_INPUT = {"symbolic": 1_000_000, "neural": 4095}
_FEWEST_TICKS, _FEWEST_RULES = 32, 16
_SMALLEST_TAPE = 16
_BATCH_CELLS = 2**14  # cells in all the tapes of a batch


class RuleTable(NamedTuple):
    refuses: Float[Array, "rules features"]  # 1 for each reading that a rule does not accept
    actions: Int[Array, "gates rules"]


class Steps(NamedTuple):
    readings: Int[Array, "ticks senses episodes"]
    rules: Int[Array, "ticks episodes"]
    outputs: Int[Array, "ticks episodes"]
    running: Bool[Array, "ticks episodes"]


class Execution(NamedTuple):
    steps: Steps
    halted: Bool[Array, " episodes"]

    def answers(self) -> list[list[int] | None]:
        """None where the program did not halt."""
        emitted = (self.steps.outputs * self.steps.running).T
        pairs = zip(emitted, self.halted, strict=True)
        return [own[own != PADDING].tolist() if halted else None for own, halted in pairs]


def step_limit(program: GateTable, length: Any) -> Any:
    """Enough for a pass over the input for every symbol, with a wide margin."""
    return 4 * (program.symbols + 4) * (length + 2)


def make_engine(layout: Layout, kind: str) -> Engine:
    sizes = {each.name: layout.size(each.name) for each in layout.machine.layers}
    if kind == "symbolic":
        return SymbolicEngine(layout, {})
    neurons = next_power_of_two(max(32, *sizes.values()))
    return NeuralEngine(
        layout, {n: hadamard_codes(size, neurons) for n, size in sizes.items() if size}
    )


def rule_table(program: GateTable) -> RuleTable:
    layout, rules = program.layout, program.rules
    widths = [layout.readings(sense) for sense in program.machine.senses]
    starts = [0, *itertools.accumulate(widths)]
    # Padded with rules that refuse everything, so that programs of like size share compiled code.
    rows = next_power_of_two(max(len(rules), _FEWEST_RULES))
    refuses = np.ones((rows, starts[-1]), np.float32)
    actions = np.zeros((len(program.machine.gates), rows), np.int32)
    for row, (when, action) in enumerate(rules):
        refuses[row], actions[:, row] = 0, action
        for sense, readings in when.items():
            refuses[row, starts[sense] : starts[sense + 1]] = [
                reading not in readings for reading in range(widths[sense])
            ]
    return RuleTable(refuses, actions)  # type: ignore[arg-type]


def load_inputs(inputs: Sequence[Sequence[int]], batch: int) -> Episodes:
    """Fill a batch, on tapes whose size is a power of two, so that compiled code is reused."""
    cells = next_power_of_two(max(_SMALLEST_TAPE, max(map(len, inputs)) + 1))
    episodes = pack([Episode([*items, PADDING], (), 0, 0) for items in inputs], cells=cells)
    return episodes.take(np.arange(batch) % len(inputs))


def execute(
    program: GateTable, episodes: Episodes, kind: str = "symbolic", limit: Any = None
) -> Execution:
    """Run until every episode halts or reaches its step limit."""
    engine, table = make_engine(program.layout, kind), rule_table(program)
    limits = step_limit(program, episodes.length - 1) if limit is None else limit
    remaining = np.broadcast_to(limits, episodes.size).astype(np.int32)
    stretches: list[Steps] = []
    with on_the_cpu() if kind == "symbolic" else nullcontext():
        state = (_start(engine, episodes), np.zeros(episodes.size, bool), remaining)
        while not stretches or (~np.asarray(state[1]) & (np.asarray(state[2]) > 0)).any():
            state, steps = _stretch(engine, table, episodes, state)
            stretches.append(steps)
    steps = jax.tree.map(lambda *parts: np.concatenate(parts), *stretches)
    return Execution(steps, np.asarray(state[1]))  # type: ignore[arg-type]


def check_length(length: int, kind: str) -> None:
    if length > MAX_INPUT[kind]:
        raise UserError(
            f"an input of {length:,} symbols is past the {kind} engine's limit of "
            f"{MAX_INPUT[kind]:,}; shorten it" + (", or use --engine symbolic" * (kind == "neural"))
        )


def answers(
    program: GateTable, inputs: Sequence[Sequence[int]], kind: str = "symbolic"
) -> list[list[int] | None]:
    """The answer to each input, or None where the step limit was reached."""
    found: dict[int, list[int] | None] = {}
    for places, batch in _batches(inputs, kind):
        episodes = load_inputs([inputs[place] for place in places], batch)
        found.update(zip(places, execute(program, episodes, kind).answers(), strict=False))
    return [found[place] for place in range(len(inputs))]


def _batches(inputs: Sequence[Sequence[int]], kind: str) -> Iterator[tuple[list[int], int]]:
    by_tape: dict[int, list[int]] = {}
    for place, items in enumerate(inputs):
        check_length(len(items), kind)
        by_tape.setdefault(next_power_of_two(max(len(items) + 1, _SMALLEST_TAPE)), []).append(place)
    for cells, places in by_tape.items():
        room = _BATCH_CELLS // cells if kind == "symbolic" else _BATCH_CELLS // cells**2
        batch = 1 if len(places) == 1 else max(min(room, 256), 1)
        for start in range(0, len(places), batch):
            yield places[start : start + batch], batch


@jax.jit
def _start(engine: Engine, episodes: Episodes) -> Any:
    return engine.start(episodes)


@jax.jit
def _stretch(
    engine: Engine, table: RuleTable, episodes: Episodes, state: tuple[Any, Array, Array]
) -> tuple[tuple[Any, Array, Array], Steps]:
    """As many ticks as half the tape has cells, which pays for copying the tape in and out."""
    layout = engine.layout

    def tick(state: tuple[Any, Array, Array], _: None) -> tuple[tuple, Steps]:
        memory, halted, remaining = state
        memory = engine.feed(memory, episodes, jnp.int32(0))
        readings = engine.readings(memory)
        rule = jnp.argmin(table.refuses @ one_hot_readings(layout, readings), axis=0)
        choices = list(table.actions[:, rule])
        memory = engine.step(memory, episodes, choices)
        running = ~halted & (remaining > 0)
        steps = Steps(jnp.stack(readings), rule, engine.value(memory, OUTPUT), running)
        return (memory, halted | (running & halting(layout.machine, choices)), remaining - 1), steps

    return jax.lax.scan(tick, state, length=max(len(episodes.inputs) // 2, _FEWEST_TICKS))
