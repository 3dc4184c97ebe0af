"""How large continuous actions should be, where their bounds are too wide to say.

Small random actions beat doing nothing about half of the time, and actions that are far too large
almost never do. The scale is the largest at which they still often do, from the same starts.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from jaxtyping import Float

from neurotape.errors import UserError
from neurotape.worlds.gym import Environment
from neurotape.worlds.layout import Layout

TRUSTED = 10  # half of the widest range that is taken at its word
_EPISODES, _STEPS = 24, 8
_FACTOR, _TRIES = 3.0, 20  # between the scales tried, and how many in each direction
_OFTEN, _FEWEST = 0.3, 8  # the share of changed rewards that must be better, and their number


def with_action_scale(environment: Environment, layout: Layout) -> Layout:
    part = layout.action
    (low, high), (centre, spread, bounded) = part.bounds, part.scale()
    doubtful = np.flatnonzero((~bounded | (spread > TRUSTED)) & (low != high))
    if part.kind != "real" or not len(doubtful):
        return layout
    rest = np.fmin(np.fmax(0, low), high)
    at_rest = _rewards(environment, layout, np.tile(rest, (_EPISODES, _STEPS, 1)))
    draws = np.random.default_rng(0).uniform(-1, 1, (_EPISODES, _STEPS))

    def middle(index: int, scale: float) -> float:
        return np.fmin(np.fmax(0, low[index] + scale), high[index] - scale)

    def helps(index: int, scale: float) -> bool | None:
        """None if the rewards do not tell."""
        actions = np.tile(rest, (_EPISODES, _STEPS, 1))
        actions[..., index] = middle(index, scale) + scale * draws
        try:
            rewards = _rewards(environment, layout, actions)
        except UserError:
            raise
        except Exception:  # a simulator may break down under actions that are too large
            return False
        changed = np.count_nonzero(rewards != at_rest)
        return bool(np.sum(rewards > at_rest) >= _OFTEN * changed) if changed >= _FEWEST else None

    for index in doubtful.tolist():
        found = _largest(partial(helps, index), spread[index], bool(bounded[index]))
        spread[index], centre[index] = found, middle(index, found)
    scaled = replace(part, centre=tuple(centre.tolist()), spread=tuple(spread.tolist()))
    return replace(layout, action=scaled)


def _largest(helps: Callable[[float], bool | None], start: float, bounded: bool) -> float:
    """`start`, unless the rewards show that it is far off."""
    verdict = helps(start)
    if verdict is False:
        smaller = (start / _FACTOR**power for power in range(1, _TRIES))
        found = next(filter(helps, smaller), start)
        return start if bounded and found >= start / _FACTOR else found
    if verdict and not bounded:
        for power in range(1, _TRIES):
            if helps(start * _FACTOR**power) is False:
                return start * _FACTOR ** (power - 1)
    return start


def _rewards(
    environment: Environment, layout: Layout, actions: Float[np.ndarray, "episodes steps numbers"]
) -> Float[np.ndarray, "episodes steps"]:
    part, rewards = layout.action, np.zeros(actions.shape[:2])
    for episode, sequence in enumerate(actions.astype(part.dtype)):
        environment.reset(seed=episode)
        for time, action in enumerate(sequence):
            _, rewards[episode, time], *ends, _ = environment.step(action.reshape(part.shape))
            if any(ends):
                break
    return rewards
