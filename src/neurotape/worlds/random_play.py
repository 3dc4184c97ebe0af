"""Random actions, and a fingerprint of what they lead to."""

from typing import TYPE_CHECKING, Any

import numpy as np

from neurotape.worlds.layout import Layout

if TYPE_CHECKING:
    from neurotape.worlds.gym import Environment

_STEPS, _LONGEST = 256, 128  # in all, and in an episode


def random_action(
    environment: "Environment", layout: Layout, observation: Any, rng: np.random.Generator
) -> Any:
    """One of those allowed, as the environment takes it."""
    sizes = layout.action.sizes
    if not sizes:
        return layout.act(rng.uniform(-1, 1, (1, layout.action.reals)))[0]
    mask = environment.mask(layout.mask)
    if layout.mask == "observation" and (part := layout.mask_part):
        mask = layout.parts_in([observation])[layout.observation.index(part)][0]
    draws = np.split(rng.random(sum(sizes)) + layout.allowed(mask), np.cumsum(sizes)[:-1])
    return layout.act(np.array([[group.argmax() for group in draws]]))[0]


def fingerprint(environment: "Environment", layout: Layout) -> tuple[float, ...]:
    """The episodes, the rewards and the size of the observations in a spell of seeded play."""
    rng, episodes, length, ends, totals = np.random.default_rng(0), 0, 0, [True], np.zeros(3)
    for _ in range(_STEPS):
        if any(ends) or length == _LONGEST:
            observation, episodes, length = environment.reset(seed=episodes)[0], episodes + 1, 0
        action = random_action(environment, layout, observation, rng)
        observation, reward, *ends, _ = environment.step(action)
        parts, length = layout.parts_in([observation]), length + 1
        size = sum(np.abs(part.astype(float)).sum() for part in parts if part.dtype.kind in "biuf")
        totals += max(reward, 0), min(reward, 0), size
    return (float(episodes), *totals.tolist())
