"""Between a Gymnasium environment's values, in a file or live, and the vectors that are learned."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Shaped

from neurotape.data.demonstration_files import OBSERVATIONS, Episode
from neurotape.errors import UserError
from neurotape.rl.actions import Actions, Choices
from neurotape.worlds.layout import Layout, Part
from neurotape.worlds.world import Observation, Spaces

Vectors = Float[np.ndarray, "steps size"]

_FAR_OUT = 10  # times a bounded value's range; some environments' own bounds are a little wrong
_IMAGE_SIDE = 16  # the most cells a side that an image is averaged down to


class Steps(NamedTuple):
    before: Vectors
    actions: Shaped[np.ndarray, "steps parts"] | None  # as a policy gives them
    after: Vectors
    terminated: Bool[np.ndarray, " steps"]


def _one_hot(values: np.ndarray, sizes: Sequence[int]) -> list[np.ndarray]:
    return [values[:, [index]] == np.arange(size) for index, size in enumerate(sizes)]


def _pooled(images: Any) -> np.ndarray:
    for axis in (1, 2):
        side = images.shape[axis]
        edges = np.linspace(0, side, min(side, _IMAGE_SIDE) + 1).astype(int)
        sums = np.add.reduceat(images, edges[:-1], axis, dtype=np.float32)
        images = (sums.swapaxes(axis, -1) / np.diff(edges)).swapaxes(axis, -1)
    return images.reshape(len(images), -1) / 255


def flattened(observation: Observation, spaces: Spaces) -> Vectors:
    parts = _one_hot(np.asarray(observation.categories), spaces.categories)
    parts += [observation.reals, *map(_pooled, observation.images)]  # type: ignore[list-item]
    return np.hstack(parts, dtype=np.float32)


def flat_size(spaces: Spaces) -> int:
    cells = sum(min(h, _IMAGE_SIDE) * min(w, _IMAGE_SIDE) * c for h, w, c in spaces.images)
    return sum(spaces.categories) + spaces.reals + cells


def features_of(steps: Steps, actions: Actions, sees: str) -> Vectors:
    """What the discriminator gets: the same for demonstrations and for the policy."""
    parts = [steps.after]
    if sees == "transitions":
        parts = [steps.before, steps.after - steps.before]
    elif sees == "actions":
        assert steps.actions is not None
        chosen = isinstance(actions, Choices) and _one_hot(steps.actions, actions.sizes)
        parts = [steps.before, *(chosen or [steps.actions])]
    return np.hstack([*parts, steps.terminated[:, None]], dtype=np.float32)


def feature_count(spaces: Spaces, sees: str) -> int:
    more = {"states": 0, "transitions": flat_size(spaces), "actions": spaces.actions.width}
    return flat_size(spaces) + more[sees] + 1


def array_name(part: Part) -> str:
    return ".".join([OBSERVATIONS, *map(str, part.path)])


def arrays_of(observations: Sequence[Any], layout: Layout) -> dict[str, np.ndarray]:
    return dict(
        zip(map(array_name, layout.observation), layout.parts_in(observations), strict=True)
    )


def _shaped(name: str, values: np.ndarray, part: Part) -> np.ndarray:
    if np.squeeze(values[0]).shape != np.squeeze(np.empty(part.shape)).shape:
        raise UserError(f"a row of {name} has the shape {values.shape[1:]}, not {part.shape}")
    if part.kind == "category":
        flat = values.reshape(len(values), -1).astype(float)
        if np.any((flat < part.low) | (flat > part.high) | (flat != flat.round())):
            raise UserError(f"{name} holds a value that is outside the environment's space")
    elif part.kind == "real":
        middle, half, limited = part.scale()
        far = np.abs(values.reshape(len(values), -1) - middle) > _FAR_OUT * half
        if np.any(limited & (far.mean(axis=0) > 0.5)):
            raise UserError(f"{name} lies far outside the environment's bounds, as in other units")
    return values.reshape(len(values), *part.shape)


def bounded(actions: np.ndarray, part: Part) -> np.ndarray:
    """A policy's actions as the environment receives them, cut off at its bounds."""
    if part.kind == "category":
        return actions
    middle, half, _ = part.scale()
    low, high = ((np.array(bound, float) - middle) / half for bound in (part.low, part.high))
    return np.fmin(np.fmax(actions, low), high).astype(np.float32)


def _as_policy_gives(actions: np.ndarray, part: Part) -> np.ndarray:
    flat = _shaped("actions", actions, part).reshape(len(actions), -1)
    if part.kind == "category":
        return (flat - np.array(part.low)).astype(np.int32)
    middle, half, _ = part.scale()
    return bounded((flat - middle) / half, part)


def steps_of(episodes: Sequence[Episode], layout: Layout) -> Steps:
    names, each = [array_name(part) for part in layout.observation], []
    for episode in episodes:
        if sorted(episode.observations) != sorted(names):
            raise UserError(f"this environment needs the arrays {', '.join(names)}, and no others")
        parts = zip(names, layout.observation, strict=True)
        arrays = [_shaped(name, episode.observations[name], part) for name, part in parts]
        seen = flattened(layout.observe_parts(arrays), layout.spaces)
        ends = (np.arange(1, len(seen)) == len(seen) - 1) & bool(episode.terminated)
        actions = episode.actions
        actions = None if actions is None else _as_policy_gives(actions, layout.action)
        each.append(Steps(seen[:-1], actions, seen[1:], ends))
    columns: Any = [
        None if own[0] is None else np.concatenate(own) for own in zip(*each, strict=True)
    ]
    return Steps(*columns)
