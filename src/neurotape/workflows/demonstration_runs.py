"""Runs of `bc` and `gail` on a Gymnasium environment: from a request to a spec, and to a task."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from statistics import fmean

import numpy as np

from neurotape.data import demonstration_files as files
from neurotape.errors import UserError
from neurotape.imitation import demonstrations, gymnasium
from neurotape.imitation.cloning import Pairs
from neurotape.imitation.demonstrations import Steps
from neurotape.imitation.discriminator import Demonstrated
from neurotape.imitation.gymnasium import GymSimulation, Lessons
from neurotape.imitation.learner import Imitated, Task
from neurotape.imitation.policy import with_context
from neurotape.imitation.settings import Settings
from neurotape.worlds import gym
from neurotape.worlds.layout import Layout


def _path(task: str, settings: Settings) -> Path:
    if settings.demos:
        return Path(settings.demos)
    if found := files.built_in().get(task.removeprefix(gym.PREFIX)):
        return found
    raise UserError(
        f"give --demos, as `neurotape record` writes; only {', '.join(files.built_in())} have "
        "some built in"
    )


def _by_context(
    episodes: Sequence[files.Episode], kept: Lessons, settings: Settings
) -> list[Steps]:
    try:
        return [
            demonstrations.steps_of(
                [own for own in episodes if own.context == name][: settings.demonstrations],
                kept.layout,
            )
            for name in kept.contexts
        ]
    except UserError as error:
        raise UserError(f"{kept.demos_name}: {error}; check that it is of this task") from None


def survey(model: str, task: str, settings: Settings) -> tuple[Lessons, str]:
    """What the run will keep, and a line that says what was read."""
    layout, path = Layout.of(gym.make(task)), _path(task, settings)
    episodes = files.read_demonstrations(path)
    if episodes[0].actions is None and (model == "bc" or settings.sees == "actions"):
        raise UserError(
            f"{path.name} has no actions; without them, use gail with its default --sees"
        )
    if episodes[0].terminated is None and model == "gail":
        raise UserError(
            f"{path.name} has no array terminated; add it, true for each episode that ended "
            "before a time limit, or gail could learn to avoid finishing"
        )
    counts = Counter(episode.context for episode in episodes)
    if (fewest := min(counts.values())) < (settings.demonstrations or 1):
        raise UserError(f"{path.name} has only {fewest} episodes a context; lower --demonstrations")
    totals = [episode.total for episode in episodes if episode.total is not None]
    ends = any(episode.terminated for episode in episodes)
    expert = fmean(totals) if totals else None
    kept = Lessons(layout, tuple(counts), path.name, files.digest(path), expert, ends)
    steps = sum(len(own.before) for own in _by_context(episodes, kept, settings))
    used = len(counts) * settings.demonstrations if settings.demonstrations else len(episodes)
    named = f", in the contexts {', '.join(counts)}" * (len(counts) > 1)
    return kept, f"{used:,} demonstrations of {steps:,} steps in all, from {path.name}{named}"


def _steps(task: str, kept: Lessons, settings: Settings) -> list[Steps]:
    if not (path := _path(task, settings)).is_file():
        raise UserError(f"the demonstrations are not at {path}; work from where training began")
    if files.digest(path) != kept.demos_sha256:
        raise UserError(f"{path} has changed since training began; restore it")
    return _by_context(files.read_demonstrations(path), kept, settings)


def pairs_of(task: str, kept: Lessons, settings: Settings) -> Callable[[], Pairs]:
    @cache
    def pairs() -> Pairs:
        each, count = _steps(task, kept, settings), len(kept.contexts)
        contexts = np.repeat(np.arange(count), [len(own.before) for own in each])
        seen = with_context(np.vstack([own.before for own in each]), contexts, count)
        return seen, np.vstack([np.asarray(own.actions) for own in each])

    return pairs


def task_of(task: str, kept: Lessons, settings: Settings) -> Task:
    spaces, contexts = kept.layout.spaces, len(kept.contexts)

    @cache
    def demonstrated() -> Demonstrated:
        each = _steps(task, kept, settings)
        return Demonstrated(
            [demonstrations.features_of(own, spaces.actions, settings.sees) for own in each]
        )

    features = demonstrations.feature_count(spaces, settings.sees)
    return Task(
        demonstrations.flat_size(spaces) + contexts,
        spaces.actions,
        lambda: GymSimulation(task, kept, settings.environments, settings.sees),
        lambda policy, key, episodes: gymnasium.score(policy, task, kept, key, episodes),
        gymnasium.EPISODES,
        Imitated(features, contexts, demonstrated, kept.ends),
    )
