"""What the two engines share: their interface, and what a machine's data means."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

import equinox as eqx
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from neurotape.nvm.codec import Codes
from neurotape.nvm.episodes import Episodes
from neurotape.nvm.machine import PADDING, TASK, Head, Layout, Machine, Pathway

Choices = Sequence[Int[Array, " episodes"]]  # one for each of Machine.gates


class Engine(eqx.Module):
    """Working memory for a batch of episodes. A tick is `feed`, then `observe`, then `step`."""

    layout: Layout = eqx.field(static=True)
    codes: dict[str, Codes]

    @abstractmethod
    def start(self, episodes: Episodes) -> Any:
        """The memory before the first tick."""

    @abstractmethod
    def feed(self, memory: Any, episodes: Episodes, tick: Int[Array, ""]) -> Any:
        """Put the next input symbol in rinp, or what is under each head in its register."""

    @abstractmethod
    def observe(self, memory: Any) -> Float[Array, "features episodes"]:
        """What the senses report; `basis() @` this is the controller's input."""

    @abstractmethod
    def readings(self, memory: Any) -> list[Int[Array, " episodes"]]:
        """Each sense as a number: the value; 0 blank, 1 not; or 0 less, 1 equal, 2 greater."""

    @abstractmethod
    def basis(self) -> Float[Array, "inputs features"]: ...

    @abstractmethod
    def step(self, memory: Any, episodes: Episodes, choices: Choices) -> Any:
        """Recall and learn through the open gates, both from the activity before the step."""

    @abstractmethod
    def value(self, memory: Any, layer: str) -> Int[Array, " episodes"]:
        """The symbol or address that a layer holds."""

    @abstractmethod
    def table(self, memory: Any, pathway: Pathway) -> Int[Array, "values episodes"]:
        """What a plastic pathway would recall from each value of its source."""


def controller_inputs(layout: Layout, codes: dict[str, Codes]) -> int:
    return sum(
        codes[sense.layer].shape[0] if sense.kind == "pattern" else layout.readings(sense)
        for sense in layout.machine.senses
    )


def initial_value(layer: str, episodes: Episodes) -> Int[Array, " episodes"]:
    return episodes.task if layer == TASK else jnp.full_like(episodes.task, PADDING)


def input_tape(head: Head, episodes: Episodes) -> Int[Array, "cells episodes"]:
    inputs = episodes.inputs
    if head.part == "all":
        return inputs
    cells = jnp.arange(len(inputs))[:, None]
    split = jnp.where(inputs == head.separator, cells, len(inputs)).min(axis=0, keepdims=True)
    if head.part == "rest":
        split = jnp.zeros_like(split)
    if head.part == "before":
        return jnp.where(cells < split, inputs, PADDING)
    return jnp.take_along_axis(inputs, cells + split + 1, axis=0, fill_value=PADDING)


def one_hot_readings(
    layout: Layout, readings: Sequence[Int[Array, " episodes"]]
) -> Float[Array, "features episodes"]:
    one_hots = [
        jnp.arange(layout.readings(sense))[:, None] == reading[None]
        for sense, reading in zip(layout.machine.senses, readings, strict=True)
    ]
    return jnp.concatenate(one_hots).astype(jnp.float32)


def wired_recall(
    layout: Layout, pathway: Pathway, source: Int[Array, "*values #episodes"], episodes: Episodes
) -> Int[Array, "*values #episodes"]:
    """What a pathway recalls from `source` before any learning."""
    if pathway.load is not None:
        return jnp.full_like(source, pathway.load)
    if pathway.lookup:
        return jnp.asarray(pathway.lookup.values)[source]
    size: Any = layout.size(pathway.target)
    if layout.holds(pathway.target) == "cells":
        size = jnp.expand_dims(episodes.length, range(source.ndim - 1))
    inside = source < size
    if pathway.stops:
        source = jnp.clip(source + pathway.shift, 0, size - 1)
    elif abs(pathway.shift) > 1:
        source = (source + pathway.shift) % size
    elif pathway.shift:  # integer division does not vectorise
        source = source + pathway.shift
        source = jnp.where(source == size, 0, jnp.where(source < 0, size - 1, source))
    return jnp.where(inside, source, PADDING)


def wired_table(
    layout: Layout, pathway: Pathway, episodes: Episodes
) -> Int[Array, "values #episodes"]:
    sources = jnp.arange(layout.size(pathway.source, cells=episodes.inputs.shape[0]))
    return wired_recall(layout, pathway, sources[:, None], episodes)


def recall_choices(machine: Machine, choices: Choices) -> dict[str, Int[Array, " episodes"]]:
    """For each layer with incoming pathways, the index of the open one."""
    chosen = {pathway.target: jnp.zeros_like(choices[0]) for pathway in machine.pathways}
    for gate, choice in zip(machine.gates, choices, strict=True):
        if not gate.learns:
            chosen[gate.pathways[0].target] = choice
    return chosen


def learn_choices(machine: Machine, choices: Choices) -> dict[Pathway, Bool[Array, " episodes"]]:
    pairs = zip(machine.gates, choices, strict=True)
    return {gate.pathways[0]: choice == 1 for gate, choice in pairs if gate.learns}


def halting(machine: Machine, choices: Choices) -> Bool[Array, " episodes"]:
    halts = jnp.zeros(choices[0].shape, bool)
    for layer, choice in recall_choices(machine, choices).items():
        for index, pathway in enumerate(machine.incoming(layer)):
            if pathway.halts:
                halts |= choice == index
    return halts
