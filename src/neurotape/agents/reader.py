"""Read heads on an episodic memory: the paper's, and those that recognise the present state."""

from typing import NamedTuple, final

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Int, PRNGKeyArray

from neurotape.agents.settings import Settings
from neurotape.memory import episodic
from neurotape.memory.addressing import content_scores
from neurotape.memory.products import Matrix, Weights, read
from neurotape.nn.mlp import Vector, joined, linear
from neurotape.rl.actions import Scalar

_MODES = 4  # by content and age; or from the last read to an older row, the same, or a newer one
_ORDER_GAIN = 4.0  # scores must span about 10 to single out a row
_RECOGNITION_STRENGTH = 20.0


class RowShape(NamedTuple):
    """A row is a signature, a state, the last action and reward, and then any later rows' sum."""

    signature: int
    state: int
    own: int  # the width without the sum
    width: int

    @staticmethod
    def of(signature: int, feedback: int, settings: Settings, retroactive: bool) -> "RowShape":
        own = signature + settings.width + feedback * settings.shortcuts
        return RowShape(signature, settings.width, own, own * (1 + retroactive))


class Reading(NamedTuple):
    values: Vector
    weights: Weights

    def after_write(self, evicted: Int[Array, ""]) -> "Reading":
        return Reading(self.values, episodic.moved(self.weights, evicted))


@final
class Reader(eqx.Module):
    """w = softmax(β cos(k, M)) and m = Mᵀw, with k and β linear in a controller's output."""

    content: eqx.nn.Linear
    order: eqx.nn.Linear | None
    threshold: eqx.nn.Linear | None
    heads: int = eqx.field(static=True)
    only_rewarded: tuple[bool, ...] = eqx.field(static=True)  # for each head that recognises
    rows: int = eqx.field(static=True)
    row: RowShape = eqx.field(static=True)
    strength_scale: float = eqx.field(static=True)

    def __init__(
        self,
        inputs: int,
        heads: int,
        row: RowShape,
        settings: Settings,
        recognises: bool,
        key: PRNGKeyArray,
    ) -> None:
        keys, ordered = jax.random.split(key, 3), heads * (_MODES + settings.rows)
        self.content = linear(inputs, heads * (1 + row.width - row.signature), key=keys[0])
        self.order = linear(inputs, ordered, 0.0, key=keys[1]) if settings.order_reads else None
        self.only_rewarded = (
            (False,) * settings.recognition + (True,) * settings.reward_recall
        ) * recognises
        extra = len(self.only_rewarded)
        self.threshold = linear(inputs, 2 * extra, 0.0, key=keys[2]) if extra else None
        self.heads, self.rows, self.row = heads, settings.rows, row
        self.strength_scale = settings.strength_scale

    @property
    def size(self) -> int:
        extra = len(self.only_rewarded)
        return (self.heads + extra) * (self.row.width - self.row.signature) + extra

    def nothing(self) -> Reading:
        heads = self.heads + len(self.only_rewarded)
        return Reading(jnp.zeros(self.size), jnp.zeros((heads, self.rows)))

    def __call__(self, matrix: Matrix, before: Reading, hidden: Vector, row: Vector) -> Reading:
        """`row` is the present one, which is not yet in the memory."""
        contents, controls = matrix[:, self.row.signature :], self.content(hidden)
        strengths = self.strength_scale * jax.nn.softplus(controls[: self.heads])
        scores = content_scores(contents, controls[self.heads :].reshape(self.heads, -1), strengths)
        if self.order:
            by_order = _ORDER_GAIN * self.order(hidden).reshape(self.heads, -1)
            weights = _in_order(scores, by_order, before.weights[: self.heads])
        else:
            weights = jax.nn.softmax(scores, axis=1)
        closest = jnp.zeros(0)
        if self.threshold:
            known_by = self.row.signature or self.row.state
            likeness = content_scores(matrix[:, :known_by], row[None, :known_by], jnp.ones(1))[0]
            rewarded = matrix[:, self.row.own - 1] != 0
            allowed = jnp.stack([rewarded | (not only) for only in self.only_rewarded])
            controls = self.threshold(hidden).reshape(-1, 2)
            found, closest = jax.vmap(_recognise, (None, 0, 0))(likeness, allowed, controls)
            weights = jnp.concatenate([weights, found])
        return Reading(joined(read(contents, weights), closest), weights)


def _in_order(scores: Weights, controls: Weights, before: Weights) -> Weights:
    """A blend of a lookup, where each age adds a score, and of moves from the last read.

    Ages start with weights of 1/age, which favours no scale of time.
    """
    rows, modes = before.shape[1], jax.nn.softmax(controls[:, :_MODES], axis=1)
    by_age = controls[:, _MODES:] - jnp.log1p(jnp.arange(rows))[None]
    padded = jnp.pad(before, ((0, 0), (1, 1)))
    choices = [
        jax.nn.softmax(scores + by_age, axis=1),
        *(padded[:, n : n + rows] for n in range(3)),
    ]
    return jnp.sum(modes.T[:, :, None] * jnp.stack(choices), axis=0)


def _recognise(
    likeness: Vector, allowed: Bool[Array, " rows"], controls: Vector
) -> tuple[Vector, Scalar]:
    """Weights on the rows whose likeness passes a threshold, if any do, and the best likeness."""
    strength = _RECOGNITION_STRENGTH * jax.nn.softplus(controls[0])
    scores = jnp.where(allowed, strength * (likeness - jax.nn.sigmoid(controls[1] + 0.5)), -jnp.inf)
    best = jnp.max(likeness, where=allowed, initial=0)
    return jax.nn.softmax(jnp.append(scores, 0))[:-1], 4 * best - 2
