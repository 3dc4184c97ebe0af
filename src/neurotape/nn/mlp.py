"""Dense layers."""

from collections.abc import Sequence
from itertools import pairwise
from typing import final

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

Vector = Float[Array, " _"]
Steps = Float[Array, "time _"]


def joined(*parts: Vector) -> Vector:
    return jnp.concatenate([part.ravel() for part in parts] or [jnp.zeros(0)])


def linear(inputs: int, outputs: int, gain: float = 1.0, *, key: PRNGKeyArray) -> eqx.nn.Linear:
    """Its outputs start with `gain` times the size of its inputs."""
    layer = eqx.nn.Linear(inputs, outputs, key=key)
    parts = (layer.weight * 3**0.5 * gain, jnp.zeros(outputs))
    return eqx.tree_at(lambda node: (node.weight, node.bias), layer, parts)


def through(layer: eqx.nn.Linear, *parts: Steps) -> Steps:
    return jax.vmap(layer)(jnp.hstack(parts))


def normed(x: Float[Array, "*time size"]) -> Float[Array, "*time size"]:
    """To a root mean square of 1."""
    return x * jax.lax.rsqrt(jnp.mean(x * x, axis=-1, keepdims=True) + 1e-5)


@final
class Mlp(eqx.Module):
    """Tanh layers, then a linear one."""

    layers: tuple[eqx.nn.Linear, ...]

    def __init__(self, sizes: Sequence[int], last_gain: float = 1.0, *, key: PRNGKeyArray) -> None:
        gains = [1.0] * (len(sizes) - 2) + [last_gain]
        shapes = zip(pairwise(sizes), gains, jax.random.split(key, len(gains)), strict=True)
        self.layers = tuple(linear(*shape, gain, key=key) for shape, gain, key in shapes)

    def __call__(self, x: Vector) -> Vector:
        for layer in self.layers[:-1]:
            x = jnp.tanh(layer(x))
        return self.layers[-1](x)
