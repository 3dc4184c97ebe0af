"""Runs of `bc` and `gail` on a Gymnasium environment: from a request to a spec, and to a task."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from pathlib import Path
from statistics import fmean

import numpy as np

from neurotape.data import demonstration_files as files
from neurotape.errors import UserError
from neurotape.imitation import demonstrations, scoring
from neurotape.imitation.cloning import Pairs
from neurotape.imitation.demonstration_checks import MismatchError
from neurotape.imitation.demonstrations import Steps
from neurotape.imitation.discriminator import Demonstrated
from neurotape.imitation.gymnasium import GymRecord, GymSimulation
from neurotape.imitation.learner import Imitated, ImitationTask
from neurotape.imitation.policy import with_context
from neurotape.imitation.settings import Settings
from neurotape.imitation.survey import constant_actions, fitted_layout
from neurotape.worlds import gym
from neurotape.worlds.layout import Layout
from neurotape.worlds.source import Source
from neurotape.worlds.survey import fingerprinted, guarded, with_mask

_MOST_SCORED = 16  # environments side by side; an endless one plays only this many episodes


def _path(source: Source, settings: Settings) -> Path:
    if settings.demos:
        return Path(settings.demos)
    if not (source.kwargs or source.wrappers) and (
        found := files.built_in().get(source.name.removeprefix("gym:"))
    ):
        return found
    raise UserError(
        f"give --demos, as `neurotape record` writes; only {', '.join(files.built_in())} have "
        "some built in"
    )


def _used(
    episodes: Sequence[files.Episode], contexts: Iterable[str], settings: Settings
) -> list[list[files.Episode]]:
    """By context."""
    return [
        [episode for episode in episodes if episode.context == name][: settings.demonstrations]
        for name in contexts
    ]


def _layout(
    source: Source, path: Path, shown: Sequence[files.Episode], settings: Settings
) -> Layout:
    with gym.make(source) as environment, guarded(source):
        layout = with_mask(environment, Layout.of(environment, settings.read_as))
        try:
            layout = fitted_layout(environment, layout, shown)
        except MismatchError as error:
            raise UserError(f"{path.name} does not fit {source.name}: {error}") from None
    return fingerprinted(layout, source)


def _expert(episodes: Sequence[files.Episode], contexts: Iterable[str]) -> float | None:
    """Each context counts alike, as it does in a score."""
    if episodes[0].total is None:
        return None
    return fmean(
        fmean(episode.total or 0 for episode in episodes if episode.context == name)
        for name in contexts
    )


def survey(model: str, source: Source, settings: Settings) -> tuple[GymRecord, str]:
    """What the run will keep, and a line that says what was read."""
    episodes = files.read_demonstrations(path := _path(source, settings))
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
    shown = [episode for used in _used(episodes, counts, settings) for episode in used]
    layout, expert = _layout(source, path, shown, settings), _expert(episodes, counts)
    record = GymRecord(
        layout,
        tuple(counts),
        path.name,
        files.digest(path),
        expert,
        any(episode.terminated for episode in episodes),
        () if expert is None else constant_actions(layout, shown),
        min(settings.environments, _MOST_SCORED),
    )
    steps = sum(len(next(iter(episode.observations.values()))) - 1 for episode in shown)
    read = f"{len(shown):,} demonstrations of {steps:,} steps in all, from {path.name}"
    read += f", in the contexts {', '.join(counts)}" * (len(counts) > 1)
    return record, f"{read}; {layout.description}"


def _steps(source: Source, record: GymRecord, settings: Settings) -> list[Steps]:
    if not (path := _path(source, settings)).is_file():
        raise UserError(f"the demonstrations are not at {path}; work from where training began")
    if files.digest(path) != record.demos_sha256:
        raise UserError(f"{path} has changed since training began; restore it")
    used = _used(files.read_demonstrations(path), record.contexts, settings)
    return [demonstrations.steps_of(episodes, record.layout) for episodes in used]


def pairs_of(source: Source, record: GymRecord, settings: Settings) -> Callable[[], Pairs]:
    @cache
    def pairs() -> Pairs:
        by_context, count = _steps(source, record, settings), len(record.contexts)
        contexts = np.repeat(np.arange(count), [len(part.before) for part in by_context])
        steps = demonstrations.joined(by_context)
        return with_context(steps.before, contexts, count), np.asarray(steps.actions), steps.allowed

    return pairs


def task_of(source: Source, record: GymRecord, settings: Settings) -> ImitationTask:
    spaces, contexts = record.layout.spaces, len(record.contexts)

    @cache
    def demonstrated() -> Demonstrated:
        by_context = _steps(source, record, settings)
        return Demonstrated(
            [demonstrations.features_of(part, spaces.actions, settings.sees) for part in by_context]
        )

    features = demonstrations.feature_count(spaces, settings.sees)
    return ImitationTask(
        demonstrations.flat_size(spaces) + contexts,
        spaces.actions,
        lambda: GymSimulation(source, record, settings.environments, settings.sees),
        lambda policy, key, episodes: scoring.score(policy, source, record, key, episodes),
        scoring.EPISODES,
        Imitated(features, contexts, demonstrated, record.ends),
    )
