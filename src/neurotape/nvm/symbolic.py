"""The machine on integers and look-up tables: exact when codes are orthogonal.

Then every layer holds exactly one value, recall is a look-up, and store-erase overwrites one entry.
"""

from typing import NamedTuple, final

import jax.numpy as jnp
from jax.scipy.linalg import block_diag
from jaxtyping import Array, Bool, Float, Int

from neurotape.nvm import engine
from neurotape.nvm.engine import Choices, Engine
from neurotape.nvm.episodes import Episodes
from neurotape.nvm.machine import INPUT, PADDING, Pathway, Sense
from neurotape.rl.categorical import select

# Comparing against every row vectorises and beats indexing, until a table is longer than this.
_SHORT_TABLE = 16


class SymbolicMemory(NamedTuple):
    values: dict[str, Int[Array, " episodes"]]
    tables: dict[str, Int[Array, "values episodes"]]
    input_tapes: dict[str, Int[Array, "cells episodes"]]


def look_up(table: Int[Array, "rows episodes"], row: Int[Array, " episodes"]) -> Array:
    if len(table) <= _SHORT_TABLE:
        return select(list(table), row)
    return jnp.take_along_axis(table, row[None], axis=0, mode="clip")[0]


def overwrite(
    table: Int[Array, "rows episodes"],
    row: Int[Array, " episodes"],
    value: Int[Array, " episodes"],
    where: Bool[Array, " episodes"],
) -> Int[Array, "rows episodes"]:
    if len(table) <= _SHORT_TABLE:
        hit = (jnp.arange(len(table))[:, None] == row[None]) & where[None]
        return jnp.where(hit, value[None], table)
    # Rows past the end are dropped, so a closed gate writes nothing.
    return table.at[jnp.where(where, row, len(table)), jnp.arange(len(row))].set(value, mode="drop")


def _reading(sense: Sense, values: dict[str, Array]) -> Int[Array, " episodes"]:
    value = values[sense.layer]
    if sense.kind == "blank":
        return (value != PADDING).astype(int)
    if sense.kind == "order" and sense.other:
        return jnp.sign(value - values[sense.other]) + 1
    return value


@final
class SymbolicEngine(Engine):
    def start(self, episodes: Episodes) -> SymbolicMemory:
        machine = self.layout.machine
        tables = {
            pathway.name: engine.wired_table(self.layout, pathway, episodes)
            + jnp.zeros_like(episodes.length)[None]
            for pathway in machine.pathways
            if pathway.plastic
        }
        values = {
            layer.name: engine.initial_value(layer.name, episodes) for layer in machine.layers
        }
        tapes = {head.register: engine.input_tape(head, episodes) for head in machine.heads}
        return SymbolicMemory(values, tables, tapes)

    def feed(
        self, memory: SymbolicMemory, episodes: Episodes, tick: Int[Array, ""]
    ) -> SymbolicMemory:
        values = dict(memory.values)
        for head in self.layout.machine.heads:
            values[head.register] = look_up(memory.input_tapes[head.register], values[head.address])
        if not self.layout.machine.heads:
            values[INPUT] = jnp.where(tick < episodes.length, episodes.inputs[tick], values[INPUT])
        return memory._replace(values=values)

    def observe(self, memory: SymbolicMemory) -> Float[Array, "features episodes"]:
        return engine.one_hot_readings(self.layout, self.readings(memory))

    def readings(self, memory: SymbolicMemory) -> list[Int[Array, " episodes"]]:
        return [_reading(sense, memory.values) for sense in self.layout.machine.senses]

    def basis(self) -> Float[Array, "inputs features"]:
        blocks = [
            self.codes[sense.layer]
            if sense.kind == "pattern"
            else jnp.eye(self.layout.readings(sense))
            for sense in self.layout.machine.senses
        ]
        return block_diag(*blocks)

    def step(self, memory: SymbolicMemory, episodes: Episodes, choices: Choices) -> SymbolicMemory:
        machine, before = self.layout.machine, memory.values

        def recall(pathway: Pathway) -> Int[Array, " episodes"]:
            if pathway.plastic:
                return look_up(memory.tables[pathway.name], before[pathway.source])
            return engine.wired_recall(self.layout, pathway, before[pathway.source], episodes)

        recalled = {
            layer: select([recall(pathway) for pathway in machine.incoming(layer)], choice)
            for layer, choice in engine.recall_choices(machine, choices).items()
        }
        tables = {
            p.name: overwrite(memory.tables[p.name], before[p.source], before[p.target], learns)
            for p, learns in engine.learn_choices(machine, choices).items()
        }
        return memory._replace(values=before | recalled, tables=tables)

    def value(self, memory: SymbolicMemory, layer: str) -> Int[Array, " episodes"]:
        return memory.values[layer]

    def table(self, memory: SymbolicMemory, pathway: Pathway) -> Int[Array, "values episodes"]:
        return memory.tables[pathway.name]
