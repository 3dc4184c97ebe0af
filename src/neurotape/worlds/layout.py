"""Between a Gymnasium environment's values and an agent's. It is plain data, kept with the run."""

import math
import operator
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any, Literal

import numpy as np

from neurotape.errors import UserError
from neurotape.rl.actions import Choices, Gaussian
from neurotape.worlds.world import Observation, Spaces

MAX_INPUTS = 100_000  # numbers in an observation, apart from images, once it is one-hot
_SMALLEST_IMAGE = 8  # pixels a side


@dataclass(frozen=True)
class Part:
    """A leaf of a space. Categories count from `low` to `high`; an unbounded real has neither."""

    path: tuple[int | str, ...]
    kind: Literal["image", "category", "real"]
    shape: tuple[int, ...]
    dtype: str
    low: tuple[float | None, ...] = ()
    high: tuple[float | None, ...] = ()

    @property
    def sizes(self) -> tuple[int, ...]:
        return tuple(int(n) + 1 for n in np.array(self.high, float) - np.array(self.low, float))

    def image_of(self, values: np.ndarray) -> np.ndarray:
        """A batch as bytes, with the channels last."""
        low, high = np.array([*self.low, *self.high], float)
        if (low, high) != (0, 255):
            values = np.round(np.clip((values - low) / (high - low), 0, 1) * 255)
        values = values[..., None] if len(self.shape) == 2 else values
        first = len(self.shape) == 3 and self.shape[0] < min(self.shape[1:])
        return (np.moveaxis(values, 1, -1) if first else values).astype(np.uint8)

    def scale(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The middle and half the range of each real that is bounded, and which those are."""
        low, high = np.array(self.low, float), np.array(self.high, float)
        bounded = high > low
        return (
            np.where(bounded, (low + high) / 2, 0),
            np.where(bounded, (high - low) / 2, 1),
            bounded,
        )


def parts_of(space: Any, path: tuple[int | str, ...] = ()) -> Iterator[Part]:
    from gymnasium import spaces

    if isinstance(space, spaces.Tuple | spaces.Dict):
        inner = space.spaces
        for name, own in inner.items() if isinstance(inner, dict) else enumerate(inner):
            yield from parts_of(own, (*path, name))
        return
    kind: Any = "category"
    if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        counts = space.n if isinstance(space, spaces.Discrete) else space.nvec
        low, high = space.start, space.start + np.asarray(counts, int) - 1
    elif isinstance(space, spaces.MultiBinary):
        low, high = np.zeros(space.shape), np.ones(space.shape)
    elif isinstance(space, spaces.Box):
        kind, low, high = "real", space.low.astype(float), space.high.astype(float)
        large = len(space.shape) in (2, 3) and sorted(space.shape)[-2] >= _SMALLEST_IMAGE
        pixels = high.max(initial=0) == 255 or (high.max(initial=0) == 1 and len(space.shape) == 3)
        if large and pixels and low.min() == 0:
            kind, low, high = "image", low.min(), high.max()
    else:
        raise UserError(
            f"the space {type(space).__name__} is not supported; use Discrete, MultiDiscrete, "
            "MultiBinary or Box, or a Tuple or Dict of them"
        )
    # Environments write "unbounded" as infinity, or as the largest float.
    bounds = (
        tuple(n if abs(n) < 1e30 else None for n in np.ravel(b).tolist()) for b in (low, high)
    )
    yield Part(path, kind, tuple(map(int, space.shape or ())), str(space.dtype), *bounds)


@dataclass(frozen=True)
class Layout:
    observation: tuple[Part, ...]
    action: Part

    @staticmethod
    def of(environment: Any) -> "Layout":
        action, *others = parts_of(environment.action_space)
        whole = action.kind == "real" and np.dtype(action.dtype).kind != "f"
        if others or action.path or action.kind == "image" or whole:
            raise UserError(
                f"the action space {environment.action_space} is not supported; "
                "use Discrete, MultiDiscrete, MultiBinary or a Box of floats"
            )
        layout = Layout(tuple(parts_of(environment.observation_space)), action)
        spaces = layout.spaces
        if max(sum(spaces.categories) + spaces.reals, spaces.actions.width) > MAX_INPUTS:
            raise UserError(f"the spaces need over {MAX_INPUTS:,} inputs; make them smaller")
        return layout

    def _of_kind(self, kind: str) -> list[Part]:
        return [part for part in self.observation if part.kind == kind]

    @property
    def spaces(self) -> Spaces:
        discrete = self.action.kind == "category"
        images: Any = [
            p.image_of(np.zeros((0, *p.shape))).shape[1:] for p in self._of_kind("image")
        ]
        return Spaces(
            Choices(self.action.sizes) if discrete else Gaussian(math.prod(self.action.shape)),
            tuple(images),
            tuple(size for part in self._of_kind("category") for size in part.sizes),
            sum(math.prod(part.shape) for part in self._of_kind("real")),
        )

    def observe(self, observations: Sequence[Any]) -> Observation:
        """A batch, from the environment's own values."""
        return self.observe_parts(self.parts_in(observations))

    def observe_given(self, observation: Any) -> Observation:
        """A batch of one that a user has handed over."""
        try:
            return self.observe([observation])
        except (ValueError, TypeError, LookupError) as error:
            raise UserError(f"this observation is not of the trained space: {error}") from None

    def parts_in(self, observations: Sequence[Any]) -> list[np.ndarray]:
        """A batch of each part's values."""
        return [
            np.array([reduce(operator.getitem, part.path, each) for each in observations]).reshape(
                len(observations), *part.shape
            )
            for part in self.observation
        ]

    def observe_parts(self, batches: Sequence[np.ndarray]) -> Observation:
        """Bounded reals are scaled to ±1, and others squashed by a signed logarithm."""
        count = len(batches[0])
        images, categories, reals = [], [np.zeros((count, 0))], [np.zeros((count, 0))]
        for part, values in zip(self.observation, batches, strict=True):
            if part.kind == "image":
                images.append(part.image_of(values))
                continue
            values = values.reshape(count, -1).astype(float)
            if not np.isfinite(values).all():
                raise ValueError("an observation is not finite")
            if part.kind == "real":
                middle, half, bounded = part.scale()
                squashed = np.sign(values) * np.log1p(np.abs(values))
                reals.append(np.where(bounded & (half <= 10), (values - middle) / half, squashed))
            elif np.any((values < part.low) | (values > part.high)):
                raise ValueError("an observation lies outside its space")
            else:
                categories.append(values - part.low)
        parts: Any = np.hstack(categories).astype(np.int32), np.hstack(reals).astype(np.float32)
        return Observation(tuple(images), *parts)  # type: ignore[arg-type]

    def act(self, actions: np.ndarray) -> list[Any]:
        """A batch, as the environment wants them. ±1 are the bounds of a continuous action."""
        part = self.action
        low, high = np.array(part.low, float), np.array(part.high, float)
        if part.kind == "category":
            values = actions + low
        else:
            middle, half, _ = part.scale()
            values = np.fmin(np.fmax(middle + half * actions, low), high)
        values = values.astype(part.dtype).reshape(len(actions), *part.shape)
        return (
            values.tolist()
            if part.kind == "category" and not part.shape
            else list(map(np.array, values))
        )
