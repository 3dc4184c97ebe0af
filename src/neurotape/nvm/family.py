"""From a user's request to the spec of an NVM run, and from a spec back to its learner."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

from neurotape.data.examples import check_limits
from neurotape.data.own_task import (
    OwnExamples,
    TaskLike,
    apply_function,
    describe_examples,
    gather_examples,
)
from neurotape.errors import UserError
from neurotape.nvm import problem
from neurotape.nvm.learner import NvmLearner
from neurotape.nvm.machine import Machine
from neurotape.nvm.problem import Problem
from neurotape.nvm.settings import MAX_LENGTH, MAX_SIZE, MAX_SYMBOLS, Settings, resolve
from neurotape.nvm.tasks import TASKS, all_lists
from neurotape.runs.spec import Spec

_NEURONS_PER_RANDOM_CODE = 24  # recall through random codes fails below about 20
TASK_SIZES = ("length", "symbols", "repeats")


@dataclass(frozen=True)
class OwnTask(OwnExamples):
    machine: Machine | None = None


def plan(
    model: str, task: TaskLike, preset: str, seeds: Sequence[int], chosen: Mapping[str, Any]
) -> tuple[Spec, str]:
    """The spec, and a line that says what was read and which machine will learn it."""
    chosen = dict(chosen)
    machine = chosen.pop("machine", None)
    if not isinstance(machine, Machine | None):
        raise UserError("machine must be a neurotape.Machine, given from Python")
    is_builtin = isinstance(task, str) and set(task.split("+")) <= TASKS.keys()
    settings = resolve(str(task) if is_builtin else None, preset, chosen)
    notes: tuple[str, ...] = ()
    if is_builtin:
        name, record = str(task), OwnTask(machine=machine)
    else:
        if callable(task):
            sizes = (settings.symbols or 4, settings.length or 4)
            inputs = all_lists(*sizes, repeats=settings.repeats is not False)
            name, examples = apply_function(task, inputs)
            check_limits(examples, name, MAX_LENGTH, MAX_SYMBOLS)
        else:
            name, (_, examples, notes) = gather_examples(task, TASKS, MAX_LENGTH, MAX_SYMBOLS)
            _refuse_sizes(chosen, name)
        record = OwnTask(examples, machine)
    spec = Spec("nvm", name, preset, tuple(seeds), asdict(settings), record.dump())
    sized = problem_of(spec)
    if settings.codes == "random" and "neurons" not in chosen:
        values = max(sized.layout.size(layer.name) for layer in sized.layout.machine.layers)
        settings = replace(settings, neurons=min(_NEURONS_PER_RANDOM_CODE * values, MAX_SIZE))
    return replace(spec, settings=asdict(settings)), "\n".join([*notes, _describe(sized, settings)])


def _refuse_sizes(chosen: Mapping[str, Any], name: str) -> None:
    for size in TASK_SIZES:
        if chosen.get(size) is not None:
            raise UserError(f"the examples in {name} fix the {size}; leave out --{size}")


def problem_of(spec: Spec) -> Problem:
    record, settings = spec.task_as(OwnTask), spec.settings_as(Settings)
    if record.examples:
        return problem.from_examples(spec.task, record.examples, settings, record.machine)
    return problem.from_tasks(spec.task, settings, record.machine)


def continued(spec: Spec, earlier: Spec) -> Spec:
    """A trial takes its split with its weights, which keeps the held-out inputs so on one task."""
    now, before = ([part.examples for part in problem_of(run).parts] for run in (spec, earlier))
    holdout = spec.settings["holdout"]
    inputs = [{tuple(items) for part in parts for items, _ in part} for parts in (now, before)]
    if (
        holdout
        and inputs[0] & inputs[1]
        and (now, holdout) != (before, earlier.settings["holdout"])
    ):
        raise UserError(
            "the run to start from may have trained on inputs that this one would hold out; "
            "give --holdout 0"
        )
    return spec


def build(spec: Spec) -> NvmLearner:
    return NvmLearner(problem_of(spec), spec.settings_as(Settings))


def _describe(task: Problem, settings: Settings) -> str:
    lengths = [len(items) for part in task.parts for items, _ in part.examples]
    machine = task.layout.machine
    return (
        f"{'+'.join(part.name for part in task.parts)}: "
        f"{describe_examples(lengths, task.alphabet)}; {settings.holdout:.0%} held out.\n"
        f"Machine: layers {', '.join(layer.name for layer in machine.layers)}; "
        f"{machine.actions} gate settings a tick; {task.ticks} ticks; {settings.engine} engine."
    )
