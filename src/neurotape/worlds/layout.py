"""Between a Gymnasium environment's values and an agent's. It is plain data, kept with the run."""

import math
import operator
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import combinations, pairwise
from typing import Any, Literal

import jax.numpy as jnp
import numpy as np
from jaxtyping import Bool

from neurotape.errors import UserError, unknown
from neurotape.rl.actions import Choices, Gaussian
from neurotape.rl.spaces import Grid, Items, Observation, Spaces
from neurotape.worlds import fitting
from neurotape.worlds.parts import Batch, Part, declared, leaves_of, name_of, namespace, part_of

__all__ = ["MASK_NAMES", "Layout", "Part"]

MAX_INPUTS = 100_000  # numbers in an observation, apart from images, once it is one-hot
_MOST_FEATURES = 64  # of an item that a choice points at
_FEWEST_CELLS, _LARGE_GRID = 25, 640  # cells, and inputs
MASK_NAMES = ("action_mask", "action_masks")
_READINGS = ("image", "channels-first", "channels-last", "categories", "reals", "ignored")


def _readings(read_as: str | None, names: Sequence[str]) -> dict[str, str]:
    """From `PART=READING,...`. A reading alone is of every part."""
    readings = dict[str, str]()
    for entry in filter(str.strip, (read_as or "").split(",")):
        name, _, reading = map(str.strip, entry.rpartition("="))
        if reading not in _READINGS:
            raise unknown("reading", reading, _READINGS)
        if name and name not in (*names, MASK_NAMES[0]):
            raise unknown("part", name, names)
        readings |= dict.fromkeys([name] if name else names, reading)
    return readings


@dataclass(frozen=True)
class Layout:
    """`of` reads the declared spaces, and `fitted` adds what data show. `survey` does both."""

    observation: tuple[Part, ...]
    action: Part
    mask: Literal["observation", "info", "method"] | None = None  # where the action mask is
    settled: tuple[str, ...] = ()  # the parts whose reading the user chose
    ignored: tuple[str, ...] = ()
    fingerprint: tuple[float, ...] = ()  # of the environment, to know it when it is given again
    transferred: bool = (
        False  # whether it was made for another environment, whose bounds may differ
    )

    @staticmethod
    def of(environment: Any, read_as: str | None = None) -> "Layout":
        (path, space), *others = leaves_of(environment.action_space)
        action = declared(path, space)
        whole = action.kind == "real" and np.dtype(action.dtype).kind != "f"
        if others or path or action.kind == "text" or whole:
            raise UserError(
                f"the action space {environment.action_space} is not supported; "
                "use Discrete, MultiDiscrete, MultiBinary or a Box of floats"
            )
        leaves = list(leaves_of(environment.observation_space))
        readings = _readings(read_as, [name_of(path) for path, _ in leaves])
        ignored = tuple(name for name, reading in readings.items() if reading == "ignored")
        parts = tuple(
            part_of(path, space, readings.get(name_of(path)))
            for path, space in leaves
            if name_of(path) not in ignored
        )
        if not parts:
            raise UserError("no part of the observation is left to read; keep at least one")
        layout = Layout(parts, action, None, tuple(readings), ignored)._checked()
        return replace(layout, mask="observation") if layout.mask_part else layout

    def fitted(self, batches: Sequence[Batch], actions: Batch | None = None) -> "Layout":
        """With statistics of these observations, a batch for each part as `parts_in` gives them.

        `actions`, as the environment takes them, set the scale of continuous ones.
        """
        parts = tuple(
            fitting.fitted(part, values, part.name in self.settled)
            for part, values in zip(self.observation, batches, strict=True)
        )
        action = self.action if actions is None else fitting.fitted_action(self.action, actions)
        return replace(self, observation=parts, action=action)._checked()

    def _checked(self) -> "Layout":
        inputs = sum(sum(part.sizes) + part.reals for part in self.observation)
        if max(inputs, sum(self.action.sizes) + self.action.reals) > MAX_INPUTS:
            raise UserError(f"the spaces need over {MAX_INPUTS:,} inputs; make them smaller")
        return self

    def suits(self, environment: Any) -> bool:
        """Whether the environment still declares the spaces that this was made from."""

        def fits(part: Part, known: Part) -> bool:
            if self.transferred and known is not self.action:
                alike = (part.path, part.shape) == (known.path, known.shape)
                if known.kind != "category":
                    return alike and (part.kind == "text") == (known.kind == "text")
                (low, high), (least, most) = part.bounds, known.bounds
                return alike and bool(np.all(least <= low) and np.all(high <= most))
            part = part.as_image(()) if len(known.low) == 1 else part  # an image keeps its extremes
            names = ["path", "shape", "low", "high"] + ["dtype"] * (not self.transferred)
            return all(getattr(part, name) == getattr(known, name) for name in names)

        leaves = leaves_of(environment.observation_space)
        now = [leaf for leaf in leaves if name_of(leaf[0]) not in self.ignored]
        now += leaves_of(environment.action_space)
        parts = [*self.observation, self.action]
        return len(now) == len(parts) and all(
            fits(declared(*leaf), part) for leaf, part in zip(now, parts, strict=True)
        )

    @property
    def mask_part(self) -> Part | None:
        """The part of the observation that says which actions are allowed."""
        for part in self.observation:
            named = part.path and part.path[-1] in MASK_NAMES
            if named and math.prod(part.shape) == sum(self.action.sizes):
                return part
        return None

    @property
    def spaces(self) -> Spaces:
        discrete, parts = self.action.kind == "category", self.observation
        images: Any = [
            part.channels_last(np.zeros((0, *part.shape))).shape[1:]
            for part in parts
            if part.kind == "image"
        ]
        return Spaces(
            Choices(self.action.sizes) if discrete else Gaussian(math.prod(self.action.shape)),
            tuple(images),
            tuple(size for part in parts for size in part.sizes),
            sum(part.reals for part in parts),
            tuple(self._items()) if discrete else (),
            tuple(self._grids()),
        )

    def _placed(self) -> Iterator[tuple[Part, range, range]]:
        """Each part, with its own among all the reals, and among all the categories."""
        reals = categories = range(0)
        for part in self.observation:
            reals = range(reals.stop, reals.stop + part.reals)
            categories = range(categories.stop, categories.stop + len(part.sizes))
            yield part, reals, categories

    def _grids(self) -> Iterator[Grid]:
        """The cells are the largest pair of neighbouring axes."""
        for part, reals, categories in self._placed():
            planes = [(a * b, n) for n, (a, b) in enumerate(pairwise(part.shape)) if min(a, b) >= 3]
            cells, axis = max(planes, default=(0, 0))
            inputs = sum(part.sizes) + 2 * part.reals  # a real has a second view
            if part.sizes and cells >= _FEWEST_CELLS and inputs > _LARGE_GRID:
                before, after = math.prod(part.shape[:axis]), math.prod(part.shape[axis + 2 :])
                yield Grid((before, cells, after), reals, categories, max(part.sizes))

    def _items(self) -> Iterator[Items]:
        """The parts that have a run of axes with as many entries as there are actions."""
        choices = math.prod(self.action.sizes)
        for part, reals, categories in self._placed():
            runs = combinations(range(len(part.shape) + 1), 2)
            run = next((run for run in runs if math.prod(part.shape[slice(*run)]) == choices), None)
            if run and part.kind != "image":
                around = math.prod(part.shape[: run[0]]), math.prod(part.shape[run[1] :])
                start = (categories if part.sizes else reals).start
                items = Items(start, *around, max(part.sizes, default=0))
                if items.features <= _MOST_FEATURES:
                    yield items

    @property
    def description(self) -> str:
        """How each part is read."""
        said = [f"{part.name} as {_described(part)}" for part in self.observation]
        said += [f"{name} ignored" for name in self.ignored]
        if self.mask:
            places = {"observation": "the observation", "info": "info", "method": "action_masks()"}
            said.append(f"action masks from {places[self.mask]}")
        if self.action.spread:
            centre, spread, _ = self.action.scale()
            least, most = (centre - spread).min(), (centre + spread).max()
            said.append(f"actions mostly from {least:.3g} to {most:.3g}")
        return "; ".join(said)

    def observe(self, observations: Sequence[Any], masks: Sequence[Any] = ()) -> Observation:
        """A batch, from the environment's own values. `masks` are those outside them."""
        return self.observe_parts(self.parts_in(observations), masks)

    def observe_given(self, observation: Any, mask: Any = None) -> Observation:
        """A batch of one that a user has handed over."""
        if mask is None and self.mask in ("info", "method"):
            source = 'info["action_mask"]' if self.mask == "info" else "action_masks()"
            raise UserError(f"this run was trained with action masks; pass mask={source} to act")
        try:
            return self.observe([observation], [] if mask is None else [mask])
        except (ValueError, TypeError, LookupError) as error:
            raise UserError(f"this observation is not of the trained space: {error}") from None

    def parts_in(self, observations: Sequence[Any], xp: Any = np) -> list[Batch]:
        """A batch of each part's values."""
        return [
            xp.array([reduce(operator.getitem, part.path, one) for one in observations]).reshape(
                len(observations), *part.shape
            )
            for part in self.observation
        ]

    def observe_parts(self, batches: Sequence[Batch], masks: Sequence[Any] = ()) -> Observation:
        nothing = np.zeros((len(batches[0]), 0))
        xp = jnp if any(namespace(batch) is jnp for batch in batches) else np
        images, categories, reals = [], [nothing], [nothing]
        mask_part = self.mask_part if self.mask == "observation" and not len(masks) else None
        for part, values in zip(self.observation, batches, strict=True):
            if part.kind == "image":
                images.append(part.image_of(values))
            elif part.kind != "real":
                categories.append(part.categories_of(values))
            if part.reals:
                reals.append(part.reals_of(values))
            if part is mask_part:
                masks = list(values)
        allowed = xp.array([self.allowed(mask, xp) for mask in masks]) if len(masks) else None
        parts: Any = xp.hstack(categories).astype(np.int32), xp.hstack(reals).astype(np.float32)
        return Observation(tuple(images), *parts, allowed)  # type: ignore[arg-type, call-arg]

    def allowed(self, mask: Any, xp: Any = np) -> Bool[np.ndarray, " choices"]:
        """From a flag for each choice, in one array or in one for each part of the action.

        None allows everything, and so does a mask that allows nothing, as at an episode's end.
        """
        sizes = self.action.sizes
        if mask is None:
            return np.ones(sum(sizes), bool)
        nested = isinstance(mask, tuple | list) and len(mask) and np.ndim(mask[0])
        flags = xp.concatenate([xp.ravel(group) for group in (mask if nested else [mask])])
        if len(flags) != sum(sizes) or (xp is np and np.any((flags != 0) & (flags != 1))):
            raise ValueError(f"an action mask must be {sum(sizes)} flags of 0 or 1, not {mask}")
        groups = xp.split(flags != 0, np.cumsum(sizes)[:-1])
        return xp.concatenate([group | ~group.any() for group in groups])

    def act(self, actions: Batch) -> list[Any]:
        """A batch of a policy's actions, as the environment wants them."""
        part = self.action
        values = part.from_policy(actions).astype(part.dtype).reshape(len(actions), *part.shape)
        return (
            values.tolist()
            if part.kind == "category" and not part.shape
            else list(map(np.array, values))
        )


def _described(part: Part) -> str:
    count = math.prod(part.shape)
    if part.kind == "image":
        height, width, channels = part.channels_last(np.zeros((0, *part.shape))).shape[1:]
        return f"an image of {height}×{width} with {channels} channel{'s' * (channels > 1)}"
    if part.kind == "text":
        return f"text of {len(part.words) - 1} different words"
    if part.kind == "real":
        return f"{count:,} real{'s' * (count > 1)}"
    seen = f" ({len(part.codes)} codes seen)" if part.kind == "codes" else ""
    return f"{count:,} {'categories' if count > 1 else 'category'}{seen}"
