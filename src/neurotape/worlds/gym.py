"""Gymnasium environments: one, checked, and many side by side."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from copy import copy
from multiprocessing.util import Finalize
from typing import Any, NamedTuple, Self

import numpy as np
from jaxtyping import Int, Shaped

from neurotape.errors import TrainingError, UserError
from neurotape.rl.spaces import Observation, Outcome
from neurotape.worlds.layout import MASK_NAMES, Layout
from neurotape.worlds.random_play import fingerprint
from neurotape.worlds.source import Source

# What Gymnasium's wrappers raise around an environment of the old API.
_OLD_API = ("argument 'seed'", "argument 'options'", "expected 5, got 4")
_ALIKE = 0.01  # two machines' simulations drift apart a little


class Environment:
    """A Gymnasium environment whose rewards and flags are plain numbers. `with` closes it."""

    def __init__(self, name: str, inner: Any) -> None:
        self.name, self.inner, self._info = name, inner, dict[str, Any]()
        self.observation_space, self.action_space = inner.observation_space, inner.action_space
        # Also when it is dropped or the process ends: a worker runs no `atexit` functions.
        self.close = Finalize(self, inner.close, exitpriority=0)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _call(self, method: Any, values: int, *arguments: Any, **named: Any) -> Any:
        try:
            result = method(*arguments, **named)
        except (TypeError, ValueError) as error:
            if not any(sign in str(error) for sign in _OLD_API):
                raise
            result = None
        whole = isinstance(result, tuple | list) and len(result) == values
        if not (whole and isinstance(result[-1], dict | None)):
            raise UserError(
                f"{self.name} follows the old Gym API; in Gymnasium's, reset(seed=, options=) "
                "returns (observation, info), and step returns (observation, reward, terminated, "
                "truncated, info)"
            )
        self._info = result[-1] or {}
        return result

    def reset(self, *, seed: int) -> tuple[Any, dict[str, Any]]:
        return self._call(self.inner.reset, 2, seed=seed)[0], self._info

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, _ = self._call(self.inner.step, 5, action)
        if not isinstance(reward, float | int):
            if np.size(reward) != 1:
                raise ValueError(f"a reward must be one number, not {reward}")
            reward = np.asarray(reward).item()
        return observation, float(reward), bool(terminated), bool(truncated), self._info

    def mask(self, source: str | None) -> Any:
        """The action mask of now, if `Layout.mask` says that it lies outside the observation."""
        if source == "info":
            return next((self._info[name] for name in MASK_NAMES if name in self._info), None)
        if source == "method":
            for name in reversed(MASK_NAMES):
                if self.inner.has_wrapper_attr(name):
                    found = self.inner.get_wrapper_attr(name)
                    return found() if callable(found) else found
        return None


def make(source: Source) -> Environment:
    return Environment(source.name.removeprefix("gym:"), source.make())


def check_spaces(source: Source, environment: Any, trained: Layout) -> None:
    if trained.suits(environment):
        return
    if not trained.transferred:
        raise UserError(f"the spaces of {source.name} have changed since training; restore them")
    raise UserError(
        f"{source.description} has other spaces than the run was trained on "
        f"({trained.description}); it needs the same actions and shapes, and no more categories"
    )


def check_source(source: Source, trained: Layout) -> None:
    """That its code is at hand, and that any given again is what the run was made with."""
    source.resolved()
    if not (source.code.given_again and trained.fingerprint):
        return
    with make(source) as environment:
        check_spaces(source, environment, trained)
        found = fingerprint(environment, trained)
    if not np.allclose(found, trained.fingerprint, rtol=_ALIKE, atol=0):
        raise UserError(
            f"this environment does not play as the run's {source.description} did; give that "
            "one. To use another, name it to eval, or train with --init"
        )


class Transition(NamedTuple):
    """What an action led to. The first of an episode has no action."""

    action: Any
    observation: Any
    reward: float
    terminated: bool
    mask: Any  # of the next action, if it lies outside the observation


def play(
    environment: Environment, layout: Layout, player: Any, seed: int, longest: int
) -> Iterator[Transition]:
    """One episode of a `Player`."""
    player.reset()
    action, reward, terminated, truncated = None, 0.0, False, False
    observation = environment.reset(seed=seed)[0]
    for time in range(longest + 1):
        ended = terminated or truncated or time == longest
        apart = layout.mask in ("info", "method") and not ended
        mask = layout.allowed(environment.mask(layout.mask)) if apart else None
        yield Transition(action, observation, reward, terminated, mask)
        if ended:
            return
        action = player.act(observation, reward, mask)
        observation, reward, terminated, truncated, _ = environment.step(copy(action))


class Progress(NamedTuple):
    """All that brings the environments back to where they were: seeds, and actions since."""

    seeds: Int[np.ndarray, " environments"]
    lengths: Int[np.ndarray, " environments"]
    actions: Shaped[np.ndarray, "longest environments parts"]

    @staticmethod
    def unstarted(seeds: Any, action: Any) -> "Progress":
        actions = np.zeros((0, len(seeds), *action.shape), action.dtype)
        return Progress(seeds, np.zeros(len(seeds), np.int32), actions)


class Environments:
    """Each is reset in the same step that ends its episode, or that makes it `longest` steps long.

    `restore` opens them, and `close`, the end of a `with` or an error closes them.
    """

    def __init__(
        self, source: Source, layout: Layout, count: int, longest: int | None = None
    ) -> None:
        check_source(source, layout)
        self.source, self.layout, self._count, self._longest = source, layout, count, longest
        self._copies: list[Environment] = []
        self._progress: Progress | None = None
        self._latest: list[Any] = [None] * count
        self._masks: list[Any] = [None] * count if layout.mask in ("info", "method") else []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        environments, self._copies, self._progress = self._copies, [], None
        with ExitStack() as stack:
            for environment in environments:
                stack.push(environment)

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.close()
            if isinstance(error, UserError):
                raise
            raise TrainingError(
                f"the environment {self.source.name} failed with {type(error).__name__}: {error}. "
                "Any checkpoint is kept; once that is fixed, use neurotape resume"
            ) from error

    def _so_far(self) -> Progress:
        assert self._progress
        seeds, lengths, actions = self._progress
        return Progress(seeds, lengths, actions[: lengths.max()])

    @property
    def progress(self) -> Progress:
        return Progress(*map(np.copy, self._so_far()))

    @property
    def seeds(self) -> Int[np.ndarray, " environments"]:
        """Of the episodes under way."""
        return self._so_far().seeds.copy()

    @property
    def lengths(self) -> Int[np.ndarray, " environments"]:
        return self._so_far().lengths.copy()

    def observe(self) -> Observation:
        with self._guarded():
            return self.layout.observe(self._latest, self._masks)

    def restore(self, progress: Progress) -> Observation:
        """Replay each episode so far, unless the environments are there already.

        One that ends early this time starts again, with a length of 0.
        """
        with self._guarded():
            if not self._copies:
                self._copies.extend(make(self.source) for _ in range(self._count))
                check_spaces(self.source, self._copies[0], self.layout)
            if not (self._progress and all(map(np.array_equal, progress, self._so_far()))):
                self._progress, replayed = None, Progress(*map(np.array, progress))
                lost = [index for index in range(self._count) if not self._replay(index, replayed)]
                self._progress = replayed
                for index in lost:
                    self.restart(index)
        return self.observe()

    def _replay(self, index: int, progress: Progress) -> bool:
        length = progress.lengths[index]
        self._reset(index, int(progress.seeds[index]))
        if length > len(progress.actions):  # format 1 kept only the first 2,000
            return False
        actions = self.layout.act(progress.actions[:length, index])
        return not any(any(self._step(index, action)[1:]) for action in actions)

    def _note(self, index: int, observation: Any, ended: bool) -> None:
        self._latest[index] = observation
        if self._masks:
            self._masks[index] = None if ended else self._copies[index].mask(self.layout.mask)

    def _reset(self, index: int, seed: int) -> None:
        self._note(index, self._copies[index].reset(seed=seed)[0], False)

    def _step(self, index: int, action: Any) -> tuple[float, bool, bool]:
        observation, reward, terminated, truncated, _ = self._copies[index].step(action)
        self._note(index, observation, terminated or truncated)
        return reward, terminated, truncated

    def restart(self, index: int) -> None:
        """A new episode, with the next seed of a sequence that repeats after 2³¹."""
        assert self._progress
        seeds, lengths, actions = self._progress
        seed = (int(seeds[index]) * 1103515245 + 12345) % 2**31
        actions[: lengths[index], index] = 0
        seeds[index], lengths[index] = seed, 0
        self._reset(index, seed)

    def step(self, actions: np.ndarray) -> tuple[Outcome, Observation]:
        """The outcomes, and what is seen next: the same, or the start of a new episode."""
        assert self._progress
        seeds, lengths, history = self._progress
        if lengths.max() == len(history):
            history = np.pad(history, ((0, len(history) + 1), (0, 0), (0, 0)))
            self._progress = Progress(seeds, lengths, history)
        history[lengths, np.arange(self._count)] = actions
        lengths += 1
        with self._guarded():
            results = [self._step(*pair) for pair in enumerate(self.layout.act(actions))]
            rewards, *ends = zip(*results, strict=True)
            earned: Any = np.array(rewards, np.float32)
            flags: Any = np.array(ends)
            flags[1] |= lengths == self._longest
            if not np.isfinite(earned).all():
                raise ValueError("a reward is not finite")
            outcome = Outcome(self.layout.observe(self._latest, self._masks), earned, *flags)
            for index in np.flatnonzero(flags.any(axis=0)):
                self.restart(int(index))
        return outcome, self.observe() if flags.any() else outcome.observation
