"""Inputs and expected answers as arrays. Like all NVM arrays, they have episodes last."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import Array, Int

from neurotape.nvm.machine import PADDING


class Episode(NamedTuple):
    """One input as the machine is fed it, closing padding included, and when it must answer."""

    fed: Sequence[int]
    target: Sequence[int]
    first_scored: int
    ticks: int
    task: int = 0


class Episodes(NamedTuple):
    inputs: Int[Array, "cells episodes"]
    length: Int[Array, " episodes"]
    targets: Int[Array, "answer episodes"]
    target_length: Int[Array, " episodes"]
    first_scored: Int[Array, " episodes"]
    ticks: Int[Array, " episodes"]
    task: Int[Array, " episodes"]

    @property
    def size(self) -> int:
        return self.length.shape[-1]

    def take(self, indices: Any) -> "Episodes":
        return jax.tree.map(lambda field: field[..., indices], self)


def pack(episodes: Sequence[Episode], *, cells: int = 1, answer: int = 1) -> Episodes:
    """Pad into arrays with at least `cells` and `answer` rows, so that shapes can be reused."""

    def padded(lists: Sequence[Sequence[int]], rows: int) -> tuple[Any, Any]:
        lengths = np.array([len(items) for items in lists], np.int32)
        table = np.full((len(lists), max(rows, lengths.max())), PADDING, np.int32)
        table[np.arange(table.shape[1]) < lengths[:, None]] = [s for items in lists for s in items]
        return table.T.copy(), lengths

    fed, targets, *numbers = zip(*episodes, strict=True)
    first_scored, ticks, task = np.array(numbers, np.int32)
    return Episodes(*padded(fed, cells), *padded(targets, answer), first_scored, ticks, task)
