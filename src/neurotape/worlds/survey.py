"""A short spell of random play before training, which shows how to read an environment."""

import math
import random
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import count, islice
from typing import Any, NamedTuple

import numpy as np

from neurotape.errors import TrainingError, UserError
from neurotape.worlds import gym
from neurotape.worlds.action_scale import with_action_scale
from neurotape.worlds.layout import MASK_NAMES, Layout
from neurotape.worlds.parts import Batch
from neurotape.worlds.random_play import fingerprint, random_action
from neurotape.worlds.source import Source

_STEPS = 2048
_SHORT_EPISODES, _SHORT_STEPS = 64, 8  # these come first: much varies only between episodes
_MOST_NUMBERS = 2**24  # of a part, that are held at once
_COMPARED_STEPS, _MEASURED_EPISODES = 32, 16


def survey(source: Source, read_as: str | None = None) -> Layout:
    """The same for every run of an environment that follows its seeds."""
    with gym.make(source) as environment, guarded(source):
        layout = with_mask(environment, Layout.of(environment, read_as))
        layout = with_action_scale(environment, layout)
        layout = layout.fitted(observed(environment, layout))
    return fingerprinted(layout, source)


def _refuse_running_wrappers(environment: Any) -> None:
    """Each instance would have its own statistics, which no checkpoint keeps."""
    while (inner := vars(environment).get("env")) is not None:
        if vars(environment).get("_update_running_mean"):
            raise UserError(
                f"{type(environment).__name__} would start afresh in every evaluation; leave it "
                "out, since neurotape scales observations and rewards itself"
            )
        environment = inner


def fingerprinted(layout: Layout, source: Source) -> Layout:
    """Only an environment whose instances play alike can be known again."""
    found = set()
    for _ in range(2):
        with gym.make(source) as environment, guarded(source):
            _refuse_running_wrappers(environment.inner)
            found.add(fingerprint(environment, layout))
    known = len(found) == 1 and np.isfinite(list(found)).all()
    return replace(layout, fingerprint=found.pop() if known else ())


def alone(source: Source, layout: Layout, environments: int, chosen: Collection[str]) -> str:
    """Words that say so, if the environment must be used one instance at a time."""
    if environments == 1 or source.traced or not share_state(source, layout):
        return ""
    if "environments" in chosen:
        raise UserError(f"instances of {source.name} disturb each other; give --environments 1")
    return "; one environment at a time, because its instances disturb each other"


def transferred(layout: Layout, source: Source) -> Layout:
    """A trained layout, for another environment. Any action mask may be elsewhere there."""
    layout = replace(layout, transferred=True, mask="observation" if layout.mask_part else None)
    with gym.make(source) as environment, guarded(source):
        gym.check_spaces(source, environment, layout)
        layout = with_mask(environment, layout)
    return fingerprinted(layout, source)


def share_state(source: Source, layout: Layout) -> bool:
    """Whether play that repeats when alone goes otherwise beside a second instance."""
    with gym.make(source) as first, gym.make(source) as second, guarded(source):

        def trace(disturbance: Iterator[Any]) -> list[bytes]:
            steps = []
            for observation, reward in islice(_play(first, layout), _COMPARED_STEPS):
                steps += [part.tobytes() for part in layout.parts_in([observation])]
                steps.append(np.float64(reward).tobytes())
                # To share a global generator is harmless.
                states = random.getstate(), np.random.get_state()
                next(disturbance)
                random.setstate(states[0])
                np.random.set_state(states[1])
            return steps

        alone = trace(count())
        return alone == trace(count()) and alone != trace(_play(second, layout, _STEPS))


@contextmanager
def guarded(source: Source) -> Iterator[None]:
    try:
        yield
    except UserError:
        raise
    except Exception as error:
        raise TrainingError(
            f"the environment {source.name} failed with {type(error).__name__}: {error}. "
            "That was in random play, before any training"
        ) from error


def with_mask(environment: gym.Environment, layout: Layout) -> Layout:
    """Knowing of an action mask in `info` or from `action_masks()`, if there is one."""
    if layout.mask or layout.action.kind != "category" or MASK_NAMES[0] in layout.ignored:
        return layout
    observation = environment.reset(seed=0)[0]
    if environment.mask("info") is None and environment.mask("method") is None:
        # Some give their first mask only after a step.
        environment.step(random_action(environment, layout, observation, np.random.default_rng(0)))
    source: Any
    for source in ("info", "method"):
        if (mask := environment.mask(source)) is not None:
            try:
                layout.allowed(mask)
            except ValueError as error:
                raise UserError(f"{error}; fix it, or give --read-as action_mask=ignored") from None
            return replace(layout, mask=source)
    return layout


class RandomEpisodes(NamedTuple):
    rewards: list[list[float]]  # of each episode
    timed_out: list[bool]
    limit: int | None  # of a TimeLimit wrapper


def random_episodes(source: Source, layout: Layout, longest: int) -> RandomEpisodes:
    """A few. One that outlasts `longest` is cut off a step later."""
    rng, played, timed_out = np.random.default_rng(0), list[list[float]](), list[bool]()
    with gym.make(source) as environment, guarded(source):
        while len(played) < _MEASURED_EPISODES and sum(map(len, played)) < 4 * longest:
            observation, rewards = environment.reset(seed=len(played))[0], list[float]()
            terminated = truncated = False
            while not (terminated or truncated) and len(rewards) <= longest:
                action = random_action(environment, layout, observation, rng)
                observation, reward, terminated, truncated, _ = environment.step(action)
                rewards.append(reward)
            played.append(rewards)
            timed_out.append(truncated and not terminated)
        inner, name = environment.inner, "_max_episode_steps"
        limit = inner.get_wrapper_attr(name) if inner.has_wrapper_attr(name) else None
    return RandomEpisodes(played, timed_out, limit)


def _play(
    environment: gym.Environment, layout: Layout, seed: int = 0
) -> Iterator[tuple[Any, float]]:
    """Observations and rewards, without end."""
    rng = np.random.default_rng(seed)
    for episode in count():
        observation = environment.reset(seed=seed + episode)[0]
        yield observation, 0.0
        for _ in range(_SHORT_STEPS if episode < _SHORT_EPISODES else _STEPS):
            action = random_action(environment, layout, observation, rng)
            observation, reward, terminated, truncated, _ = environment.step(action)
            yield observation, reward
            if terminated or truncated:
                break


def observed(environment: gym.Environment, layout: Layout) -> list[Batch]:
    """Of a large part, a random sample."""
    parts, rng = layout.observation, np.random.default_rng(0)
    steps = _SHORT_STEPS if all(part.kind == "category" for part in parts) else _STEPS
    shares = [_MOST_NUMBERS / (_STEPS * max(math.prod(part.shape), 1)) for part in parts]
    batches: list[list[Batch]] = [[] for _ in parts]
    for observation, _ in islice(_play(environment, layout), steps):
        draw, seen = rng.random(), layout.parts_in([observation])
        for batch, values, share in zip(batches, seen, shares, strict=True):
            if draw < share or not batch:
                batch.append(values)
    return [np.concatenate(batch) for batch in batches]
