"""A run as users hold it: scores, answers to new inputs, and fresh evaluation."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import wraps
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

from neurotape.errors import NoAnswerError, UserError
from neurotape.runs.folder import Row, RunFolder

Input = str | Iterable[Any]


class Reply(NamedTuple):
    symbols: list[str] | None
    text: str = ""
    doubt: str = ""  # why there is no answer


def _with_jax_settings_on_neurons(method: Callable[..., Any]) -> Callable[..., Any]:
    """On any other engine, a program must not wait for JAX's import."""

    @wraps(method)
    def call(*args: Any, **options: Any) -> Any:
        if options.get("engine") != "neural":
            return method(*args, **options)
        from neurotape.jax_settings import with_jax_settings

        return with_jax_settings(method)(*args, **options)

    return call


class Run(ABC):
    answer_options: tuple[str, ...] = ()

    def __init_subclass__(cls) -> None:
        for name in vars(cls).keys() & {"_replies", "evaluate"}:
            setattr(cls, name, _with_jax_settings_on_neurons(vars(cls)[name]))

    def __init__(self, folder: RunFolder) -> None:
        self.folder, self.spec = folder, folder.spec

    def __repr__(self) -> str:
        return f"<Run {self.spec.model} {self.spec.task} in {self.path}>"

    @property
    def path(self) -> Path:
        return self.folder.path

    @property
    def score(self) -> float:
        """The mean over finished trials."""
        return self.summary()["score"]

    @property
    def best_seed(self) -> int:
        return max(self._finished(), key=self._merit)["seed"]

    @property
    def failure(self) -> str | None:
        """Why the best trial's training diverged, if it did."""
        return max(self.folder.results(), key=self._merit, default={}).get("failure")

    def summary(self, trials: Sequence[Row] | None = None) -> Row:
        """What `--json` prints: each figure's mean over the trials, and the trials."""
        trials = trials or self._finished()
        figures = [
            name
            for name, value in trials[0].items()
            if isinstance(value, float) and name != "seconds" and all(name in t for t in trials)
        ]
        return {
            "run": str(self.path),
            "model": self.spec.model,
            "task": self.spec.task,
            **{name: trials[0][name] for name in ("metric", "on") if name in trials[0]},
            **{name: fmean(trial[name] for trial in trials) for name in figures},
            "best_seed": self.best_seed,
            "unfinished": len(self.spec.seeds) - len(self.folder.results()),
            "trials": list(trials),
        }

    def __call__(self, items: Input, **options: Any) -> list[Any]:
        """The best trial's answer. A list of ints gets ints back."""
        items = items if isinstance(items, str) else list(items)
        (reply,) = self.replies([items], **options)
        if (answer := reply.symbols) is None:
            raise NoAnswerError(reply.doubt)
        numeric = not isinstance(items, str) and not any(isinstance(item, str) for item in items)
        return [
            int(word) if numeric and word.removeprefix("-").isdecimal() else word for word in answer
        ]

    def from_arguments(self, arguments: Sequence[str]) -> str:
        """A command's arguments as one input."""
        return " ".join(arguments)

    def answers(self, inputs: Iterable[Input], **options: Any) -> Iterator[list[str] | None]:
        """The best trial's answers, in order, with None where it has none.

        Those before a bad input come before its error.
        """
        return (reply.symbols for reply in self.replies(inputs, **options))

    def replies(self, inputs: Iterable[Input], **options: Any) -> Iterator[Reply]:
        """Like `answers`, with each as text too, or with the reason why there is none."""
        chosen = {name: value for name, value in options.items() if value is not None}
        for name in chosen.keys() - self.answer_options:
            raise UserError(f"{name} does not apply to a run of {self.spec.model}; leave it out")
        return self._replies(inputs, **chosen)

    def _finished(self) -> list[Row]:
        if results := self.folder.results():
            return results
        raise UserError(f"no trial has finished yet; first run: neurotape resume {self.path}")

    def _merit(self, trial: Row) -> tuple[float, ...]:
        return (trial["score"],)

    @abstractmethod
    def _replies(self, inputs: Iterable[Input]) -> Iterator[Reply]:
        """It also takes the `answer_options`, by name."""

    @abstractmethod
    def evaluate(self, examples: Any = None, *, seed: int | None = None, **settings: Any) -> Row:
        """Score every trial afresh, on the run's own task or on other examples."""


def in_batches(items: Iterable[Any], size: int) -> Iterator[list[Any]]:
    """Like itertools.batched, but the items before a UserError are still yielded."""
    batch = []
    try:
        for item in items:
            batch.append(item)
            if len(batch) == size:
                yield batch
                batch = []
    except UserError:
        if batch:
            yield batch
        raise
    if batch:
        yield batch
