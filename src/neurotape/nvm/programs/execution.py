"""Runs gate tables, and programs lowered to them, on either engine and a tape of any length."""

import itertools
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import replace
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import msgspec
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from neurotape.blocks import on_the_cpu
from neurotape.data.alphabet import Alphabet
from neurotape.data.symbols import BLANK, NEXT, rank
from neurotape.errors import UserError
from neurotape.nvm.codec import hadamard_codes, next_power_of_two
from neurotape.nvm.engine import Engine, halting, one_hot_readings
from neurotape.nvm.episodes import Episode, Episodes, pack
from neurotape.nvm.machine import OUTPUT, PADDING, Layout
from neurotape.nvm.neural import NeuralEngine
from neurotape.nvm.programs import interpreter
from neurotape.nvm.programs.gate_table import STATE, GateTable
from neurotape.nvm.programs.lowering import Lowered, lower
from neurotape.nvm.programs.program import Program
from neurotape.nvm.programs.reach import changes_of, named_symbols, reach
from neurotape.nvm.programs.scoring import check_length
from neurotape.nvm.symbolic import SymbolicEngine
from neurotape.nvm.trace import Trace, record

# The neural engine's weights grow with the square of the alphabet.
MAX_SYMBOLS = 4095
_FEWEST_TICKS, _FEWEST_RULES = 32, 16
_SMALLEST_TAPE = 16
_BATCH_CELLS = 2**14  # cells in all the tapes of a batch
_BATCH_WEIGHTS = 2**22  # in all the copies of a plastic pathway


class RuleTable(NamedTuple):
    refuses: Float[Array, "rules features"]  # 1 for each reading that a rule does not accept
    actions: Int[Array, "gates rules"]
    costs: Int[Array, " rules"]  # against the step limit


class Steps(NamedTuple):
    readings: Int[Array, "ticks senses episodes"]
    rules: Int[Array, "ticks episodes"]
    outputs: Int[Array, "ticks episodes"]
    running: Bool[Array, "ticks episodes"]


class EngineRun(NamedTuple):
    steps: Steps
    halted: Bool[Array, " episodes"]

    def answers(self) -> list[list[int] | None]:
        """None where the program did not halt."""
        emitted = (self.steps.outputs * self.steps.running).T
        pairs = zip(emitted, self.halted, strict=True)
        return [row[row != PADDING].tolist() if halted else None for row, halted in pairs]


def step_limit(program: GateTable, length: Any) -> Any:
    """Enough for a pass over the input for every symbol, with a wide margin."""
    return 4 * (program.symbols + 4) * (length + 2)


def make_engine(layout: Layout, kind: str) -> Engine:
    sizes = {layer.name: layout.size(layer.name) for layer in layout.machine.layers}
    if kind == "symbolic":
        return SymbolicEngine(layout, {})
    codes = {
        name: hadamard_codes(size, next_power_of_two(max(size, 32)))
        for name, size in sizes.items()
        if size
    }
    return NeuralEngine(layout, codes, factored=True)


def rule_table(program: GateTable, costs: Sequence[int] | int = 1) -> RuleTable:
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
            block = refuses[row, starts[sense] : starts[sense + 1]]
            block[:] = 1
            block[list(readings)] = 0
    padded_costs = np.ones(rows, np.int32)
    padded_costs[: len(rules)] = costs
    return RuleTable(refuses, actions, padded_costs)  # type: ignore[arg-type]


def load_inputs(inputs: Sequence[Sequence[int]], batch: int) -> Episodes:
    """Fill a batch, on tapes whose size is a power of two, so that compiled code is reused."""
    cells = next_power_of_two(max(_SMALLEST_TAPE, max(map(len, inputs)) + 1))
    episodes = pack([Episode([*items, PADDING], (), 0, 0) for items in inputs], cells=cells)
    return episodes.take(np.arange(batch) % len(inputs))


def execute(
    program: GateTable,
    episodes: Episodes,
    kind: str = "symbolic",
    limit: Any = None,
    costs: Sequence[int] | int = 1,
) -> EngineRun:
    """Run until every episode halts or reaches its step limit, of which each rule uses its cost."""
    engine, table = make_engine(program.layout, kind), rule_table(program, costs)
    limits = step_limit(program, episodes.length - 1) if limit is None else limit
    remaining = np.broadcast_to(limits, episodes.size).astype(np.int32)
    stretches: list[Steps] = []
    with on_the_cpu() if kind == "symbolic" else nullcontext():
        state = (_start(engine, episodes), np.zeros(episodes.size, bool), remaining)
        while not stretches or (~np.asarray(state[1]) & (np.asarray(state[2]) > 0)).any():
            state, steps = _stretch(engine, table, episodes, state)
            stretches.append(steps)
    steps = jax.tree.map(lambda *parts: np.concatenate(parts), *stretches)
    return EngineRun(steps, np.asarray(state[1]))  # type: ignore[arg-type]


def answers(
    program: GateTable, inputs: Sequence[Sequence[int]], kind: str = "symbolic"
) -> list[list[int] | None]:
    """The answer to each input, or None where the step limit was reached."""
    found: dict[int, list[int] | None] = {}
    for places, batch in _batches(program, inputs, kind):
        episodes = load_inputs([inputs[place] for place in places], batch)
        found.update(zip(places, execute(program, episodes, kind).answers(), strict=False))
    return [found[place] for place in range(len(inputs))]


def on_neurons(program: Program, inputs: Sequence[Sequence[str]]) -> list[tuple[str, ...] | None]:
    return on_engine(program, inputs, "neural")


def on_engine(
    program: Program, inputs: Sequence[Sequence[str]], kind: str
) -> list[tuple[str, ...] | None]:
    """The interpreter's answers, from a machine that is built for these inputs' symbols."""
    # What follows a symbol depends on the input's other symbols, and is wired into the machine.
    known, counts = set(program.alphabet), NEXT in changes_of(program)
    groups: dict[frozenset[str], list[int]] = {}
    for place, items in enumerate(inputs):
        check_length(len(items), kind)
        groups.setdefault(frozenset(set(items) - known if counts else ()), []).append(place)
    found: dict[int, tuple[str, ...] | None] = {}
    for places in groups.values():
        results = _on_one_machine(program, [inputs[place] for place in places], kind)
        found.update(zip(places, results, strict=True))
    return [found[place] for place in range(len(inputs))]


def trace(program: Program, items: Sequence[str], wanted: Sequence[str]) -> Trace:
    """One input tick by tick, on the machine that `on_neurons` builds."""
    for lowered in _machines(program, [items]):
        numbers = lowered.alphabet.encode(items)
        steps = _execute(lowered, load_inputs([numbers], 1), "symbolic").steps
        rules = steps.rules[steps.running]
        if rules[-1] not in lowered.overflows:
            break
    else:
        raise _too_many_symbols()
    choices = np.array([lowered.table.rules[rule].action for rule in rules]).T[..., None]
    episode = pack([Episode([*numbers, PADDING], (), 0, len(rules))])
    engine = make_engine(lowered.table.layout, "symbolic")
    recorded = record(engine, episode, tuple(choices), lowered.alphabet, {STATE: lowered.states})
    return replace(recorded, target=list(wanted))


def _machines(program: Program, inputs: Sequence[Sequence[str]]) -> Iterator[Lowered]:
    """With ever more symbols, since how far a program counts shows only as it runs."""
    present = {symbol for items in inputs for symbol in items}
    if NEXT in changes_of(program):
        program = msgspec.structs.replace(program, alphabet=tuple({*program.alphabet, *present}))
    needed = present | named_symbols(program)
    likely = len(needed) + max(len(needed), *map(len, inputs)) + 1
    size = min(next_power_of_two(max(likely, 32)), MAX_SYMBOLS + 1)
    while len(needed) < size <= MAX_SYMBOLS + 1:
        held = reach(program, present, spare=size - 1 - len(needed))
        symbols = sorted(needed.union(*held.values()) - {BLANK}, key=rank)
        yield lower(program, Alphabet(tuple(symbols)))
        size *= 2


def _on_one_machine(
    program: Program, inputs: Sequence[Sequence[str]], kind: str
) -> list[tuple[str, ...] | None]:
    found: dict[int, tuple[str, ...] | None] = {}
    for lowered in _machines(program, inputs):
        waiting = [place for place in range(len(inputs)) if place not in found]
        numbers = [lowered.alphabet.encode(inputs[place]) for place in waiting]
        for places, batch in _batches(lowered.table, numbers, kind):
            execution = _execute(lowered, load_inputs([numbers[n] for n in places], batch), kind)
            ends = execution.steps.running.sum(axis=0) - 1
            last = execution.steps.rules[ends, np.arange(batch)].tolist()
            for place, answer, rule in zip(places, execution.answers(), last, strict=False):
                if answer is None or rule in lowered.failures:
                    found[waiting[place]] = None
                elif rule not in lowered.overflows:
                    found[waiting[place]] = tuple(lowered.alphabet.decode(answer))
        if len(found) == len(inputs):
            return [found[place] for place in range(len(inputs))]
    if len(inputs) == 1:
        raise _too_many_symbols()
    halves = inputs[: len(inputs) // 2], inputs[len(inputs) // 2 :]
    return [answer for half in halves for answer in _on_one_machine(program, half, kind)]


def _execute(lowered: Lowered, episodes: Episodes, kind: str) -> EngineRun:
    limits = [interpreter.step_limit(lowered.passes, int(cells) - 1) for cells in episodes.length]
    return execute(lowered.table, episodes, kind, limits, lowered.costs)


def _too_many_symbols() -> UserError:
    return UserError(
        f"the program and this input need more than the neural engine's {MAX_SYMBOLS:,} "
        "different symbols; use --engine symbolic"
    )


def _batches(
    program: GateTable, inputs: Sequence[Sequence[int]], kind: str
) -> Iterator[tuple[list[int], int]]:
    by_tape: dict[int, list[int]] = {}
    for place, items in enumerate(inputs):
        check_length(len(items), kind)
        by_tape.setdefault(next_power_of_two(max(len(items) + 1, _SMALLEST_TAPE)), []).append(place)
    for cells, places in by_tape.items():
        room = _BATCH_CELLS // cells if kind == "symbolic" else _BATCH_CELLS // cells**2
        if kind == "neural":  # idle episodes are costly here, and the weights large
            copies = _BATCH_WEIGHTS // next_power_of_two(program.symbols) ** 2
            room = min(room, copies, next_power_of_two(len(places)))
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
        halted |= running & halting(layout.machine, choices)
        return (memory, halted, remaining - table.costs[rule]), steps

    return jax.lax.scan(tick, state, length=max(len(episodes.inputs) // 2, _FEWEST_TICKS))
