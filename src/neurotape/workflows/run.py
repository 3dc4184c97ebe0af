"""A run as users hold it: scores, answers to new inputs, and fresh evaluation."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import Any, Self

from jaxtyping import PRNGKeyArray

from neurotape.data.alphabet import Alphabet
from neurotape.errors import UserError
from neurotape.nvm.trace import Trace
from neurotape.runs import checkpoint, shift
from neurotape.runs.compilation import prepare_jax
from neurotape.runs.folder import Row, RunFolder

Input = str | Iterable[Any]


class Run(ABC):
    answer_options: tuple[str, ...] = ()

    def __init__(self, folder: RunFolder) -> None:
        self.folder, self.spec = folder, folder.spec
        prepare_jax()

    def __repr__(self) -> str:
        return f"<Run {self.spec.model} {self.spec.task} in {self.path}>"

    @property
    def path(self) -> Path:
        return self.folder.path

    @property
    def separator(self) -> str:
        """What to print between the symbols of an answer."""
        return " "

    @property
    def score(self) -> float:
        """The mean over finished trials."""
        return self.summary()["score"]

    @property
    def best_seed(self) -> int:
        return max(self._finished(), key=self._merit)["seed"]

    def summary(self, trials: Sequence[Row] | None = None) -> Row:
        """What `--json` prints: each figure's mean over the trials, and the trials."""
        trials = trials or self._finished()
        figures = [
            name
            for name, value in trials[0].items()
            if isinstance(value, float) and name != "seconds"
        ]
        return {
            "run": str(self.path),
            "model": self.spec.model,
            "task": self.spec.task,
            "metric": trials[0]["metric"],
            **{name: fmean(trial[name] for trial in trials) for name in figures},
            "best_seed": self.best_seed,
            "unfinished": len(self.spec.seeds) - len(self.folder.results()),
            "trials": list(trials),
        }

    def __call__(self, items: Input, **options: Any) -> list[Any]:
        """The best trial's answer. A list of ints gets ints back."""
        items = items if isinstance(items, str) else list(items)
        (answer,) = self.answers([items], **options)
        numeric = not isinstance(items, str) and not any(isinstance(each, str) for each in items)
        return [
            int(word) if numeric and word.removeprefix("-").isdecimal() else word for word in answer
        ]

    def answers(self, inputs: Iterable[Input], **options: Any) -> Iterator[list[str]]:
        """The best trial's answers, in order. Those before a bad input come before its error."""
        chosen = {name: value for name, value in options.items() if value is not None}
        for name in chosen.keys() - self.answer_options:
            raise UserError(f"{name} does not apply to a run of {self.spec.model}; leave it out")
        return self._answers(inputs, **chosen)

    def weights(self, seed: int) -> bytes:
        """A trial's checkpoint."""
        data = self.folder.trial(seed).checkpoint()
        if data is None:
            raise UserError(f"{self.path} keeps no weights for seed {seed}; train it again")
        return data

    def _finished(self) -> list[Row]:
        if results := self.folder.results():
            return results
        raise UserError(f"no trial has finished yet; first run: neurotape resume {self.path}")

    def _rescored(self, seed: int | None, score: Callable[[int, PRNGKeyArray], Row]) -> Row:
        """The summary of `score(trial's seed, key)` for each finished trial."""
        trials = []
        for trial in self._finished():
            key = shift.evaluation_key(trial["seed"] + (0 if seed is None else seed + 1))
            timing = {name: trial[name] for name in ("seed", "steps", "seconds")}
            trials.append(timing | score(trial["seed"], key))
        return self.summary(trials)

    def _merit(self, trial: Row) -> tuple[float, ...]:
        return (trial["score"],)

    @abstractmethod
    def _answers(self, inputs: Iterable[Input]) -> Iterator[list[str]]:
        """It also takes the `answer_options`, by name."""

    @abstractmethod
    def evaluate(self, examples: Any = None, *, seed: int | None = None, **settings: Any) -> Row:
        """Score every trial afresh, on the run's own task or on other examples."""


class ModelRun(Run):
    """A run that needs only its models' weights, once it is trained."""

    @abstractmethod
    def model_of(self, seed: int) -> Any:
        """The weights in a trial's checkpoint, nested as they are there."""

    def export(self, out: Path | str) -> Self:
        """A copy of the finished trials without the optimiser's state, so several times smaller."""
        results = self._finished()
        folder = RunFolder.create(replace(self.spec, seeds=tuple(r["seed"] for r in results)), out)
        for result in results:
            seed = result["seed"]
            data = checkpoint.dump(self.model_of(seed), checkpoint.metadata(self.weights(seed)))
            folder.trial(seed).save(data, self.folder.trial(seed).metrics(), result)
        return type(self)(folder)


class MachineRun(Run):
    """A run whose trials drive a Neural Virtual Machine."""

    answer_options = ("engine", "task")

    def encode(self, items: Input) -> list[int]:
        words = self.alphabet.split(items) if isinstance(items, str) else map(str, items)
        return self.alphabet.encode(words)

    @property
    @abstractmethod
    def alphabet(self) -> Alphabet: ...

    @abstractmethod
    def trace(self) -> Trace:
        """One episode of the best trial, tick by tick."""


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
