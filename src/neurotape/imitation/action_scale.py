"""How large continuous actions should be, from demonstrations that hold only states.

The scale is the least at which an action changes some reading by as much as the expert's steps do,
or past which it changes no more.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from jaxtyping import Float

from neurotape.worlds.action_scale import TRUSTED, with_action_scale
from neurotape.worlds.gym import Environment
from neurotape.worlds.layout import Layout
from neurotape.worlds.parts import Batch, flat

_EPISODES, _STEPS = 8, 2  # a force takes two steps to show in a position
_SCALES = 2.0 ** np.arange(-24, 32)
_NOTICEABLE, _GROWING = 0.01, 1.5  # an effect doubles with the scale, until actions are clipped


def _readings(layout: Layout, parts: Sequence[Batch]) -> Float[np.ndarray, "count readings"]:
    pairs = zip(layout.observation, parts, strict=True)
    reals = [flat(values) for part, values in pairs if part.kind == "real"]
    return np.hstack([np.zeros((len(parts[0]), 0)), *reals])


def _reached(
    environment: Environment, layout: Layout, actions: Float[np.ndarray, "episodes numbers"]
) -> Float[np.ndarray, "episodes readings"]:
    part, reached = layout.action, []
    for seed, action in enumerate(actions.astype(part.dtype)):
        environment.reset(seed=seed)
        for _ in range(_STEPS):
            observation, _, *ends, _ = environment.step(action.reshape(part.shape).copy())
            if any(ends):
                break
        reached.append(_readings(layout, layout.parts_in([observation]))[0])
    return np.array(reached)


def with_scale_of_states(
    environment: Environment, layout: Layout, episodes: Sequence[Sequence[Batch]]
) -> Layout:
    """Where the states do not tell, the environment's rewards may."""
    (low, high), (_, half, bounded) = layout.action.bounds, layout.action.scale()
    layout = with_action_scale(environment, layout)
    paths = [_readings(layout, parts) for parts in episodes]
    changes = np.vstack([path[_STEPS:] - path[:-_STEPS] for path in paths])
    if not layout.action.spread or not changes.any():
        return layout
    usual, (centre, spread, _) = np.sqrt(np.mean(changes**2, axis=0)), layout.action.scale()
    rest = np.tile(np.fmin(np.fmax(0, low), high), (_EPISODES, 1))
    at_rest = _reached(environment, layout, rest)
    for index in np.flatnonzero((~bounded | (half > TRUSTED)) & (low != high)):
        before = 0.0
        for scale in _SCALES[~bounded[index] | (half[index] >= _SCALES)]:
            middle = np.fmin(np.fmax(0, low[index] + scale), high[index] - scale)
            actions = rest.copy()
            actions[:, index] = middle + scale * np.linspace(-1, 1, _EPISODES)
            effects = _reached(environment, layout, actions) - at_rest
            share = np.max(np.sqrt(np.mean(effects**2, axis=0))[usual > 0] / usual[usual > 0])
            if share > 1 or _NOTICEABLE < share < _GROWING * before:
                if scale > _SCALES[1]:  # or else the environment does not follow its seed
                    centre[index], spread[index] = middle, scale
                break
            before = share
    action = replace(layout.action, centre=tuple(centre.tolist()), spread=tuple(spread.tolist()))
    return replace(layout, action=action)
