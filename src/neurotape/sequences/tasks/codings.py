"""How outputs are read: each coding gives every step's loss in nats, and whether it is right."""

from dataclasses import dataclass
from typing import Protocol

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Bool, Float, Int

Outputs = Float[Array, "*steps outputs"]
Listed = Float[Array, "*steps moves outputs+2"]
Assessment = tuple[Float[Array, "*steps"], Bool[Array, "*steps"]]


class Coding(Protocol):
    def assess(self, outputs: Outputs, targets: Float[Array, "..."]) -> Assessment: ...

    def probabilities(self, outputs: Outputs) -> Outputs: ...


@dataclass(frozen=True)
class Bits:
    """Independent sigmoids."""

    def assess(self, outputs: Outputs, targets: Outputs) -> Assessment:
        loss = optax.sigmoid_binary_cross_entropy(outputs, targets).sum(axis=-1)
        return loss, jnp.all((outputs > 0) == (targets > 0.5), axis=-1)

    def probabilities(self, outputs: Outputs) -> Outputs:
        return jax.nn.sigmoid(outputs)


@dataclass(frozen=True)
class Digits:
    """Softmaxes side by side, each over `base` values. Targets are one-hot."""

    base: int

    def assess(self, outputs: Outputs, targets: Outputs) -> Assessment:
        chosen, wanted = (self._grouped(part).argmax(axis=-1) for part in (outputs, targets))
        loss = -jnp.sum(self.log_probabilities(outputs) * targets, axis=-1)
        return loss, jnp.all(chosen == wanted, axis=-1)

    def probabilities(self, outputs: Outputs) -> Outputs:
        return jnp.exp(self.log_probabilities(outputs))

    def log_probabilities(self, outputs: Outputs) -> Outputs:
        return jax.nn.log_softmax(self._grouped(outputs)).reshape(outputs.shape)

    def _grouped(self, values: Outputs) -> Float[Array, "*steps digits base"]:
        return values.reshape(*values.shape[:-1], -1, self.base)


@dataclass(frozen=True)
class Moves:
    """Digits, renormalised over the legal moves. Any of the best moves is right.

    A target lists moves, each as its one-hot digits followed by two flags: legal, and best.
    """

    digits: Digits
    renormalise: bool = True  # if not, the loss also counts the probability of illegal moves

    def assess(self, outputs: Outputs, targets: Listed) -> Assessment:
        logs = self.digits.log_probabilities(outputs)
        legal, best = (jax.nn.logsumexp(_scores(logs, targets, flag), -1) for flag in (-2, -1))
        loss = legal - best if self.renormalise else -best
        choice = self.choose(outputs, targets)[..., None]
        return loss, jnp.take_along_axis(targets[..., -1] > 0, choice, axis=-1)[..., 0]

    def choose(self, outputs: Outputs, targets: Listed) -> Int[Array, "*steps"]:
        return _scores(outputs, targets, -2).argmax(axis=-1)

    def probabilities(self, outputs: Outputs) -> Outputs:
        return self.digits.probabilities(outputs)


def _scores(outputs: Outputs, targets: Listed, flag: int) -> Float[Array, "*steps moves"]:
    """Log probabilities of the moves that have the flag, up to a constant."""
    scores = jnp.einsum("...o,...mo->...m", outputs, targets[..., :-2])
    return jnp.where(targets[..., flag] > 0, scores, -1e9)
