"""Marking the output against the target, and the rewards made from the marks."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from neurotape.nvm.episodes import Episodes
from neurotape.nvm.machine import PADDING
from neurotape.nvm.settings import RewardKind
from neurotape.nvm.symbolic import look_up

PREFIX_BONUS = 3.0  # for a whole answer, where each right symbol earns 1


class Marks(NamedTuple):
    """An emission is a symbol other than padding in rout, at a scored tick."""

    running: Bool[Array, "ticks episodes"]  # the episode had not ended before this tick
    flawless: Bool[Array, "ticks episodes"]  # and no earlier emission was wrong
    right: Bool[Array, "ticks episodes"]
    errors: Int[Array, " episodes"]  # wrong, missing and surplus symbols, and a missing halt

    @property
    def success(self) -> Bool[Array, " episodes"]:
        return self.errors == 0


def mark(
    outputs: Int[Array, "ticks episodes"],
    halts: Bool[Array, "ticks episodes"],
    episodes: Episodes,
    *,
    must_halt: bool,
) -> Marks:
    def tick(carry: tuple[Array, ...], step: tuple[Array, ...]) -> tuple[tuple, tuple]:
        (emitted, errors, halted), (time, output, halt) = carry, step
        running = ~halted & (time < episodes.ticks)
        emits = running & (time >= episodes.first_scored) & (output != PADDING)
        expected = look_up(episodes.targets, emitted)
        right = emits & (emitted < episodes.target_length) & (output == expected)
        wrong = emits & ~right
        after = (emitted + emits, errors + wrong, halted | (halt & running))
        return after, (running, running & (errors == 0), right)

    none = jnp.zeros_like(episodes.length)
    steps = (jnp.arange(len(outputs)), outputs, halts)
    (emitted, errors, halted), ticks = jax.lax.scan(tick, (none, none, none > 0), steps)
    missing = jnp.maximum(episodes.target_length - emitted, 0)
    running, flawless, right = ticks
    return Marks(running, flawless, right, errors + missing + (must_halt & ~halted))


def rewards(
    kind: RewardKind, marks: Marks, episodes: Episodes
) -> tuple[Float[Array, "ticks episodes"], Bool[Array, "ticks episodes"]]:
    """The reward at each tick, and the ticks whose gates can still change the return."""
    success = marks.success.astype(float)
    positions = jnp.maximum(episodes.target_length, 1)
    per_symbol = {"stepwise": 1 / positions, "prefix": jnp.ones_like(success)}.get(kind)
    live = marks.running if per_symbol is None else marks.flawless
    last = live & ~jnp.concatenate([live[1:], jnp.zeros_like(live[:1])])
    final = {
        "all-or-nothing": success,
        "partial": -marks.errors.astype(float),
        "mixed": success - marks.errors / positions,
        "stepwise": success,
        "prefix": PREFIX_BONUS * success,
    }[kind]
    paid = jnp.where(last, final[None], 0.0)
    if per_symbol is not None:
        paid += (marks.right & live) * per_symbol[None]
    return paid, live
