"""Runs whose trials are trained weights."""

import math
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import stdev
from typing import Any, Self

from jaxtyping import PRNGKeyArray

from neurotape.errors import UserError
from neurotape.jax_settings import methods_with_jax_settings
from neurotape.metrics import SOLVED
from neurotape.runs import checkpoint, slices
from neurotape.runs.compilation import prepare_jax
from neurotape.runs.files import exclusive
from neurotape.runs.folder import Row, RunFolder
from neurotape.runs.run import Input, Reply, Run

_OF_TRAINING = ("seed", "steps", "seconds", "failure", "best_step")


def _peaked_earlier(trial: Row) -> bool:
    return trial.get("best_step", trial["steps"]) < trial["steps"]


class TrainedRun(Run):
    def __init_subclass__(cls) -> None:
        methods_with_jax_settings(cls)

    def __init__(self, folder: RunFolder) -> None:
        super().__init__(folder)
        prepare_jax()

    @property
    def learned_from_examples(self) -> bool:
        """Whether from a user's own, and not from a built-in task or an environment."""
        return False

    @property
    def separator(self) -> str:
        """What to print between the symbols of an answer."""
        return " "

    def _usable(self) -> list[Row]:
        """The finished trials, or if there are none yet, those that have a checkpoint."""
        return self.folder.results() or self.folder.progress() or self._finished()

    @property
    def best_seed(self) -> int:
        if self.folder.results():
            return super().best_seed
        return max(self._usable(), key=lambda row: row.get("best_validation", -math.inf))["seed"]

    def summary(self, trials: Sequence[Row] | None = None) -> Row:
        if self.folder.best and not trials and any(map(_peaked_earlier, self._finished())):
            return self.evaluate()  # the stored scores are of the latest checkpoints
        summary = super().summary(trials)
        if len(scores := [trial["score"] for trial in summary["trials"]]) > 1:
            summary["standard_error"] = stdev(scores) / len(scores) ** 0.5
        if diverged := [trial["seed"] for trial in summary["trials"] if "failure" in trial]:
            summary["diverged"] = diverged
        elif self.learned_from_examples and summary["score"] < SOLVED:
            summary["advice"] = (
                "If a rule lies behind these examples, `neurotape induce` on the same file is "
                "likelier to find it, and says how far to trust it."
            )
        return summary

    def weights(self, seed: int) -> bytes:
        """A trial's checkpoint: the latest, or the best if the run was opened so."""
        trial = self.folder.trial(seed)
        if self.folder.best and any(
            row["seed"] == seed and "best_step" in row for row in self._usable()
        ):
            if (best := trial.best()) is None:
                raise UserError(
                    f"{self.path} keeps no best checkpoint for seed {seed}; use the latest"
                )
            return best
        data = trial.checkpoint()
        if data is None:
            raise UserError(f"{self.path} keeps no weights for seed {seed}; train it again")
        return data

    @abstractmethod
    def model_of(self, seed: int) -> Any:
        """The weights in a trial's checkpoint, nested as they are there."""

    def initial_weights(self, seed: int) -> bytes:
        """For a trial of a new run: those of the same seed, or else of the best."""
        finished = seed in (trial["seed"] for trial in self._usable())
        return checkpoint.dump(self.model_of(seed if finished else self.best_seed), {})

    def _rescored(self, seed: int | None, score: Callable[[int, PRNGKeyArray], Row]) -> Row:
        """The summary of `score(trial's seed, key)` for each finished trial."""
        trials = []
        for trial in self._usable():
            key = slices.evaluation_key(trial["seed"] + (0 if seed is None else seed + 1))
            training = {name: trial[name] for name in _OF_TRAINING if name in trial}
            if self.folder.best:
                training["steps"] = trial.get("best_step", trial["steps"])
            trials.append(training | score(trial["seed"], key))
        return self.summary(trials)

    def _replies(self, inputs: Iterable[Input], **options: Any) -> Iterator[Reply]:
        for got in self._answers(inputs, **options):
            yield got if isinstance(got, Reply) else Reply(got, self.separator.join(got))

    @abstractmethod
    def _answers(self, inputs: Iterable[Input]) -> Iterator[list[str] | Reply]:
        """Symbols, or a reply that says why not. It also takes the `answer_options`, by name."""


class ModelRun(TrainedRun):
    """A run that needs only its models' weights, once it is trained."""

    def players(self, greedy: bool, seed: int) -> tuple[Any, Any, dict[str, Any]] | None:
        """In a user's environment: its `Source` and `Layout`, and a player for each context."""
        return None

    def export(self, out: Path | str) -> Self:
        """A copy of the finished trials without the optimiser's state, so several times smaller."""
        results = self.summary()["trials"] if self.folder.best else self._finished()
        results = [{k: v for k, v in result.items() if k != "best_step"} for result in results]
        folder = RunFolder.create(
            replace(self.spec, seeds=tuple(r["seed"] for r in results), init=""), out
        )
        with exclusive(folder.path):
            for result in results:
                seed = result["seed"]
                about = checkpoint.metadata(self.weights(seed)) | {
                    "trial": folder.spec.trial_id(seed)
                }
                data = checkpoint.dump(self.model_of(seed), about)
                folder.trial(seed).save(data, self.folder.trial(seed).metrics(), result)
        return type(self)(folder)
