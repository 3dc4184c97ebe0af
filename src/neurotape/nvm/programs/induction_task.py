"""What `induce` was asked to learn: a rule whose answers are known, or only examples."""

import random
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import msgspec

from neurotape import options
from neurotape.data.alphabet import Alphabet
from neurotape.data.examples import Example, alphabet_of, check_limits, refuse_contradictions
from neurotape.data.notation import Notation, split_of
from neurotape.data.own_task import (
    OwnExamples,
    TaskLike,
    apply_function,
    describe_examples,
    gather_readings,
)
from neurotape.data.readings import Reading
from neurotape.errors import UserError, unknown
from neurotape.nvm.programs import checking
from neurotape.nvm.programs.settings import (
    MAX_EXAMPLE_LENGTH,
    MAX_SYMBOLS,
    REWARD_LIMITS,
    InduceSettings,
)
from neurotape.nvm.programs.tasks import RULES, Binary, Copy, Rule
from neurotape.runs.spec import Spec

MODEL = "induce"
_FEWEST_EXAMPLES = 3
_FEWEST_WITH_EXCEPTIONS = 11
_SIZES, _READING = {"symbols", "examples", "length"}, {"split", "input_column", "output_column"}


def plan(task: TaskLike, seeds: Sequence[int], chosen: Mapping[str, Any]) -> Spec:
    chosen = options.check(InduceSettings, chosen)
    settings = InduceSettings(**chosen)
    builtin = isinstance(task, str) and task in RULES
    for option in chosen.keys() & _READING if builtin or callable(task) else ():
        raise UserError(f"--{option.replace('_', '-')} is for a file of examples; leave it out")
    if isinstance(task, str) and builtin:
        if settings.symbols and issubclass(RULES[task], Binary):
            raise UserError(f"{task} is binary; leave out --symbols")
        spec = Spec(MODEL, task, "default", tuple(seeds), asdict(settings))
    else:
        name, readings = _readings(task, settings, seeds[0])
        for size in () if callable(task) else chosen.keys() & _SIZES:
            raise UserError(f"the examples in {name} fix the {size}; leave out --{size}")
        examples = readings[0].examples
        check_limits(examples, name, MAX_EXAMPLE_LENGTH, MAX_SYMBOLS)
        if len(examples) < _FEWEST_WITH_EXCEPTIONS:
            refuse_contradictions(examples, name)
        if len(examples) < _FEWEST_EXAMPLES:
            raise UserError(
                f"{name} has {len(examples)} different examples; give at least {_FEWEST_EXAMPLES}"
            )
        readings = [
            reading for reading in readings if _longest(reading.examples) <= MAX_EXAMPLE_LENGTH
        ]
        stored = msgspec.json.encode({"readings": readings}).decode()
        spec = Spec(MODEL, name, "default", tuple(seeds), asdict(settings), stored)
    if settings.method == "reward" and not InductionTask(spec).suits_reward:
        raise UserError(
            "--method reward needs at least {} examples, with lists of at most {} of at most {} "
            "different symbols; leave it out".format(*REWARD_LIMITS)
        )
    return spec


def _longest(examples: Sequence[Example]) -> int:
    return max(len(items) for example in examples for items in (example.input, example.output))


def _readings(task: TaskLike, settings: InduceSettings, seed: int) -> tuple[str, list[Reading]]:
    if not callable(task):
        columns = settings.input_column, settings.output_column
        return gather_readings(task, RULES, split=settings.split, columns=columns)
    lists, rng = Copy(settings.symbols or Copy.usual_symbols), random.Random(seed)
    lengths = (rng.randint(1, settings.length) for _ in range(settings.examples))
    inputs = [lists.random_input(length, rng) for length in lengths]
    with suppress(ValueError, IndexError):  # a rule such as max has no answer to []
        task([])
        inputs.append([])
    name, examples = apply_function(task, inputs)
    return name, [Reading("words", examples)]


class _Stored(msgspec.Struct):
    readings: list[Reading] = []


@dataclass(frozen=True)
class InductionTask:
    spec: Spec

    @cached_property
    def settings(self) -> InduceSettings:
        return self.spec.settings_as(InduceSettings)

    @cached_property
    def rule(self) -> Rule | None:
        if self.spec.task_data:
            return None
        if self.spec.task not in RULES:
            raise unknown("task", self.spec.task, RULES)
        kind = RULES[self.spec.task]
        return kind(self.settings.symbols or kind.usual_symbols)

    @cached_property
    def _stored(self) -> list[Reading]:
        if readings := self.spec.task_as(_Stored).readings:
            return readings
        # Format 1 kept the symbols, and not how they were written.
        examples = self.spec.task_as(OwnExamples).examples
        has_words = Alphabet(alphabet_of(examples)).has_words
        return [Reading("words" if has_words else "spaced characters", examples)]

    def readings(self, seed: int) -> dict[Notation, list[Example]]:
        """The examples, split in each plausible way, likeliest first."""
        if self.rule is None:
            return {reading.notation: reading.examples for reading in self._stored}
        pairs = checking.examples(self.rule, self.settings.examples, self.settings.length, seed)
        return {self.rule.notation: [Example(*pair, line) for line, pair in enumerate(pairs, 1)]}

    @cached_property
    def first(self) -> Reading:
        """The likeliest reading, for the first seed."""
        return Reading(*next(iter(self.readings(self.spec.seeds[0]).items())))

    @cached_property
    def alphabet(self) -> Alphabet:
        return self.rule.alphabet if self.rule else Alphabet(alphabet_of(self.first.examples))

    @property
    def suits_reward(self) -> bool:
        fewest, length, symbols = REWARD_LIMITS
        short = self.rule is not None or _longest(self.first.examples) <= length
        return short and len(self.first.examples) >= fewest and self.alphabet.size <= symbols + 1

    def describe(self) -> str:
        read = describe_examples([len(e.input) for e in self.first.examples], self.alphabet)
        if self.rule:
            return f"{self.spec.task}: {read}."
        splits = ", and else as ".join(split_of(reading.notation) for reading in self._stored)
        return "\n".join([*self._stored[0].notes, f"{self.spec.task}, read as {splits}: {read}."])
