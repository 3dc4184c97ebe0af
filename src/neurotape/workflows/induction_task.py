"""What `induce` was asked to learn: a rule whose answers are known, or only examples."""

import random
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

from neurotape import options
from neurotape.data.alphabet import Alphabet
from neurotape.data.examples import alphabet_of, check_limits
from neurotape.errors import UserError, unknown
from neurotape.nvm.programs import checking, search
from neurotape.nvm.programs.ladder import Pair
from neurotape.nvm.programs.search import Search
from neurotape.nvm.programs.settings import MAX_EXAMPLE_LENGTH, MAX_SYMBOLS, InduceSettings
from neurotape.nvm.programs.tasks import RULES, Binary, Copy, Rule
from neurotape.runs.spec import Spec
from neurotape.workflows.own_task import (
    OwnTask,
    TaskLike,
    apply_function,
    describe_examples,
    gather_examples,
)

MODEL = "induce"
_FEWEST_EXAMPLES = 10


def plan(task: TaskLike, seeds: Sequence[int], chosen: Mapping[str, Any]) -> Spec:
    chosen = options.check(InduceSettings, chosen)
    settings = InduceSettings(**chosen)
    if isinstance(task, str) and task in RULES:
        if settings.symbols and issubclass(RULES[task], Binary):
            raise UserError(f"{task} is binary; leave out --symbols")
        return Spec(MODEL, task, "default", tuple(seeds), asdict(settings))
    if callable(task):
        lists, rng = Copy(settings.symbols or Copy.usual_symbols), random.Random(seeds[0])
        lengths = (rng.randint(1, settings.length) for _ in range(settings.examples))
        inputs = [lists.random_input(length, rng) for length in lengths]
        with suppress(ValueError, IndexError):  # a rule such as max has no answer to []
            task([])
            inputs.append([])
        name, examples = apply_function(task, inputs)
    else:
        name, examples = gather_examples(task, RULES)
        for size in chosen.keys() - {"time_limit"}:
            raise UserError(f"the examples in {name} fix the {size}; leave out --{size}")
    check_limits(examples, name, MAX_EXAMPLE_LENGTH, MAX_SYMBOLS)
    if len(examples) < _FEWEST_EXAMPLES:
        raise UserError(
            f"{name} has {len(examples)} different examples, too few to check a program on; "
            f"give at least {_FEWEST_EXAMPLES}, and about 200 if you can"
        )
    return Spec(MODEL, name, "default", tuple(seeds), asdict(settings), OwnTask(examples).dump())


@dataclass(frozen=True)
class InductionTask:
    spec: Spec

    @cached_property
    def settings(self) -> InduceSettings:
        return InduceSettings(**options.check(InduceSettings, self.spec.settings))

    @cached_property
    def _own(self) -> OwnTask:
        return OwnTask.load(self.spec.task_data)

    @cached_property
    def rule(self) -> Rule | None:
        if self._own.examples:
            return None
        if self.spec.task not in RULES:
            raise unknown("task", self.spec.task, RULES)
        kind = RULES[self.spec.task]
        return kind(self.settings.symbols or kind.usual_symbols)

    @cached_property
    def alphabet(self) -> Alphabet:
        return self.rule.alphabet if self.rule else Alphabet(alphabet_of(self._own.examples))

    def search(self, seed: int) -> Search:
        if self.rule:
            parts = checking.examples(self.rule, self.settings.examples, self.settings.length, seed)
        else:
            pairs: list[Pair] = [
                self.alphabet.encode_example(example, self.spec.task)
                for example in self._own.examples
            ]
            parts = search.split(pairs, seed)
        return Search(*parts, self.alphabet.size)

    def describe(self) -> str:
        own = self.search(self.spec.seeds[0])
        known = own.training if self.rule else [*own.training, *own.held_out]
        read = describe_examples([len(items) for items, _ in known], self.alphabet)
        return (
            f"{self.spec.task}: {read}.\n"
            f"Learning from {len(own.training):,}; {len(own.held_out):,} "
            f"{'others' if self.rule else 'of the longest'} are held out to select a program."
        )
