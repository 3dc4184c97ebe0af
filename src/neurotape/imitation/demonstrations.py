"""Between a Gymnasium environment's values, in a file or live, and the vectors that are learned."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Shaped

from neurotape.data.demonstration_files import OBSERVATIONS, Episode
from neurotape.rl.actions import Actions, Choices
from neurotape.rl.spaces import Observation, Spaces
from neurotape.worlds.layout import Layout, Part

Vectors = Float[np.ndarray, "steps size"]

_IMAGE_SIDE = 16  # the most cells a side that an image is averaged down to


class Steps(NamedTuple):
    before: Vectors
    actions: Shaped[np.ndarray, "steps parts"] | None  # as a policy gives them
    after: Vectors
    terminated: Bool[np.ndarray, " steps"]
    allowed: Bool[np.ndarray, "steps choices"] | None = None  # before each action, if it is known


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


def parts_of(episode: Episode, layout: Layout) -> list[np.ndarray]:
    """An episode's observations, as `Layout.parts_in` gives an environment's."""
    return [
        episode.observations[array_name(part)].reshape(-1, *part.shape)
        for part in layout.observation
    ]


def bounded(actions: np.ndarray, part: Part) -> np.ndarray:
    """A policy's actions as the environment receives them, cut off at its bounds."""
    if part.kind == "category":
        return actions
    low, high = part.to_policy(
        np.array([np.fmax(part.bounds[0], -np.inf), np.fmin(part.bounds[1], np.inf)])
    )
    return np.clip(actions, low, high).astype(np.float32)


def _steps_in(episode: Episode, layout: Layout) -> Steps:
    observed = layout.observe_parts(parts_of(episode, layout))
    seen = flattened(observed, layout.spaces)
    ends = (np.arange(1, len(seen)) == len(seen) - 1) & bool(episode.terminated)
    actions = None if episode.actions is None else layout.action.to_policy(episode.actions)
    allowed: Any = None if observed.allowed is None else observed.allowed[:-1]
    if layout.mask and episode.masks is not None:
        allowed = np.array([layout.allowed(mask) for mask in episode.masks])
    return Steps(seen[:-1], actions, seen[1:], ends, allowed)


def joined(parts: Sequence[Steps]) -> Steps:
    columns: Any = [
        None if column[0] is None else np.concatenate(column) for column in zip(*parts, strict=True)
    ]
    return Steps(*columns)


def steps_of(episodes: Sequence[Episode], layout: Layout) -> Steps:
    return joined([_steps_in(episode, layout) for episode in episodes])
