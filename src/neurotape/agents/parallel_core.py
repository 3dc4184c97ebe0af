"""The gated agents' episodic memory: what its rows hold, and the heads that read them."""

from typing import Any, NamedTuple, final

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, PRNGKeyArray

from neurotape.agents.patches import LIKENESS
from neurotape.agents.senses import Encoding
from neurotape.agents.settings import Settings
from neurotape.agents.slots import Firsts
from neurotape.memory import parallel
from neurotape.nn.mlp import Steps, Vector, linear, through
from neurotape.nn.traces import Traces

PerHead = Float[Array, "time heads _"]

_AGE_GAIN = 8.0
# Of the clock in a query, the present in a row, and the reads. Without it, noise from the traces
# swamps the search for the right row.
EMPHASIS = 3.0
_CALM = 0.25  # of free queries beside a matcher, lest their drift blur what it finds from the start
_TAGS, _TAG_GAIN = 2, 2.0  # the last reward's sign, and its square
# How much each head starts by favouring rows like the present, paid well, and paid at all.
_TASTES = np.array([[10, 0, 5], [10, 0, 0], [0, 3.5, 2.5], [0, -3.5, 2.5]], np.float32)
_TASTE_GAINS = np.array([3, 1.5, 1.5], np.float32)
_PLACES = 16


class Episode(NamedTuple):
    """So far, at a step."""

    time: Int[Array, "*time"]
    usual: Float[Array, "*time likeness"]  # the mean likeness of its views

    @staticmethod
    def unbegun(cells: int) -> "Episode":
        return Episode(jnp.zeros((), int), jnp.zeros(LIKENESS * bool(cells)))


class Present(NamedTuple):
    """Some steps of one environment."""

    encoded: Encoding
    first: Firsts
    episode: Episode

    @staticmethod
    def after(before: Episode, encoded: Encoding, first: Firsts) -> "Present":
        def averaged(mean: Vector, inputs: Any) -> tuple[Vector, Vector]:
            mean += (inputs[0] - mean) / (inputs[1] + 1)
            return mean, mean

        steps = jnp.arange(len(first))
        times = steps - jax.lax.cummax(jnp.where(first, steps, -1 - before.time))
        _, usual = jax.lax.scan(averaged, before.usual, (encoded.likeness, times))
        return Present(encoded, first, Episode(times, usual))

    @property
    def unusual(self) -> Steps:
        """What sets each view apart, scaled so that a mean product with a row is a correlation."""
        usual = self.episode.usual
        apart = self.encoded.likeness - usual
        squares = [jnp.mean(part**2, axis=1, keepdims=True) for part in (usual, apart)]
        return apart * jax.lax.rsqrt((1.01 - squares[0]) * (squares[1] + 0.01))

    def rows(self, contents: Steps) -> Steps:
        """With a view, a row also has its likeness, and tags of the reward that came with it."""
        if self.encoded.likenesses is None:
            return contents
        sign = self.encoded.feedback[:, -2, None]
        return jnp.hstack([contents, self.encoded.likeness, _TAG_GAIN * sign, _TAG_GAIN * sign**2])


def _about_likeness(numbers: PerHead, after: int) -> list[PerHead]:
    """Those before a likeness, its own, and the last so many."""
    end = numbers.shape[2] - after
    return jnp.split(numbers, [end - LIKENESS, end], axis=2)


@final
class Matcher(eqx.Module):
    """Asks for rows by the view's own likeness, and finds in the view what those rows were like."""

    tastes: eqx.nn.Linear
    placer: eqx.nn.Linear

    def __init__(self, inputs: int, heads: int, cells: int, key: PRNGKeyArray) -> None:
        self.tastes = linear(inputs, 3 * heads, 0.0, key=key)
        self.placer = linear(cells, _PLACES, 2.0, key=key)

    def queries(self, free: PerHead, asking: Steps, present: Present) -> PerHead:
        content, like, when = _about_likeness(free, parallel.CLOCK)
        tastes = through(self.tastes, asking).reshape(len(asking), -1, 3) * _TASTE_GAINS[None, None]
        tastes = parallel.SOFTNESS * (tastes + np.resize(_TASTES, (1, *tastes.shape[1:])))
        like += tastes[..., :1] * present.unusual[:, None] / LIKENESS
        return jnp.concatenate([content, like, tastes[..., 1:] / _TAG_GAIN, when], axis=2)

    def findings(self, reads: PerHead, present: Present) -> PerHead:
        """In place of a read's likeness: how well it matches the view, and where."""
        content, like, tags = _about_likeness(reads, _TAGS)
        like = (like - present.episode.usual[:, None]) / LIKENESS
        match = jnp.sum(like * present.unusual[:, None], axis=2, keepdims=True)
        by_cell = jnp.tanh(jnp.einsum("thl,tcl->thc", like, present.encoded.likenesses) / 4)
        places = jax.vmap(jax.vmap(self.placer))(by_cell)
        return jnp.concatenate([content, tags, match, places], axis=2)


@final
class Heads(eqx.Module):
    """They read by content, time and age; and if the view has `cells`, by likeness and reward."""

    asker: eqx.nn.Linear
    ages: Float[Array, "heads rows"]
    matcher: Matcher | None
    width: int = eqx.field(static=True)  # of a row
    size: int = eqx.field(static=True)

    def __init__(
        self, inputs: int, count: int, cells: int, settings: Settings, key: PRNGKeyArray
    ) -> None:
        width, viewed = settings.width, bool(cells)
        questions = count * (width + viewed * LIKENESS + parallel.CLOCK)
        self.asker = linear(inputs + parallel.CLOCK, questions, 0.3, key=key)
        self.ages = jnp.zeros((count, settings.rows if settings.memory else 1))
        self.matcher = Matcher(inputs, count, cells, jax.random.fold_in(key, 1)) if viewed else None
        self.width = width + viewed * (LIKENESS + _TAGS)
        self.size = count * (width + viewed * (_TAGS + 1 + _PLACES))

    @property
    def rows(self) -> int:
        return self.ages.shape[1]

    def __call__(
        self, matrix: parallel.Rows, written: Steps, asking: Steps, present: Present
    ) -> tuple[parallel.Rows, Steps]:
        times, calm = present.episode.time, _CALM if self.matcher else 1.0
        queries = calm * through(self.asker, asking, EMPHASIS * parallel.clock(times))
        queries = queries.reshape(len(asking), len(self.ages), -1)
        # Heads start with weights from even to 1/age, which favours no scale of time.
        recency = np.linspace(0, 1, len(self.ages))[:, None] * np.log1p(np.arange(self.rows))
        by_age = calm * _AGE_GAIN * self.ages - recency
        if self.matcher:
            queries = self.matcher.queries(queries, asking, present)
        matrix, reads = parallel.write_and_read(matrix, written, queries, by_age, times)
        if not self.matcher:
            return matrix, EMPHASIS * reads
        reads = reads.reshape(len(asking), -1, self.width)
        return matrix, jax.lax.collapse(self.matcher.findings(reads, present), 1)


@final
class ParallelCore(eqx.Module):
    """Traces of the past ask the questions. A row is written from them, or else is the code."""

    traces: Traces
    writer: eqx.nn.Linear | None
    heads: Heads
    size: int = eqx.field(static=True)

    def __init__(self, cells: int, settings: Settings, *, writes: bool, key: PRNGKeyArray) -> None:
        keys, units = jax.random.split(key, 3), settings.units
        self.traces = Traces(units, key=keys[0])
        self.writer = linear(2 * units, settings.width, key=keys[1]) if writes else None
        self.heads = Heads(2 * units, settings.policy_heads, cells, settings, keys[2])
        self.size = 2 * units + self.heads.size

    def initial_state(self) -> Any:
        return self.traces.initial_state(), jnp.zeros((self.heads.rows - 1, self.heads.width))

    def __call__(self, state: Any, xs: Steps, present: Present) -> tuple[Any, Steps]:
        past, (sums, peaks) = self.traces(state[0], xs, present.first)
        contents = (
            through(self.writer, xs, sums / EMPHASIS) if self.writer else present.encoded.code
        )
        matrix, reads = self.heads(
            state[1], present.rows(contents), jnp.hstack([xs, sums]), present
        )
        return (past, matrix), jnp.hstack([sums, peaks, reads])
