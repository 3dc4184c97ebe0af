"""From a user's request to the spec of an NTM, DNC or baseline run, and back to its learner."""

import itertools
import random
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import equinox as eqx
import jax
import numpy as np

from neurotape import user_code
from neurotape.data.alphabet import Alphabet
from neurotape.data.examples import Example, alphabet_of, check_limits
from neurotape.data.own_task import (
    OwnExamples,
    TaskLike,
    apply_function,
    describe_examples,
    gather_examples,
)
from neurotape.errors import UserError, unknown
from neurotape.nn.user_cell import is_cell
from neurotape.runs.spec import Spec
from neurotape.sequences.curriculum import TASKS
from neurotape.sequences.learner import SequenceLearner
from neurotape.sequences.models import learned
from neurotape.sequences.settings import MODELS, Settings
from neurotape.sequences.tasks import lists
from neurotape.sequences.tasks.codings import Moves
from neurotape.sequences.tasks.graph_task import GraphTask
from neurotape.sequences.tasks.task import Feed, Task

_MOST_BYTES = 8e9
_FUNCTION_SYMBOLS, _FUNCTION_LENGTH, _FUNCTION_INPUTS = 4, 10, 400


@dataclass(frozen=True)
class _Continued(OwnExamples):
    seen: list[tuple[int, ...]] = field(default_factory=list)  # inputs, by the weights of --init


def plan(
    model: str, task: TaskLike, preset: str, seeds: Sequence[int], chosen: Mapping[str, Any]
) -> tuple[Spec, str]:
    """The spec, and a line that says what was read and what will learn it."""
    builtin = task if isinstance(task, str) and task in TASKS else None
    code = user_code.UserCode()
    if model == "cell":
        chosen, code = _with_cell_named(chosen)
    settings = MODELS[model].resolve(preset, chosen, task=builtin or "examples")
    notes: tuple[str, ...] = ()
    if builtin:
        if "holdout" in chosen:
            raise UserError(f"every episode of {builtin} is fresh; leave out --holdout")
        name, examples = builtin, list[Example]()
    elif callable(task):
        longest = settings["length"] or _FUNCTION_LENGTH
        if longest > lists.MAX_LENGTH:
            raise UserError(f"length cannot be {longest}: the limit is {lists.MAX_LENGTH}")
        inputs = [items for length in range(1, longest + 1) for items in _inputs_of(length)]
        name, examples = apply_function(task, inputs)
        check_limits(examples, name, lists.MAX_LENGTH, lists.MAX_SYMBOLS)
        settings["length"] = None
    else:
        name, reading = gather_examples(task, TASKS, lists.MAX_LENGTH, lists.MAX_SYMBOLS)
        examples, notes = reading.examples, reading.notes
    spec = Spec(
        model, name, preset, tuple(seeds), settings, OwnExamples(examples).dump(), code=code
    )
    learner = build(spec)
    _check_use(learner, chosen)
    longest = learner.task.longest(learner.lessons[-1])
    if (needed := learner.trainer.bytes_needed(longest)) > _MOST_BYTES:
        raise UserError(
            f"an update would need {needed / 1e9:.0f} GB, past the limit of "
            f"{_MOST_BYTES / 1e9:.0f}; use shorter episodes, fewer --rows or a smaller model"
        )
    return spec, "\n".join([*notes, _describe(spec, learner, examples)])


def _with_cell_named(chosen: Mapping[str, Any]) -> tuple[dict[str, Any], user_code.UserCode]:
    """The settings with the cell's name in its place, and the cell if a name cannot find it."""
    if chosen.get("cell") is None:
        raise UserError("the model cell needs your cell; give --cell module:Class, or cell=Class")
    if chosen.get("layers") not in (None, 1):
        raise UserError("layers does not apply to your cell; stack the layers inside it")
    name, cell = user_code.named(chosen["cell"], is_cell)
    return {**chosen, "cell": name, "layers": 1}, user_code.UserCode.of(cell=cell)


def _check_use(learner: SequenceLearner, chosen: Mapping[str, Any]) -> None:
    """Refuse settings that this task would ignore, and lessons that hold no question."""
    task, named = learner.task, {name.replace("-", "_") for name in chosen}
    idle = [] if isinstance(task.coding, Moves) else ["renormalise"]
    idle += ["curriculum", "pass_mark"] * (len(task.quick_lessons or task.lessons) == 1)
    for name in named.intersection(idle):
        raise UserError(f"{name} does not apply to this task; leave it out")
    if isinstance(task, GraphTask) and named & {"length", "nodes"}:
        rng = np.random.default_rng(0)
        for lesson in [*learner.lessons, learner.whole]:
            try:
                task.batch(rng, lesson.at(length=lesson.length[1]), 1, _silent)
            except UserError:
                sizes = lesson.describe(task.unit)
                raise UserError(f"no path fits {sizes}; lower --length or raise --nodes") from None


def _silent(steps: int) -> Feed:
    return lambda inputs: np.zeros((*inputs.shape[:2], GraphTask.outputs))


def _inputs_of(length: int) -> Iterable[Sequence[int]]:
    """For a user's function: every list of this length, or a fixed sample if there are many."""
    symbols, rng = range(1, _FUNCTION_SYMBOLS + 1), random.Random(length)
    if len(symbols) ** length <= _FUNCTION_INPUTS:
        return itertools.product(symbols, repeat=length)
    return sorted({tuple(rng.choices(symbols, k=length)) for _ in range(_FUNCTION_INPUTS)})


def continued(spec: Spec, earlier: Spec) -> Spec:
    """What the earlier run trained on is never held out."""
    task, before = (_task_of(run, run.settings_as(Settings)) for run in (spec, earlier))
    if not (isinstance(task, lists.Lists) and isinstance(before, lists.Lists)):
        return spec
    if task.alphabet.symbols != before.alphabet.symbols:
        raise UserError("the run to start from was trained on other symbols; start afresh")
    seen = {*earlier.task_as(_Continued).seen, *(tuple(items) for items, _ in before.trained)}
    return replace(spec, task_data=replace(spec.task_as(_Continued), seen=sorted(seen)).dump())


def build(spec: Spec) -> SequenceLearner:
    settings = spec.settings_as(Settings)
    cell = None
    if spec.model == "cell":
        cell = spec.code.found(settings.cell or "<unnamed>", "cell", is_cell)
    return SequenceLearner(spec.model, _task_of(spec, settings), settings, cell)


def _task_of(spec: Spec, settings: Settings) -> Task:
    record = spec.task_as(_Continued)
    if examples := record.examples:
        alphabet = Alphabet(alphabet_of(examples))
        pairs = [alphabet.encode_example(example, spec.task) for example in examples]
        return lists.Lists(alphabet, *lists.split(pairs, settings.holdout, set(record.seen)))
    if spec.task not in TASKS:
        raise unknown("task", spec.task, TASKS)
    return TASKS[spec.task]()


def _describe(spec: Spec, learner: SequenceLearner, examples: list[Example]) -> str:
    task, settings, cell = learner.task, learner.settings, learner.cell_shape
    if isinstance(task, lists.Lists):
        read = describe_examples([len(example.input) for example in examples], task.alphabet)
        read += f"; {settings.holdout:.0%} held out"
    else:
        read = learner.whole.describe(task.unit)
        read += f"; trained in {len(learner.lessons)} lessons" * (len(learner.lessons) > 1)
    rows = f"{settings.rows} rows" if settings.rows else "a row for every step"
    memory = f"; memory of width {settings.width}, with {rows}" if cell.memory else ""
    weights = sum(leaf.size for leaf in jax.tree.leaves(eqx.filter(cell, learned(cell))))
    return (
        f"{spec.task}: {read}.\n{settings.cell or spec.model}: {weights:,} weights{memory}; "
        f"{settings.steps:,} updates of {settings.batch} episodes."
    )
