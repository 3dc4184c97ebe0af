"""A policy's distribution over one step's action, from a flat vector of parameters."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, Shaped

Parameters = Float[Array, " parameters"]
Action = Shaped[Array, " parts"]
Scalar = Float[Array, ""]

_LOG_ROOT_TAU = 0.5 * math.log(math.tau)
_FORBIDDEN = -1e9  # a logit; at -inf, the entropy would be NaN


def masked(parameters: Parameters, allowed: Bool[Array, " parameters"] | None) -> Parameters:
    """Choices that are not allowed get no probability, and no gradient."""
    return parameters if allowed is None else jnp.where(allowed, parameters, _FORBIDDEN)


class Grid(NamedTuple):
    """Along each axis, the part of an action that a choice sets, and to which value."""

    parts: Int[np.ndarray, "axes choices"]
    values: Int[np.ndarray, "axes choices"]


@dataclass(frozen=True)
class Choices:
    """Independent categorical choices, each among so many."""

    sizes: tuple[int, ...]

    @property
    def parameters(self) -> int:
        return sum(self.sizes)

    width = parameters  # of an encoded action

    @property
    def grid(self) -> Grid:
        values = np.concatenate([np.arange(size) for size in self.sizes])
        return Grid(np.repeat(np.arange(len(self.sizes)), self.sizes)[None], values[None])

    def places(self, encoded: Parameters) -> Float[Array, " parts"]:
        """The inverse of `encode`."""
        return jnp.stack([group @ np.arange(len(group)) for group in self._groups(encoded)])

    def offsets(self, places: Float[Array, " parts"]) -> Float[Array, "axes choices"]:
        """Of every choice, from a place that need not be whole."""
        return self.grid.values - places[self.grid.parts]

    def _groups(self, values: Parameters) -> list[Parameters]:
        return jnp.split(values, np.cumsum(self.sizes)[:-1])

    def normalised(self, logits: Parameters) -> Parameters:
        """log π."""
        if len(set(self.sizes)) == 1:
            return jax.nn.log_softmax(logits.reshape(len(self.sizes), -1)).ravel()
        return jnp.concatenate([jax.nn.log_softmax(group) for group in self._groups(logits)])

    def sample(self, logits: Parameters, uniform: Parameters, temperature: Scalar) -> Action:
        """By the Gumbel trick; at temperature 0, the likeliest."""
        noisy = logits - temperature * jnp.log(-jnp.log(uniform))
        return jnp.stack([group.argmax() for group in self._groups(noisy)])

    def random(self, uniform: Parameters, allowed: Bool[Array, " choices"] | None) -> Action:
        """Each choice that is allowed is as likely as any other."""
        return self.sample(masked(uniform, allowed), uniform, jnp.zeros(()))

    def encode(self, action: Action) -> Parameters:
        (parts,), (values,) = self.grid
        return (action[parts] == values).astype(float)

    def log_prob(self, logits: Parameters, action: Action) -> Scalar:
        return jnp.sum(self.normalised(logits) * self.encode(action))

    def entropy(self, logits: Parameters) -> Scalar:
        logs = self.normalised(logits)
        return -jnp.sum(jnp.exp(logs) * logs)

    def barrier(self, logits: Parameters, allowed: Bool[Array, " choices"] | None) -> Scalar:
        """The mean log probability of the allowed choices. Unlike entropy, it revives dead ones."""
        return self.normalised(logits).mean(where=allowed)

    def error(self, predicted: Parameters, encoded: Parameters) -> Scalar:
        """Of a decoder's guess at an encoded action: the cross-entropy."""
        return -jnp.sum(self.normalised(predicted) * encoded)


@dataclass(frozen=True)
class JointChoices(Choices):
    """One choice among all combinations of the parts, so that they can depend on each other."""

    @property
    def parameters(self) -> int:
        return math.prod(self.sizes)

    width = parameters

    @property
    def grid(self) -> Grid:
        values = np.indices(self.sizes).reshape(len(self.sizes), -1)
        return Grid(np.indices(values.shape)[0], values)

    def places(self, encoded: Parameters) -> Float[Array, " parts"]:
        return self.grid.values @ encoded

    def _parts(self, choice: Array) -> Action:
        return jnp.stack(jnp.unravel_index(choice, self.sizes))

    def normalised(self, logits: Parameters) -> Parameters:
        return jax.nn.log_softmax(logits)

    def sample(self, logits: Parameters, uniform: Parameters, temperature: Scalar) -> Action:
        return self._parts(Choices((self.width,)).sample(logits, uniform, temperature)[0])

    def encode(self, action: Action) -> Parameters:
        return jax.nn.one_hot(jnp.ravel_multi_index(tuple(action), self.sizes, "clip"), self.width)


@dataclass(frozen=True)
class Gaussian:
    """Independent normal numbers. The parameters are their means, then their log deviations."""

    width: int

    @property
    def parameters(self) -> int:
        return 2 * self.width

    def normalised(self, parameters: Parameters) -> Parameters:
        means, spreads = jnp.split(parameters, 2)
        return jnp.concatenate([means, 3 * jnp.tanh(spreads / 3) - 0.5])

    @staticmethod
    def spread_for(log_deviation: float) -> float:
        """The parameter that `normalised` turns into this."""
        return 3 * math.atanh((log_deviation + 0.5) / 3)

    def sample(self, parameters: Parameters, uniform: Parameters, temperature: Scalar) -> Action:
        means, logs = jnp.split(self.normalised(parameters), 2)
        return means + temperature * jnp.exp(logs) * jax.scipy.special.ndtri(uniform)

    def random(self, uniform: Parameters, allowed: Bool[Array, " choices"] | None) -> Action:
        return 2 * uniform - 1

    def encode(self, action: Action) -> Parameters:
        return jnp.clip(action, -1, 1)

    def log_prob(self, parameters: Parameters, action: Action) -> Scalar:
        means, logs = jnp.split(self.normalised(parameters), 2)
        return -jnp.sum(0.5 * ((action - means) * jnp.exp(-logs)) ** 2 + logs + _LOG_ROOT_TAU)

    def entropy(self, parameters: Parameters) -> Scalar:
        return jnp.sum(self.normalised(parameters)[self.width :] + 0.5 + _LOG_ROOT_TAU)

    def barrier(self, parameters: Parameters, allowed: Bool[Array, " choices"] | None) -> Scalar:
        return jnp.zeros(())

    def error(self, predicted: Parameters, encoded: Parameters) -> Scalar:
        return 0.5 * jnp.sum((predicted - encoded) ** 2)


Actions = Choices | Gaussian
