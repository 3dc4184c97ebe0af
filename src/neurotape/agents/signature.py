"""An image's signature: a code, learned by contrast, of its shape or of its colours."""

from itertools import pairwise
from typing import final

import equinox as eqx
import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Float, PRNGKeyArray, UInt8

from neurotape.agents.networks import Vector, linear
from neurotape.agents.settings import Settings
from neurotape.agents.vision import Image, resized
from neurotape.rl import noise
from neurotape.rl.actions import Scalar
from neurotape.worlds.warping import warp

_TURN, _SHIFT, _LOG_ZOOM = 0.4, 0.14, 0.2  # the most: radians, a share of the side, and a log
_UNITS = (128, 64)
_COLOUR_UNITS = (16, 64)
_RAREST = 50.0  # a colour counts from about one pixel in so many
_SHARPNESS = 8.0

Images = UInt8[Array, "images height width channels"]


@final
class Signer(eqx.Module):
    """For colours, the first layer sees one pixel at a time, and is averaged over them."""

    layers: tuple[eqx.nn.Linear, ...]
    of_colours: bool = eqx.field(static=True)

    def __init__(self, channels: int, settings: Settings, key: PRNGKeyArray) -> None:
        self.of_colours = settings.signature_of == "colours"
        of_shape = [channels * settings.image_size**2, *_UNITS]
        sizes = [*([channels, *_COLOUR_UNITS] if self.of_colours else of_shape), settings.signature]
        shapes = zip(pairwise(sizes), jax.random.split(key, len(sizes) - 1), strict=True)
        self.layers = tuple(linear(*shape, key=own) for shape, own in shapes)

    def __call__(self, image: Image) -> Vector:
        """Of length 1."""
        first, second, last = self.layers
        if self.of_colours:
            each = jax.vmap(first, 1, 1)(4 * image.reshape(len(image), -1) - 2)
            code = jnp.log1p(_RAREST * jax.nn.relu(each).mean(axis=1))
        else:
            code = jax.nn.relu(first(image.ravel()))
        code = last(jax.nn.relu(second(code)))
        return code * jax.lax.rsqrt(jnp.sum(code**2) + 1e-4)

    def contrast(self, images: Images, following: Images, side: int, seed: noise.Seed) -> Scalar:
        """InfoNCE (van den Oord et al. 2018): find each image among them all, from a warped copy
        or, for colours, from the image that followed it."""

        def warped(image: Array, draw: Float[Array, " 4"]) -> Array:
            turn, shift = _TURN * draw[0], _SHIFT * draw[1:3] * jnp.array(image.shape[:2])
            zoom = jnp.exp(_LOG_ZOOM * draw[3])
            return jax.vmap(lambda plane: warp(plane, turn, shift, zoom), 2, 2)(image)

        draws = 2 * noise.uniform(seed, (len(images), 4)) - 1
        others = following if self.of_colours else jax.vmap(warped)(images, draws)
        signed = jax.vmap(lambda image: self(resized(image, side)))
        logits, own = _SHARPNESS * signed(others) @ signed(images).T, jnp.arange(len(images))
        return optax.softmax_cross_entropy_with_integer_labels(logits, own).mean()
