"""Image encoders and their mirrored decoders: the paper's residual ones, and fast dense ones."""

from functools import reduce
from typing import final

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from neurotape.agents.settings import Settings
from neurotape.nn.mlp import Mlp, Vector, linear
from neurotape.rl.spaces import Pixels
from neurotape.worlds.world import planes_of

Image = Float[Array, "channels side side"]

_OUTER, _BOTTLENECK = 64, 32  # channels
_STRIDES = (2, 1, 2, 1, 2, 1)
_SHRINKING = 8


def resized(image: Pixels, side: int) -> Image:
    """From 0 to 1."""
    planes = planes_of(image) / 255
    for _ in range(2):  # along the last axis each time, which spares a CPU large transposes
        if planes.shape[-1] != side:
            planes @= jax.image.resize(
                jnp.eye(planes.shape[-1]), (planes.shape[-1], side), "linear"
            )
        planes = planes.swapaxes(1, 2)
    return planes


def with_chroma(image: Image, wanted: bool) -> Image:
    """A vivid thing looks the same in the new plane whatever its colour."""
    if not wanted or len(image) != 3:
        return image
    spread = reduce(jnp.maximum, image) - reduce(jnp.minimum, image)
    return jnp.concatenate([image, spread[None] ** 2])


def _planes(channels: int, settings: Settings) -> int:
    return channels + (settings.chroma and channels == 3)


@final
class Bottleneck(eqx.Module):
    """A residual block. A stride of 2 halves the image, or, `growing`, doubles it."""

    layers: tuple[eqx.nn.Conv2d, ...]
    skip: eqx.nn.Conv2d | None
    growth: int = eqx.field(static=True)

    def __init__(self, channels: int, stride: int, growing: bool, key: PRNGKeyArray) -> None:
        keys = jax.random.split(key, 4)
        self.growth, stride = (stride, 1) if growing else (1, stride)
        self.layers = (
            eqx.nn.Conv2d(channels, _BOTTLENECK, 1, key=keys[0]),
            eqx.nn.Conv2d(_BOTTLENECK, _BOTTLENECK, 3, stride, padding=1, key=keys[1]),
            eqx.nn.Conv2d(_BOTTLENECK, _OUTER, 1, key=keys[2]),
        )
        self.skip = eqx.nn.Conv2d(channels, _OUTER, 1, stride, key=keys[3]) if stride > 1 else None

    def __call__(self, x: Image) -> Image:
        x = x.repeat(self.growth, axis=1).repeat(self.growth, axis=2)
        change = self.layers[2](jax.nn.relu(self.layers[1](jax.nn.relu(self.layers[0](x)))))
        return jax.nn.relu(change + (self.skip(x) if self.skip else x))


def _blocks(channels: int, growing: bool, key: PRNGKeyArray) -> tuple[Bottleneck, ...]:
    strides, keys = _STRIDES[:: -1 if growing else 1], jax.random.split(key, len(_STRIDES))
    return tuple(
        Bottleneck(_OUTER if depth else channels, stride, growing, keys[depth])
        for depth, stride in enumerate(strides)
    )


def _inner_shape(channels: int, settings: Settings) -> tuple[int, int, int]:
    if settings.vision != "resnet":
        return channels, settings.image_size, settings.image_size
    return _OUTER, settings.image_size // _SHRINKING, settings.image_size // _SHRINKING


@final
class ImageEncoder(eqx.Module):
    blocks: tuple[Bottleneck, ...]
    last: eqx.nn.Linear
    chroma: bool = eqx.field(static=True)

    def __init__(self, channels: int, settings: Settings, key: PRNGKeyArray) -> None:
        for_blocks, for_last = jax.random.split(key)
        channels, self.chroma = _planes(channels, settings), settings.chroma
        depth, side, _ = _inner_shape(channels, settings)
        self.blocks = _blocks(channels, False, for_blocks) if settings.vision == "resnet" else ()
        self.last = linear(depth * side**2, settings.embedding, key=for_last)

    def __call__(self, image: Image) -> Vector:
        image = with_chroma(image, self.chroma)
        for block in self.blocks:
            image = block(image)
        return jnp.tanh(self.last(image.ravel()))


@final
class ImageDecoder(eqx.Module):
    first: Mlp
    blocks: tuple[Bottleneck, ...]
    last: eqx.nn.Conv2d | None
    shape: tuple[int, int, int] = eqx.field(static=True)
    chroma: bool = eqx.field(static=True)

    def __init__(self, channels: int, settings: Settings, key: PRNGKeyArray) -> None:
        keys, deep = jax.random.split(key, 3), settings.vision == "resnet"
        channels, self.chroma = _planes(channels, settings), settings.chroma
        self.shape = depth, side, _ = _inner_shape(channels, settings)
        self.first = Mlp([settings.width, settings.embedding, depth * side**2], key=keys[0])
        self.blocks = _blocks(_OUTER, True, keys[1]) if deep else ()
        self.last = eqx.nn.Conv2d(_OUTER, channels, 1, key=keys[2]) if deep else None

    def __call__(self, z: Vector) -> Image:
        """Each pixel's logit."""
        image = self.first(z).reshape(self.shape)
        for block in self.blocks:
            image = block(image)
        return self.last(image) if self.last else image
