"""Using the controllers of a `train nvm` run."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, final

import numpy as np

from neurotape import options
from neurotape.data.alphabet import Alphabet
from neurotape.data.examples import check_limits, show
from neurotape.data.own_task import OwnExamples, gather_tests
from neurotape.errors import UserError
from neurotape.nvm import family
from neurotape.nvm.controller import Controller
from neurotape.nvm.episodes import Episode, pack
from neurotape.nvm.learner import NvmLearner, State, play
from neurotape.nvm.problem import Problem, timed_part
from neurotape.nvm.settings import MAX_LENGTH, MAX_SYMBOLS, Settings
from neurotape.nvm.trace import Trace, record
from neurotape.runs import slices
from neurotape.runs.folder import Row
from neurotape.runs.run import Input, Reply, in_batches
from neurotape.runs.trained_run import TrainedRun

_BATCH = 64
_EVALUATION_SETTINGS = ("length", "symbols", "repeats", "holdout", "ticks", "engine")


@final
class TrainedNvm(TrainedRun):
    answer_options = ("engine", "task", "guess")

    @cached_property
    def learner(self) -> NvmLearner:
        return family.build(self.spec)

    @property
    def alphabet(self) -> Alphabet:
        return self.learner.problem.alphabet

    @property
    def learned_from_examples(self) -> bool:
        return bool(self.spec.task_as(OwnExamples).examples)

    @property
    def separator(self) -> str:
        return "" if self.alphabet.is_text else " "

    @property
    def controller(self) -> Controller:
        """The best trial's controller, a plain Equinox module."""
        return self.state(self.best_seed).training.controller

    def state(self, seed: int) -> State:
        return slices.restore(self.learner, self.weights(seed))[0]

    def model_of(self, seed: int) -> Any:
        training, turn, _ = self.state(seed)
        weights = {"controller": training.controller, "codes": training.codes}
        return {"training": weights, "turn": turn}

    @cached_property
    def _best(self) -> State:
        return self.state(self.best_seed)

    def _merit(self, trial: Row) -> tuple[float, ...]:
        return (trial["score"], trial["train_greedy"], trial["train_sampled"])

    def _answers(
        self,
        inputs: Iterable[Input],
        *,
        engine: str | None = None,
        task: str | None = None,
        guess: bool = False,
    ) -> Iterator[list[str] | Reply]:
        problem, trainer = self.learner.problem, self.learner.trainer
        trainer = replace(trainer, settings=self._settings({"engine": engine}), devices=1)
        number = problem.task_number(task)
        cells = len(self.learner.table.episodes.inputs)
        for batch in in_batches((self._episode(number, items) for items in inputs), _BATCH):
            episodes = pack(batch, cells=cells).take(np.arange(_BATCH) % len(batch))
            rollout = play(trainer, self._best.training, episodes, None)
            outputs, halted = np.asarray(rollout.outputs), np.cumsum(rollout.halts, axis=0) > 0
            for index, episode in enumerate(batch):
                scored = (outputs * ~halted)[episode.first_scored : episode.ticks, index]
                answer = self.alphabet.decode(scored)
                wanted = None if guess else self._right_answers[number].get(tuple(episode.fed))
                if wanted is None or answer == self.alphabet.decode(wanted):
                    yield answer
                else:
                    yield Reply(None, doubt=f"the controller wrongly gives {show(answer)}")

    @cached_property
    def _right_answers(self) -> list[dict[tuple[int, ...], Sequence[int]]]:
        """For each built-in task, by what the machine is fed. A user's labels may be wrong."""
        problem, known = self.learner.problem, not self.learned_from_examples
        return [
            {
                tuple(problem.episode(task, items).fed): answer
                for items, answer in part.examples
                if known
            }
            for task, part in enumerate(problem.parts)
        ]

    @cached_property
    def _known(self) -> list[tuple[set[int], set[int]]]:
        """The lengths and symbols of each task's inputs."""
        inputs = [[items for items, _ in part.examples] for part in self.learner.problem.parts]
        return [(set(map(len, lists)), set().union(*lists)) for lists in inputs]

    def _episode(self, task: int, items: Input) -> Episode:
        """Answers beyond the trained lengths and symbols would be guesses, so they are refused."""
        words = self.alphabet.split(items) if isinstance(items, str) else map(str, items)
        numbers, (lengths, symbols) = self.alphabet.encode(words), self._known[task]
        episode = self.learner.problem.episode(task, numbers)
        if not numbers and 0 not in lengths:
            return episode._replace(ticks=0)  # a blank line stays blank
        if not min(lengths) <= len(numbers) <= max(lengths):
            span = " to ".join(map(str, dict.fromkeys([min(lengths), max(lengths)])))
            raise UserError(
                f"the input has length {len(numbers)}, and this run was trained on length {span}; "
                "for any length, use neurotape induce"
            )
        if strange := set(numbers) - symbols:
            symbol = self.alphabet.decode([min(strange)])
            raise UserError(f"unknown symbol {''.join(symbol)!r}: no input of this task held it")
        return episode

    def _settings(self, chosen: Mapping[str, Any]) -> Settings:
        chosen = options.check(Settings, {k: v for k, v in chosen.items() if v is not None})
        for name in chosen.keys() - _EVALUATION_SETTINGS:
            raise UserError(f"{name} is fixed by training; vary {', '.join(_EVALUATION_SETTINGS)}")
        return replace(self.learner.settings, **chosen)

    def evaluate(self, examples: Any = None, *, seed: int | None = None, **settings: Any) -> Row:
        learner = self._learner_for(examples, settings)
        return self._rescored(seed, lambda trial, key: learner.evaluate(self.state(trial), key))

    def _learner_for(self, examples: Any, chosen: Mapping[str, Any]) -> NvmLearner:
        settings, trained = self._settings(chosen), self.learner.problem
        problem = self._resized(settings) if examples is None else self._of(examples, settings)
        if [part.examples for part in problem.parts] != [part.examples for part in trained.parts]:
            settings = replace(settings, holdout=0.0)  # the split means nothing among other inputs
        elif settings.holdout > self.learner.settings.holdout:
            raise UserError(
                f"only {self.learner.settings.holdout} of the inputs were held out of training; "
                "give --holdout at most that, or 0 to score on all inputs"
            )
        return NvmLearner(problem, settings)

    def _resized(self, settings: Settings) -> Problem:
        if self.learned_from_examples:
            for size in family.TASK_SIZES:
                if getattr(settings, size) != getattr(self.learner.settings, size):
                    raise UserError(f"this run's examples fix the {size}; give another file")
        resized = family.problem_of(replace(self.spec, settings=vars(settings)))
        if resized.alphabet.size > self.alphabet.size:
            raise UserError(f"this run knows only {len(self.alphabet.symbols)} symbols; use fewer")
        return replace(resized, layout=self.learner.problem.layout)

    def _of(self, examples: Any, settings: Settings) -> Problem:
        problem = self.learner.problem
        if len(problem.parts) > 1:
            raise UserError("this run knows several tasks; give a file's inputs to run --task")
        name, found = gather_tests(examples, self.alphabet)
        check_limits(found, name, MAX_LENGTH, MAX_SYMBOLS)
        pairs = [self.alphabet.encode_example(example, name) for example in found]
        return replace(problem, parts=(timed_part(name, problem.parts[0].frame, pairs, settings),))

    def trace(self) -> Trace:
        """One episode of the best trial, tick by tick."""
        learner, state = self.learner, self._best
        trained, held_out = learner.table.rows(int(state.turn), len(learner.problem.parts) - 1)
        rows = held_out if len(held_out) else trained
        # Distinct symbols are the easiest to follow.
        row = max(rows[:100], key=lambda row: len(set(learner.table.episodes.inputs[:, row])))
        episodes = learner.table.episodes.take([row])
        choices = play(learner.trainer, state.training, episodes, None).choices
        engine = learner.trainer.engine(state.training.codes)
        return record(engine, episodes, choices, self.alphabet)


RUN = TrainedNvm
