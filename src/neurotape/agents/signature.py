"""An image's signature, by which memories of it are found: a learned code of its shape, that a
small shift, turn or zoom keeps, or a fixed code of its hues, that a change of viewpoint keeps."""

from itertools import pairwise
from typing import final

import equinox as eqx
import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Float, Integer, PRNGKeyArray

from neurotape.agents.settings import Settings
from neurotape.agents.vision import Image, resized
from neurotape.nn.mlp import Vector, linear
from neurotape.rl import noise
from neurotape.rl.actions import Scalar
from neurotape.worlds.warping import warp
from neurotape.worlds.world import planes_of

_TURN, _SHIFT, _LOG_ZOOM = 0.4, 0.14, 0.2  # the most: radians, a share of the side, and a log
_UNITS = (128, 64)
_SHARPNESS = 8.0


def hues(image: Image, size: int) -> Vector:
    """A histogram of hues (after Swain and Ballard 1991), as its first harmonics, of length 1.

    A pixel counts by the fourth power of its chroma, so vivid things outweigh a dull background.
    """
    red, green, blue = image.reshape(3, -1)
    x, y = red - (green + blue) / 2, (green - blue) * 3**0.5 / 2
    square = x**2 + y**2
    cos, sin = (part * jax.lax.rsqrt(square + 1e-6) for part in (x, y))
    harmonics = [square**2 * cos, square**2 * sin]
    while len(harmonics) < size:
        real, imaginary = harmonics[-2:]
        harmonics += [real * cos - imaginary * sin, real * sin + imaginary * cos]
    code = jnp.stack([part.sum() for part in harmonics[:size]])
    return code * jax.lax.rsqrt(jnp.sum(code**2) + 1e-4)


@final
class Signer(eqx.Module):
    layers: tuple[eqx.nn.Linear, ...]

    def __init__(self, channels: int, settings: Settings, key: PRNGKeyArray) -> None:
        sizes = [channels * settings.image_size**2, *_UNITS, settings.signature]
        shapes = zip(pairwise(sizes), jax.random.split(key, len(sizes) - 1), strict=True)
        self.layers = tuple(linear(*shape, key=key) for shape, key in shapes)

    def __call__(self, image: Image) -> Vector:
        """Of length 1."""
        code = image.ravel()
        for layer in self.layers[:-1]:
            code = jax.nn.relu(layer(code))
        code = self.layers[-1](code)
        return code * jax.lax.rsqrt(jnp.sum(code**2) + 1e-4)

    def contrast(
        self, images: Integer[Array, "images *pixels"], side: int, seed: noise.Seed
    ) -> Scalar:
        """InfoNCE (van den Oord et al. 2018): find each image among them all from a warped copy."""

        def both(image: Array, draw: Float[Array, " 4"]) -> tuple[Vector, Vector]:
            planes = planes_of(image).astype(jnp.uint8)
            turn, shift = _TURN * draw[0], _SHIFT * draw[1:3] * jnp.array(image.shape[:2])
            zoom = jnp.exp(_LOG_ZOOM * draw[3])
            warped = jax.vmap(lambda plane: warp(plane, turn, shift, zoom), 0, 2)(planes)
            return self(resized(image, side)), self(resized(warped, side))

        plain, warped = jax.vmap(both)(images, 2 * noise.uniform(seed, (len(images), 4)) - 1)
        logits, labels = _SHARPNESS * warped @ plain.T, jnp.arange(len(images))
        return optax.softmax_cross_entropy_with_integer_labels(logits, labels).mean()
