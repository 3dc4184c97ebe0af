"""Runs whose trials are trained weights."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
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

_OF_TRAINING = ("seed", "steps", "seconds", "failure")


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

    def summary(self, trials: Sequence[Row] | None = None) -> Row:
        summary = super().summary(trials)
        if diverged := [trial["seed"] for trial in summary["trials"] if "failure" in trial]:
            summary["diverged"] = diverged
        elif self.learned_from_examples and summary["score"] < SOLVED:
            summary["advice"] = (
                "If a rule lies behind these examples, `neurotape induce` on the same file is "
                "likelier to find it, and says how far to trust it."
            )
        return summary

    def weights(self, seed: int) -> bytes:
        """A trial's checkpoint."""
        data = self.folder.trial(seed).checkpoint()
        if data is None:
            raise UserError(f"{self.path} keeps no weights for seed {seed}; train it again")
        return data

    def _rescored(self, seed: int | None, score: Callable[[int, PRNGKeyArray], Row]) -> Row:
        """The summary of `score(trial's seed, key)` for each finished trial."""
        trials = []
        for trial in self._finished():
            key = slices.evaluation_key(trial["seed"] + (0 if seed is None else seed + 1))
            training = {name: trial[name] for name in _OF_TRAINING if name in trial}
            trials.append(training | score(trial["seed"], key))
        return self.summary(trials)

    def _replies(self, inputs: Iterable[Input], **options: Any) -> Iterator[Reply]:
        for own in self._answers(inputs, **options):
            yield own if isinstance(own, Reply) else Reply(own, self.separator.join(own))

    @abstractmethod
    def _answers(self, inputs: Iterable[Input]) -> Iterator[list[str] | Reply]:
        """Symbols, or a reply that says why not. It also takes the `answer_options`, by name."""


class ModelRun(TrainedRun):
    """A run that needs only its models' weights, once it is trained."""

    @abstractmethod
    def model_of(self, seed: int) -> Any:
        """The weights in a trial's checkpoint, nested as they are there."""

    def export(self, out: Path | str) -> Self:
        """A copy of the finished trials without the optimiser's state, so several times smaller."""
        results = self._finished()
        folder = RunFolder.create(replace(self.spec, seeds=tuple(r["seed"] for r in results)), out)
        with exclusive(folder.path):
            for result in results:
                seed = result["seed"]
                data = checkpoint.dump(self.model_of(seed), checkpoint.metadata(self.weights(seed)))
                folder.trial(seed).save(data, self.folder.trial(seed).metrics(), result)
        return type(self)(folder)
