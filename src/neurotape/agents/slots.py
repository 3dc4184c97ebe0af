"""Memories addressed by what is already discrete: a slot for each choice, and for each symbol.

All slots are written and read by the same weights, so what is learned of one holds for all.
"""

from collections import Counter
from typing import Any, final

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from neurotape.nn.mlp import Steps, linear, through
from neurotape.rl.actions import Choices

Firsts = Bool[Array, " time"]
Slots = Float[Array, "*tables width slots"]

_SLOWEST = 128  # writes to one slot, over which the first fades
_MOST_SYMBOLS, _MOST_SHARING, _LARGEST_ALPHABET = 8, 4, 1024


def _fading(width: int) -> Float[np.ndarray, " width"]:
    """From keeping only the last write to summing them, though never without bound."""
    return np.geomspace(1, 1 / _SLOWEST, width, dtype=np.float32)


def _written(
    slots: Slots,
    values: Float[Array, "time *tables width"],
    reached: Float[Array, "time *tables #width slots"],
    fading: Float[np.ndarray, " width"],
    first: Firsts,
) -> tuple[Slots, Float[Array, "time *tables width slots"]]:
    """The last slots, and those of every step. A slot changes only when it is reached."""
    fading = np.broadcast_to(fading[:, None], (*slots.shape[:-1], 1))

    def step(slots: Slots, inputs: Any) -> tuple[Slots, Slots]:
        values, reached, going = inputs
        slots = slots * going
        slots += reached * (values[..., None] - fading * slots)
        return slots, slots

    return jax.lax.scan(step, slots, (values, reached, ~first))


@final
class ActionSlots(eqx.Module):
    """A slot sums what followed its choice in this episode, and adds to that choice's logit.

    If choices are `ordered`, a second half of the slot also sums what followed their neighbours.
    """

    writer: eqx.nn.Linear
    asker: eqx.nn.Linear
    actions: Choices = eqx.field(static=True)
    width: int = eqx.field(static=True)
    ordered: bool = eqx.field(static=True)

    def __init__(
        self,
        actions: Choices,
        seen: int,
        features: int,
        width: int,
        ordered: bool,
        key: PRNGKeyArray,
    ) -> None:
        self.actions, self.width, self.ordered = actions, width, ordered
        keys, numbers = jax.random.split(key), sum(self._shares)
        self.writer = linear(seen, numbers, key=keys[0])
        self.asker = linear(features, numbers, 0.01, key=keys[1])

    @property
    def _shares(self) -> list[int]:
        """How many numbers are written from as far as a squared distance of 0, 1 and 2."""
        return [self.width] + [self.width // 2] * 2 * self.ordered

    def initial_state(self) -> Slots:
        return jnp.zeros((sum(self._shares), self.actions.width))

    def __call__(
        self,
        slots: Slots,
        seen: Steps,
        features: Steps,
        taken: Float[Array, "time choices"],
        first: Firsts,
    ) -> tuple[Slots, Float[Array, "time choices"]]:
        """`taken` is the action before each step, encoded."""
        offsets = jax.vmap(lambda action: self.actions.offsets(self.actions.places(action)))(taken)
        reaches = np.repeat(np.arange(len(self._shares)), self._shares)
        reached = jnp.sum(offsets**2, axis=1, keepdims=True) <= reaches[None, :, None]
        slots, over_time = _written(
            slots,
            through(self.writer, seen),
            reached & ~first[:, None, None],
            np.concatenate([_fading(share) for share in self._shares]),
            first,
        )
        return slots, (through(self.asker, features)[..., None] * over_time).sum(1) / self.width


def symbols_among(categories: tuple[int, ...]) -> tuple[int, ...]:
    """Which categories get slots. Many of one size are the cells of a board, and not names."""
    sharing = Counter(categories)
    return tuple(
        index
        for index, size in enumerate(categories)
        if size <= _LARGEST_ALPHABET and sharing[size] <= _MOST_SHARING
    )[:_MOST_SYMBOLS]


@final
class SymbolSlots(eqx.Module):
    """Each categorical reading has a table, whose slots sum what came with each of its values.

    Every reading of the same size looks up its own value there, as it may name the same things.
    """

    writer: eqx.nn.Linear
    symbols: tuple[int, ...] = eqx.field(static=True)
    sizes: tuple[int, ...] = eqx.field(static=True)
    width: int = eqx.field(static=True)

    def __init__(
        self, categories: tuple[int, ...], seen: int, width: int, key: PRNGKeyArray
    ) -> None:
        self.symbols, self.width = symbols_among(categories), width
        self.sizes = tuple(categories[index] for index in self.symbols)
        self.writer = linear(seen, len(self.sizes) * width, key=key)

    @property
    def _lookups(self) -> tuple[Int[np.ndarray, " lookups"], ...]:
        """The table, and the reading that looks in it."""
        return np.nonzero(np.equal.outer(self.sizes, self.sizes))

    @property
    def size(self) -> int:
        return len(self._lookups[0]) * self.width

    def initial_state(self) -> Slots:
        return jnp.zeros((len(self.sizes), self.width, max(self.sizes)))

    def __call__(
        self, slots: Slots, seen: Steps, categories: Int[Array, "time categories"], first: Firsts
    ) -> tuple[Slots, Steps]:
        values = through(self.writer, seen).reshape(len(seen), len(self.sizes), self.width)
        named = jax.nn.one_hot(categories[:, np.array(self.symbols)], max(self.sizes))
        slots, over_time = _written(slots, values, named[:, :, None], _fading(self.width), first)
        reads = jnp.einsum("tpwn,tqn->tpqw", over_time, named)[:, *self._lookups]
        return slots, reads.reshape(len(seen), -1)
