"""The leaves of a Gymnasium space, and how the values of each become an agent's inputs."""

import math
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, Literal

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Bool, Float, Int, Shaped, UInt8

from neurotape.errors import UserError

Path = tuple[int | str, ...]
Batch = Shaped[np.ndarray, "count *shape"]
Numbers = Float[np.ndarray, " numbers"]

SPARE = 3  # categories, shared by the codes or words that were not in the data
_SMALLEST_IMAGE = 8  # pixels a side
_NARROWEST_IMAGE = 4  # times as long as it is wide; a longer one is a stack of vectors
_LARGEST_TABLE = 1024  # numbers; a larger one is an image, whatever its bounds
_FARTHEST_ACTION = 20.0
_BRIGHTEST = 20.0  # times the range of an image's data


@dataclass(frozen=True)
class Part:
    """A leaf of a space. Categories count from `low` to `high`; an unbounded real has neither.

    The defaults are what format 1 implied: reading by the declared bounds alone.
    """

    path: Path
    kind: Literal["image", "category", "real", "codes", "text"]
    shape: tuple[int, ...]
    dtype: str
    low: tuple[float | None, ...] = ()
    high: tuple[float | None, ...] = ()
    centre: tuple[float, ...] = ()  # from data: of each number, or each channel of an image
    spread: tuple[float, ...] = ()
    axes: tuple[int, ...] = ()  # an image's height and width; all others are channels
    codes: tuple[float, ...] = ()  # those in the data, in order
    words: tuple[str, ...] = ()
    length: int = 0  # of a text, in words

    def __post_init__(self) -> None:
        if len(self.centre) != len(self.spread) or not all(scale > 0 for scale in self.spread):
            raise ValueError("each centre needs a spread above zero")

    @property
    def name(self) -> str:
        return name_of(self.path)

    @property
    def bounds(self) -> tuple[Numbers, Numbers]:
        """NaN where there is none."""
        return np.array(self.low, float), np.array(self.high, float)

    @property
    def sizes(self) -> tuple[int, ...]:
        """Of each of its categories."""
        if self.kind == "codes":
            return (len(self.codes) + SPARE,) * math.prod(self.shape)
        if self.kind == "text":
            return (len(self.words) + SPARE,) * self.length
        low, high = self.bounds
        return tuple(int(n) + 1 for n in high - low) if self.kind == "category" else ()

    @property
    def reals(self) -> int:
        """Codes count too, so that no two look alike, even if neither was in the data."""
        return math.prod(self.shape) if self.kind in ("real", "codes") else 0

    def scale(self) -> tuple[Numbers, Numbers, Bool[np.ndarray, " numbers"]]:
        """The value that 0 stands for, how far away ±1 are, and which numbers are bounded."""
        low, high = self.bounds
        bounded = high > low
        if self.spread:
            return np.array(self.centre), np.array(self.spread), bounded
        middle, half = np.where(bounded, (low + high) / 2, 0), (high - low) / 2
        return middle, np.where(bounded, half, 1), bounded

    def channels_last(self, values: Batch) -> Shaped[np.ndarray, "count height width channels"]:
        first = len(self.shape) == 3 and self.shape[0] < min(self.shape[1:])
        rows, columns = self.axes or ((1, 2) if first else (0, 1))
        values = namespace(values).moveaxis(values, (rows + 1, columns + 1), (1, 2))
        return values.reshape(*values.shape[:3], math.prod(values.shape[3:]))

    def image_of(self, values: Batch) -> UInt8[np.ndarray, "count height width channels"]:
        values, (low, high) = self.channels_last(finite(values)), self.bounds
        if self.spread:
            middle, half, _ = self.scale()
            if np.any(middle - half != low) or np.any(middle + half != high):
                return _toned((values - middle) / half)
        if np.any(low != 0) or np.any(high != 255) or (self.spread and values.dtype != np.uint8):
            values = (((values - low) / (high - low)).clip(0, 1) * 255).round()
        return values.astype(np.uint8)

    def reals_of(self, values: Batch) -> Float[np.ndarray, "count reals"]:
        """Standardised, with logarithmic tails for what lies far from the data."""
        values, (middle, half, bounded) = finite(flat(values)), self.scale()
        xp = namespace(values)
        if self.spread:
            return xp.arcsinh((values - middle) / half)
        squashed = xp.sign(values) * xp.log1p(abs(values))
        return xp.where(bounded & (half <= 10), (values - middle) / half, squashed)

    def categories_of(self, values: Batch) -> Shaped[np.ndarray, "count categories"]:
        if self.kind == "text":
            return np.array([self._numbered(str(text)) for text in values])
        values, xp = finite(flat(values)), namespace(values)
        if self.kind == "codes":
            codes = xp.array(self.codes)
            places = xp.searchsorted(
                codes, values, **{"method": "compare_all"} if xp is jnp else {}
            )
            known = xp.take(codes, places, mode="clip") == values
            return xp.where(known, places, len(codes) + xp.floor(values) % SPARE)
        low, high = self.bounds
        if xp is np and np.any((values < low) | (values > high)):
            raise ValueError("an observation lies outside its space")
        return values - low

    def _numbered(self, text: str) -> Int[np.ndarray, " length"]:
        words, known = (text.split() + [""] * self.length)[: self.length], self.words
        spare = [len(known) + zlib.crc32(word.encode()) % SPARE for word in words]
        pairs = zip(words, spare, strict=True)
        return np.array([known.index(word) if word in known else n for word, n in pairs], int)

    def from_policy(self, actions: Batch) -> Float[np.ndarray, "count numbers"]:
        """A fitted scale grows exponentially past ±1, so the whole space stays within reach."""
        (low, high), (middle, half, _) = self.bounds, self.scale()
        if self.kind == "category":
            return actions + low
        xp = namespace(actions)
        if self.spread:
            size = xp.minimum(abs(actions), _FARTHEST_ACTION)
            actions = xp.where(size > 1, xp.sign(actions) * xp.exp(size - 1), actions)
        return xp.fmin(xp.fmax(middle + half * actions, low), high)

    def to_policy(self, values: Batch) -> Shaped[np.ndarray, "count numbers"]:
        """The inverse of `from_policy`."""
        (low, high), (middle, half, _) = self.bounds, self.scale()
        if self.kind == "category":
            return (flat(values) - low).astype(np.int32)
        actions = (np.fmin(np.fmax(flat(values), low), high) - middle) / half
        if self.spread:
            size = np.maximum(np.abs(actions), 1)
            actions = np.where(size > 1, np.sign(actions) * (1 + np.log(size)), actions)
        return actions.astype(np.float32)

    def as_image(self, axes: tuple[int, ...]) -> "Part":
        low, high = self.bounds
        return replace(
            self, kind="image", axes=axes, low=_listed(low.min()), high=_listed(high.max())
        )


def _toned(levels: Batch) -> UInt8[np.ndarray, "count *shape"]:
    """The data's range, ±1, is stretched. Brighter and darker scenes are compressed."""
    size = abs(levels).clip(1, _BRIGHTEST)
    curve = levels.clip(-1, 1) * (1 + namespace(levels).log(size) / 3)
    return (127.5 + 127.5 * curve / (1 + math.log(_BRIGHTEST) / 3)).round().astype(np.uint8)


def namespace(values: Any) -> Any:
    """A JAX environment's values take the same way, compiled, and so unchecked."""
    return jnp if isinstance(values, jax.core.Tracer) else np


def name_of(path: Path) -> str:
    return ".".join(map(str, path)) or "observation"


def flat(values: Batch) -> Float[np.ndarray, "count numbers"]:
    return values.reshape(len(values), math.prod(values.shape[1:])).astype(float)


def finite(values: Batch) -> Batch:
    if namespace(values) is np and values.dtype != np.uint8 and not np.isfinite(values).all():
        raise ValueError("an observation is not finite")
    return values


def _listed(bounds: Any) -> tuple[float | None, ...]:
    """Environments write "unbounded" as infinity, or as the largest float."""
    return tuple(n if abs(n) < 1e30 else None for n in np.ravel(bounds).tolist())


def image_axes(shape: tuple[int, ...], smallest: int = _SMALLEST_IMAGE) -> tuple[int, ...]:
    """The likeliest height and width: square, or else large, with channels last if in doubt."""

    def merit(axes: tuple[int, int]) -> tuple[bool, int]:
        height, width = (shape[axis] for axis in axes)
        return height == width >= _SMALLEST_IMAGE, height * width * (1 + (axes[1] < len(shape) - 1))

    pairs = [(a, b) for a, b in pairwise(range(len(shape))) if min(shape[a], shape[b]) >= smallest]
    return max(pairs, key=merit, default=())


def _image_or_reals(part: Part) -> Part:
    if not (axes := image_axes(part.shape)):
        return part
    short, long = sorted(part.shape[axis] for axis in axes)
    pixels = set(part.high) == {255} or math.prod(part.shape) > _LARGEST_TABLE
    table = len(part.shape) == 2 and not (
        pixels and long <= _NARROWEST_IMAGE * short and len(set(part.high)) == 1
    )
    return part if table else part.as_image(axes)


def leaves_of(space: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    from gymnasium import spaces

    if isinstance(space, spaces.Tuple | spaces.Dict):
        inner = space.spaces
        for name, child in inner.items() if isinstance(inner, dict) else enumerate(inner):
            yield from leaves_of(child, (*path, name))
    else:
        yield path, space


def declared(path: Path, space: Any) -> Part:
    """A Box as reals, whatever its shape."""
    from gymnasium import spaces

    kind: Any = "category"
    if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        counts = space.n if isinstance(space, spaces.Discrete) else space.nvec
        low, high = space.start, space.start + np.asarray(counts, int) - 1
    elif isinstance(space, spaces.MultiBinary):
        low, high = np.zeros(space.shape), np.ones(space.shape)
    elif isinstance(space, spaces.Box):
        kind, low, high = "real", space.low.astype(float), space.high.astype(float)
    elif np.dtype(getattr(space, "dtype", None)).kind == "U":
        return Part(path, "text", (), "str")
    else:
        raise UserError(
            f"the space {type(space).__name__} is not supported; use Discrete, MultiDiscrete, "
            "MultiBinary, Box or Text, or a Tuple or Dict of them"
        )
    shape = tuple(map(int, space.shape or ()))
    return Part(path, kind, shape, str(space.dtype), _listed(low), _listed(high))


def part_of(path: Path, space: Any, reading: str | None) -> Part:
    """As the user asked, or else as its declaration suggests."""
    part = declared(path, space)
    if reading is None:
        return _image_or_reals(part) if part.kind == "real" else part
    rank = len(part.shape)
    if part.kind != "text" and reading == "reals":
        return replace(part, kind="real")
    if reading == "categories":
        return replace(part, kind="codes") if part.kind == "real" else part
    if reading == "image" and rank >= 2:
        return part.as_image(image_axes(part.shape) or image_axes(part.shape, 1))
    if reading in ("channels-first", "channels-last") and rank >= 3:
        row = rank - 2 if reading == "channels-first" else rank - 3
        return part.as_image((row, row + 1))
    raise UserError(f"{part.name}, which is {space}, cannot be read as {reading}; choose another")
