"""How to read an environment and scale its actions, from demonstrations and random play."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from neurotape.data.demonstration_files import Episode
from neurotape.imitation import demonstration_checks as checks
from neurotape.imitation.action_scale import with_scale_of_states
from neurotape.imitation.demonstrations import parts_of
from neurotape.worlds import fitting, gym, survey
from neurotape.worlds.action_scale import TRUSTED
from neurotape.worlds.layout import Layout
from neurotape.worlds.parts import Batch, Part

_STARTS = 64
_LEAST_USED = 0.02  # of an action's declared range


def fitted_layout(environment: gym.Environment, layout: Layout, shown: Sequence[Episode]) -> Layout:
    """Both count alike: an expert keeps to a few states, and random play may never reach them."""
    checks.check_spaces(shown, layout)
    episodes, batches = [parts_of(episode, layout) for episode in shown], list[Batch]()
    if shown[0].actions is None:
        layout = with_scale_of_states(environment, layout, episodes)
    else:
        layout = replace(layout, action=_fitted_action(layout.action, _actions(shown)))
    starts = [layout.parts_in([environment.reset(seed=seed)[0]]) for seed in range(_STARTS)]
    for index, played in enumerate(survey.observed(environment, layout)):
        part, values = layout.observation[index], [episode[index] for episode in episodes]
        every = np.concatenate(values)
        sample = every[np.linspace(0, len(every) - 1, len(played)).round().astype(int)]
        checks.check_units(part, sample, played)
        firsts = np.array([episode[0] for episode in values])
        checks.check_orientation(part, firsts, np.concatenate([start[index] for start in starts]))
        batches.append(np.concatenate([sample, played]))
    checks.check_masks(shown, layout := layout.fitted(batches))
    return layout


def _fitted_action(declared: Part, actions: Batch) -> Part:
    """An expert that balances acts gently, and a learner needs more to recover from its errors.

    So modest bounds are kept, unless the expert uses next to none of them.
    """
    fitted = fitting.fitted_action(declared, actions)
    if not fitted.spread:
        return fitted
    (middle, half, bounded), (centre, spread, _) = declared.scale(), fitted.scale()
    modest = bounded & (half <= TRUSTED) & (spread >= _LEAST_USED * half)
    centre, spread = np.where(modest, [middle, half], [centre, spread]).tolist()
    return replace(fitted, centre=tuple(centre), spread=tuple(spread))


def _actions(episodes: Sequence[Episode]) -> Batch:
    return np.concatenate([np.asarray(episode.actions) for episode in episodes])


def constant_actions(layout: Layout, shown: Sequence[Episode]) -> tuple[tuple[float, ...], ...]:
    """What a policy that has learned nothing settles on: the usual action, or doing nothing."""
    part = layout.action
    idle = np.zeros(len(part.sizes)) if part.sizes else part.to_policy(np.zeros((1, part.reals)))[0]
    found = [idle]
    if shown[0].actions is not None:
        actions = part.to_policy(_actions(shown))
        modes = np.array([np.bincount(column).argmax() for column in actions.T if part.sizes])
        found.append(modes if part.sizes else actions.mean(axis=0))
    return tuple(dict.fromkeys(tuple(map(float, action)) for action in found))
