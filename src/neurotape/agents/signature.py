"""An image's signature: a code, learned by contrast, of its shape or of its colours."""

from itertools import pairwise
from typing import final

import equinox as eqx
import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Float, Integer, PRNGKeyArray

from neurotape.agents.networks import Vector, linear
from neurotape.agents.settings import Settings
from neurotape.agents.vision import Image, resized
from neurotape.rl import noise
from neurotape.rl.actions import Scalar
from neurotape.worlds.warping import warp
from neurotape.worlds.world import planes_of

_TURN, _SHIFT, _LOG_ZOOM = 0.4, 0.14, 0.2  # the most: radians, a share of the side, and a log
_UNITS = (128, 64)
_COLOURS = 16
_RAREST = 50.0  # a colour counts from about one pixel in so many
_SHARPNESS = 8.0

Images = Integer[Array, "images height width *channels"]


@final
class Palette(eqx.Module):
    """How much of an image has each of some learned colours."""

    layer: eqx.nn.Conv2d

    def __init__(self, channels: int, key: PRNGKeyArray) -> None:
        self.layer = eqx.nn.Conv2d(channels, _COLOURS, 1, key=key)

    def __call__(self, image: Image) -> Vector:
        """Sums written out fuse into one pass, which a CPU runs several times faster."""
        weight, bias = self.layer.weight[..., 0, 0].T, jnp.asarray(self.layer.bias)[..., 0]
        amounts = jnp.zeros((_COLOURS, image.shape[2]))
        for row in (4 * image - 2).swapaxes(0, 1):
            terms = (own[:, None] * line[None] for own, line in zip(weight, row, strict=True))
            amounts += jnp.maximum(sum(terms, bias), 0)
        return jnp.log1p(
            _RAREST / image[0].size * jax.lax.optimization_barrier(amounts).sum(axis=1)
        )


@final
class Signer(eqx.Module):
    palette: Palette | None
    layers: tuple[eqx.nn.Linear, ...]

    def __init__(self, channels: int, settings: Settings, key: PRNGKeyArray) -> None:
        sizes = [channels * settings.image_size**2, *_UNITS, settings.signature]
        self.palette = None
        if settings.signature_of == "colours":
            self.palette, sizes = Palette(channels, key), [_COLOURS, *sizes[2:]]
        shapes = zip(pairwise(sizes), jax.random.split(key, len(sizes) - 1), strict=True)
        self.layers = tuple(linear(*shape, key=own) for shape, own in shapes)

    def __call__(self, image: Image) -> Vector:
        """Of length 1."""
        code = self.palette(image) if self.palette else image.ravel()
        for layer in self.layers[:-1]:
            code = jax.nn.relu(layer(code))
        code = self.layers[-1](code)
        return code * jax.lax.rsqrt(jnp.sum(code**2) + 1e-4)

    def contrast(self, images: Images, following: Images, side: int, seed: noise.Seed) -> Scalar:
        """InfoNCE (van den Oord et al. 2018): find each image among them all, from a warped copy
        or, for colours, from the image that followed it."""

        def warped(image: Array, draw: Float[Array, " 4"]) -> Array:
            planes = planes_of(image).astype(jnp.uint8)
            turn, shift = _TURN * draw[0], _SHIFT * draw[1:3] * jnp.array(image.shape[:2])
            zoom = jnp.exp(_LOG_ZOOM * draw[3])
            return jax.vmap(lambda plane: warp(plane, turn, shift, zoom), 0, 2)(planes)

        draws = 2 * noise.uniform(seed, (len(images), 4)) - 1
        others = following if self.palette else jax.vmap(warped)(images, draws)
        signed = jax.vmap(lambda image: self(resized(image, side)))
        logits, own = _SHARPNESS * signed(others) @ signed(images).T, jnp.arange(len(images))
        return optax.softmax_cross_entropy_with_integer_labels(logits, own).mean()
