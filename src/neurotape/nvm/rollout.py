"""Episodes of a controller driving an engine (Lin 2020, eqs. 2.51 to 2.54)."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, UInt32

from neurotape.nvm.controller import Cell, HiddenLog, gate_logits, with_bias
from neurotape.nvm.engine import Engine, halting
from neurotape.nvm.episodes import Episodes
from neurotape.nvm.machine import OUTPUT
from neurotape.rl import categorical, noise

_NEVER = -1e4  # a logit whose probability rounds to 0
_LARGE_PRIME = 16_777_619


class Rollout(NamedTuple):
    features: Float[Array, "ticks features episodes"]
    readouts: Float[Array, "ticks readouts episodes"]
    choices: tuple[Int[Array, "ticks episodes"], ...]
    outputs: Int[Array, "ticks episodes"]
    halts: Bool[Array, "ticks episodes"]
    situations: UInt32[Array, "ticks episodes"] | None  # a hash of the readings, if consistent

    def decisions(self) -> Bool[Array, "ticks episodes"] | bool:
        """The ticks whose gates were drawn afresh, and not repeated from an earlier one."""
        if self.situations is None:
            return True
        earlier = jnp.tri(len(self.situations), k=-1, dtype=bool)[..., None]
        return ~((self.situations[:, None] == self.situations[None]) & earlier).any(axis=1)


def roll_out(
    engine: Engine,
    cell: Cell,
    episodes: Episodes,
    ticks: int,
    seed: noise.Seed | None,
    log: HiddenLog | None = None,
    consistent_in: Bool[Array, " senses"] | None = None,
    objections: Float[Array, "readouts features"] | None = None,
) -> tuple[Rollout, Any]:
    """Sample the gates with `seed`, or with None take the likeliest. Also returns `log`, filled.

    With `consistent_in`, an episode reuses its random numbers whenever those senses read the
    same. It then tries one deterministic program throughout, as a loop needs.

    A choice is ruled out at any tick whose features add up to two `objections` to it.
    """
    machine = engine.layout.machine
    shape = (ticks, len(machine.gates), episodes.size)
    draws = None if seed is None or consistent_in is not None else noise.uniform(seed, shape)

    def tick(carry: tuple[Any, Array, Any], step: tuple[Array, Any]) -> tuple[tuple, Rollout]:
        (memory, hidden, log), (time, uniforms) = carry, step
        memory = engine.feed(memory, episodes, time)
        features = with_bias(engine.observe(memory))
        hidden = cell.update(features, hidden)
        readouts = cell.read_out(hidden)
        if objections is not None:
            readouts = jnp.where(objections @ features >= 2, _NEVER, readouts)
        logits, situation = gate_logits(machine, list(readouts)), None
        if seed is not None and consistent_in is not None:
            situation = _hash(engine.readings(memory), consistent_in)
            first = situation * len(logits)
            uniforms = [noise.uniform_at(seed, first + gate) for gate in range(len(logits))]
        if uniforms is None:
            choices = tuple(map(categorical.mode, logits))
        else:
            choices = tuple(map(categorical.sample, logits, uniforms))
        memory = engine.step(memory, episodes, choices)
        output, halts = engine.value(memory, OUTPUT), halting(machine, choices)
        log = log and log.write(time, hidden)
        return (memory, hidden, log), Rollout(features, readouts, choices, output, halts, situation)

    start = (engine.start(episodes), cell.start(episodes.size), log)
    (_, _, log), rollout = jax.lax.scan(tick, start, (jnp.arange(ticks), draws))
    return rollout, log


def _hash(
    readings: list[Int[Array, " episodes"]], senses: Bool[Array, " senses"]
) -> UInt32[Array, " episodes"]:
    hashed = jnp.arange(len(readings[0]), dtype=jnp.uint32)
    for reading, counts in zip(readings, senses, strict=True):
        hashed = hashed * _LARGE_PRIME + (reading * counts).astype(jnp.uint32)
    return hashed
