"""A machine as plain data: its layers, the pathways between them, and what the controller sees."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple

from neurotape.errors import UserError, unknown

PADDING = 0
INPUT, OUTPUT, TASK = "rinp", "rout", "task"


@dataclass(frozen=True)
class Layer:
    """Neurons that hold one value at a time, starting at 0 (the padding, or the first address).

    `holds` is the task's "symbols", the "addresses" of a tape of fixed length, the "cells" of a
    tape sized to each input, or a count of values of the layer's own.
    """

    name: str
    holds: Literal["symbols", "addresses", "cells"] | int = "symbols"


@dataclass(frozen=True)
class Lookup:
    """A named function, as the value that it gives for each value in turn."""

    name: str
    values: tuple[int, ...]


@dataclass(frozen=True)
class Pathway:
    """Weights by which `target` can recall a value from `source`.

    They start as the identity, moved round by `shift`, or as far as the first or last value if it
    `stops`. With `load` they send everything to that value, and with `lookup` apply that function.
    A `plastic` pathway has a learning gate too. Opening one that `halts` ends the episode.
    """

    target: str
    source: str
    shift: int = 0
    load: int | None = None
    plastic: bool = False
    halts: bool = False
    stops: bool = False
    lookup: Lookup | None = None

    @property
    def name(self) -> str:
        if self.halts:
            return "halt"
        if self.load is not None and not self.plastic:
            return f"{self.target}=#{self.load}"
        if self.lookup:
            return f"{self.target}={self.lookup.name}({self.source})"
        shift = f"{self.shift:+}" + "|" * self.stops if self.shift else ""
        return f"{self.target}={self.source}{shift}"


@dataclass(frozen=True)
class Sense:
    """One input of the controller: a layer's "pattern", only whether it is "blank", or its
    "order" against the layer `other` (less, equal or greater)."""

    layer: str
    kind: Literal["pattern", "blank", "order"] = "pattern"
    other: str | None = None


@dataclass(frozen=True)
class Head:
    """At the start of every tick, `register` recalls the input symbol stored at `address`.

    Its tape holds the whole input, or only the `part` before or after the symbol `separator`,
    or the "rest" after the first symbol, so that it reads one cell ahead.
    """

    register: str
    address: str
    part: Literal["all", "before", "after", "rest"] = "all"
    separator: int = PADDING


class Gate(NamedTuple):
    """One decision per tick: which pathway a layer recalls through, or whether one learns."""

    pathways: tuple[Pathway, ...]
    learns: bool = False

    @property
    def choices(self) -> int:
        return 2 if self.learns else len(self.pathways)

    @property
    def logits(self) -> int:
        return 1 if self.learns else len(self.pathways)


@dataclass(frozen=True)
class Machine:
    """Working memory. The answer is read from `rout`.

    With no `heads`, the input streams into `rinp`, one symbol a tick. With heads, it is stored
    on a circular tape, followed by one blank cell. `senses` defaults to every layer's pattern,
    except those sized to the input. A layer with no incoming pathway keeps its value.
    """

    layers: tuple[Layer, ...]
    pathways: tuple[Pathway, ...]
    senses: tuple[Sense, ...] = ()
    heads: tuple[Head, ...] = ()

    def __post_init__(self) -> None:
        seen = self.senses or [Sense(layer.name) for layer in self.layers if layer.holds != "cells"]
        # Tuples keep a machine hashable, so that it can be a static argument of compiled code.
        for field, values in vars(self).copy().items():
            object.__setattr__(self, field, tuple(seen if field == "senses" else values))
        self._check_names()
        self._check_kinds()

    def _check_names(self) -> None:
        names = [layer.name for layer in self.layers]
        for kind, listed in (("layer", names), ("pathway", [p.name for p in self.pathways])):
            for name in listed:
                if listed.count(name) > 1:
                    raise UserError(f"the machine has the {kind} {name!r} twice; remove one")
        for name in [OUTPUT] if self.heads else [INPUT, OUTPUT]:
            if name not in names:
                raise UserError(f"a machine needs a layer named {name!r}")
        used = [name for p in self.pathways for name in (p.target, p.source)]
        used += [name for head in self.heads for name in (head.register, head.address)]
        used += [sense.layer for sense in self.senses]
        used += [sense.other or "" for sense in self.senses if sense.kind == "order"]
        for name in used:
            if name not in names:
                raise unknown("layer", name, names)

    def _check_kinds(self) -> None:
        holds = {layer.name: layer.holds for layer in self.layers}
        for name, held in holds.items():
            if not (
                held > 0 if isinstance(held, int) else held in ("symbols", "addresses", "cells")
            ):
                raise UserError(f"the layer {name!r} holds symbols, addresses, cells or a count")
        for sense in self.senses:
            if sense.kind not in ("pattern", "blank", "order"):
                raise unknown("kind of sense", sense.kind, ("pattern", "blank", "order"))
        for name in [OUTPUT, *([head.register for head in self.heads] or [INPUT])]:
            if holds[name] != "symbols":
                raise UserError(f"the layer {name!r} must hold symbols")
        for head in self.heads:
            if holds[head.address] != "cells":
                raise UserError(f"the head's address {head.address!r} must hold cells")
        for sense in self.senses:
            sized = [holds[name] == "cells" for name in (sense.layer, sense.other or sense.layer)]
            if any(sized) and not (all(sized) and sense.kind == "order"):
                raise UserError(
                    "the controller cannot see a layer that is sized to the input, "
                    "only its order against another such layer"
                )
        if not self.gates:
            raise UserError("the machine has no gates: give some layer two incoming pathways")

    def incoming(self, layer: str) -> tuple[Pathway, ...]:
        return tuple(pathway for pathway in self.pathways if pathway.target == layer)

    @cached_property
    def gates(self) -> tuple[Gate, ...]:
        recall = [Gate(self.incoming(layer.name)) for layer in self.layers]
        learn = [Gate((pathway,), learns=True) for pathway in self.pathways if pathway.plastic]
        return tuple(gate for gate in recall + learn if gate.choices > 1)

    @property
    def actions(self) -> int:
        """The number of ways to set all the gates at one tick."""
        return math.prod(gate.choices for gate in self.gates)

    @property
    def halts(self) -> bool:
        return any(pathway.halts for pathway in self.pathways)

    def without(self, *names: str) -> "Machine":
        """The machine with the named pathways pruned, such as "rinp=rout" or "m=m-1"."""
        known = [pathway.name for pathway in self.pathways]
        for name in names:
            if name not in known:
                raise unknown("pathway", name, known)
        return replace(self, pathways=tuple(p for p in self.pathways if p.name not in names))


@dataclass(frozen=True)
class Layout:
    """A machine with its sizes: `symbols` counts the padding, `addresses` is the tape's length."""

    machine: Machine
    symbols: int
    addresses: int

    def __post_init__(self) -> None:
        for pathway in self.machine.pathways:
            size = self.size(pathway.target, cells=1)
            if not 0 <= (pathway.load or 0) < size:
                raise UserError(f"{pathway.name} must load a value from 0 to {size - 1}")
            if pathway.lookup:
                values, count = pathway.lookup.values, self.size(pathway.source)
                if not (0 < len(values) == count and all(0 <= value < size for value in values)):
                    raise UserError(f"{pathway.name} must list {count} values from 0 to {size - 1}")

    def holds(self, layer: str) -> str | int:
        return next(found.holds for found in self.machine.layers if found.name == layer)

    def size(self, layer: str, cells: int = 0) -> int:
        """How many values a layer can hold, when the longest input takes `cells` cells."""
        holds = self.holds(layer)
        sizes = {"symbols": self.symbols, "addresses": self.addresses, "cells": cells}
        return sizes[holds] if isinstance(holds, str) else holds

    def readings(self, sense: Sense) -> int:
        """How many different things a sense can report."""
        return {"pattern": self.size(sense.layer), "blank": 2, "order": 3}[sense.kind]
