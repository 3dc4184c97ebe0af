"""A problem is what a controller is trained on: a sized machine, and examples for it."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from neurotape.data.alphabet import Alphabet
from neurotape.data.examples import Example, alphabet_of
from neurotape.errors import UserError, unknown
from neurotape.nvm.episodes import Episode
from neurotape.nvm.machine import PADDING, TASK, Layer, Layout, Machine, Sense
from neurotape.nvm.machines import reader_machine, tape_machine
from neurotape.nvm.settings import Settings
from neurotape.nvm.tasks import TASKS, Frame, NvmTask

MAX_EPOCH_GIGABYTES = 16


class Part(NamedTuple):
    """One task of a problem. Its examples are shuffled, so any stretch is a random split."""

    name: str
    frame: Frame
    examples: list[tuple[Sequence[int], Sequence[int]]]


@dataclass(frozen=True)
class Problem:
    alphabet: Alphabet
    layout: Layout
    parts: tuple[Part, ...]

    @property
    def ticks(self) -> int:
        return max(part.frame.ticks for part in self.parts)

    def episode(self, task: int, items: Sequence[int], target: Sequence[int] = ()) -> Episode:
        closed, first_scored, ticks = self.parts[task].frame
        return Episode([*items, PADDING] if closed else items, target, first_scored, ticks, task)

    def task_number(self, name: str | None) -> int:
        names = [part.name for part in self.parts]
        if name is None and len(names) > 1:
            raise UserError(f"this run knows {', '.join(names)}; pick one with --task")
        if name is not None and name not in names:
            raise unknown("task", name, names)
        return names.index(name) if name else 0


def task_names(task: str) -> list[str]:
    """The built-in tasks in a name such as "max" or "max+filter"."""
    names = task.split("+")
    for name in names:
        if name not in TASKS:
            raise unknown("task or file", name, TASKS)
    return list(dict.fromkeys(names))


def sized_task(name: str, settings: Settings) -> NvmTask:
    length, symbols, repeats = TASKS[name].usual
    repeats = repeats if settings.repeats is None else settings.repeats
    return TASKS[name](settings.length or length, settings.symbols or symbols, repeats)


def from_tasks(task: str, settings: Settings, machine: Machine | None = None) -> Problem:
    tasks = {name: sized_task(name, settings) for name in task_names(task)}
    parts = []
    for name, sized in tasks.items():
        examples = [(items, sized.answer(items)) for items in sized.inputs()]
        if len(examples) < 2:
            raise UserError(f"{name} has under 2 inputs at this size; raise --symbols")
        parts.append(timed_part(name, sized.frame(), examples, settings))
    first = next(iter(tasks.values()))
    if machine is None:
        machine = first.machine if len(tasks) == 1 else tape_machine(register=True)
    if len(tasks) > 1:
        # The input weights from this layer are the task embedding.
        layers = (*machine.layers, Layer(TASK, len(tasks)))
        machine = replace(machine, layers=layers, senses=(*machine.senses, Sense(TASK)))
    symbols = max(sized.symbols for sized in tasks.values())
    on_tape = [sized for sized in tasks.values() if sized.machine == tape_machine()] or [first]
    addresses = max(max(sized.symbols + 1, sized.length) for sized in on_tape)
    alphabet = Alphabet.numbered(symbols, padding="0" if "echo" in tasks else None)
    return _problem(alphabet, machine, addresses, parts, settings)


def from_examples(
    name: str, examples: Sequence[Example], settings: Settings, machine: Machine | None = None
) -> Problem:
    """Fit a machine and an episode length to the user's examples."""
    alphabet = Alphabet(alphabet_of(examples))
    pairs = [alphabet.encode_example(example, name) for example in examples]
    machine = machine or reader_machine(needed_constants(pairs))
    longest = max(len(items) for items, _ in pairs)
    ticks = max(len(items) + len(answer) for items, answer in pairs) + 3
    # A streaming machine stages symbols in rout on their way to a plastic pathway.
    stages = not machine.heads and any(pathway.plastic for pathway in machine.pathways)
    frame = Frame(closed=True, first_scored=max(longest - 1, 0) if stages else 0, ticks=ticks)
    if stages:
        frame = frame._replace(ticks=longest + max(len(answer) for _, answer in pairs))
    return _problem(
        alphabet, machine, longest + 1, [timed_part(name, frame, pairs, settings)], settings
    )


def needed_constants(pairs: Sequence[tuple[Sequence[int], Sequence[int]]]) -> list[int]:
    """The symbols of the outputs, unless every output could be copied from its own input."""
    if all(set(answer) <= set(items) for items, answer in pairs):
        return []
    return sorted({symbol for _, answer in pairs for symbol in answer})


def timed_part(name: str, frame: Frame, examples: list, settings: Settings) -> Part:
    frame = frame._replace(ticks=settings.ticks or frame.ticks)
    needed = frame.first_scored + max(len(answer) for _, answer in examples)
    if frame.ticks < needed:
        raise UserError(f"{name} cannot answer in {frame.ticks} ticks; give at least {needed}")
    examples = sorted(examples)  # so that the order of a file's rows does not matter
    random.Random(0).shuffle(examples)
    return Part(name, frame, examples)


def _problem(
    alphabet: Alphabet, machine: Machine, addresses: int, parts: list[Part], settings: Settings
) -> Problem:
    if machine.heads:
        parts = [part._replace(frame=part.frame._replace(closed=True)) for part in parts]
    machine = machine.without(*settings.prune.replace(",", " ").split())
    layout = Layout(machine, alphabet.size, settings.addresses or addresses)
    problem = Problem(alphabet, layout, tuple(parts))
    gigabytes = 4 * settings.episodes * problem.ticks * (settings.hidden + 3 * layout.symbols) / 1e9
    if gigabytes > MAX_EPOCH_GIGABYTES:
        raise UserError(
            f"an epoch would take about {gigabytes:.0f} GB, past the limit of "
            f"{MAX_EPOCH_GIGABYTES}; lower --episodes, --ticks or --hidden"
        )
    return problem
