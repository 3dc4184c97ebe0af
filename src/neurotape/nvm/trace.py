"""One episode in words, tick by tick, for pictures."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Int

from neurotape.data.alphabet import Alphabet
from neurotape.nvm.engine import Engine, halting
from neurotape.nvm.episodes import Episodes
from neurotape.nvm.machine import OUTPUT, Gate


class Tape(NamedTuple):
    cells: list[str]  # "" is blank
    heads: list[int]


class Tick(NamedTuple):
    layers: dict[str, str]  # as the controller saw them
    gates: dict[str, str]  # "" for one that changes nothing
    tapes: dict[str, Tape]
    emitted: str


@dataclass(frozen=True)
class Trace:
    input: list[str]
    target: list[str]
    ticks: list[Tick]

    @property
    def output(self) -> list[str]:
        return [tick.emitted for tick in self.ticks if tick.emitted]


def record(
    engine: Engine,
    episode: Episodes,
    choices: tuple[Int[Array, "ticks 1"], ...],
    alphabet: Alphabet,
    names: Mapping[str, Sequence[str]] = {},
) -> Trace:
    """Replay one episode's gate choices. `names` gives words for the values of other layers."""
    layout, machine = engine.layout, engine.layout.machine
    plastic = [pathway for pathway in machine.pathways if pathway.plastic]
    episode = jax.tree.map(jnp.asarray, episode)

    def tick(memory: Any, step: tuple[Array, tuple[Array, ...]]) -> tuple[Any, tuple]:
        memory = engine.feed(memory, episode, step[0])
        values = [engine.value(memory, layer.name) for layer in machine.layers]
        tables = [engine.table(memory, pathway) for pathway in plastic]
        memory = engine.step(memory, episode, step[1])
        return memory, (values, tables, engine.value(memory, OUTPUT), halting(machine, step[1]))

    steps = (jnp.arange(len(choices[0])), choices)
    recorded = jax.jit(lambda: jax.lax.scan(tick, engine.start(episode), steps)[1])()
    (values, tables, outputs, halts), chosen, played = jax.tree.map(
        lambda array: array[..., 0].tolist(), jax.device_get((recorded, choices, episode))
    )

    def word(layer: str, value: int) -> str:
        if layout.holds(layer) == "symbols":
            return "".join(alphabet.decode([value]))
        return names[layer][value] if layer in names else str(value)

    fed, ticks = [word(OUTPUT, value) for value in played.inputs[: played.length]], []
    for time in range(min(played.ticks, len(outputs))):
        held = {layer.name: row[time] for layer, row in zip(machine.layers, values, strict=True)}
        tapes = (
            {"input": Tape(fed, [held[h.address] for h in machine.heads])} if machine.heads else {}
        )
        for pathway, table in zip(plastic, tables, strict=True):
            size = layout.size(pathway.source, cells=played.length)
            cells = [word(pathway.target, value) for value in table[time][:size]]
            tapes[f"memory at {pathway.source}"] = Tape(cells, [held[pathway.source]])
        gates = dict(
            _gate_words(word, gate, choice[time])
            for gate, choice in zip(machine.gates, chosen, strict=True)
        )
        emitted = word(OUTPUT, outputs[time]) if time >= played.first_scored else ""
        ticks.append(Tick({name: word(name, v) for name, v in held.items()}, gates, tapes, emitted))
        if halts[time]:
            break
    return Trace(alphabet.decode(played.inputs), alphabet.decode(played.targets), ticks)


def _gate_words(word: Callable[[str, int], str], gate: Gate, choice: int) -> tuple[str, str]:
    if gate.learns:
        return f"learn {gate.pathways[0].name}", "store" * choice
    pathway = gate.pathways[choice]
    label = f"into {pathway.target}"
    if pathway.halts:
        return label, "halt"
    if pathway.load is not None and not pathway.plastic:
        return label, word(pathway.target, pathway.load)
    if pathway.lookup:
        return label, f"{pathway.lookup.name}({pathway.source})"
    if pathway.shift:
        return label, f"{pathway.shift:+}"
    return label, "" if pathway.source == pathway.target else pathway.source
