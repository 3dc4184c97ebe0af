"""Ready-made machines."""

from collections.abc import Iterable

from neurotape.nvm.machine import INPUT, OUTPUT, PADDING, Head, Layer, Machine, Pathway, Sense


def moves(address: str) -> tuple[Pathway, ...]:
    """Stay, step forward and step back (the thesis's hold, inc and dec)."""
    return tuple(Pathway(address, address, shift) for shift in (0, 1, -1))


def register_machine(*, plastic: bool = False) -> Machine:
    """Three fully connected registers. With `plastic`, rout can learn to recall from rtmp."""
    names = (INPUT, OUTPUT, "rtmp")
    return Machine(
        layers=tuple(Layer(name) for name in names),
        pathways=tuple(
            Pathway(target, source, plastic=plastic and (target, source) == (OUTPUT, "rtmp"))
            for target in names
            for source in names
        ),
    )


def tape_machine(*, register: bool = False) -> Machine:
    """The thesis's Reverse machine: rout is stored at, and recalled from, the tape address m."""
    layers = [Layer(INPUT), Layer(OUTPUT), Layer("m", "addresses")]
    pathways = [
        Pathway(INPUT, INPUT),
        Pathway(OUTPUT, INPUT),
        Pathway(OUTPUT, OUTPUT),
        Pathway(OUTPUT, "m", plastic=True),
        *moves("m"),
    ]
    if register:
        layers.append(Layer("rtmp"))
        pathways += [Pathway("rtmp", "rtmp"), Pathway("rtmp", INPUT), Pathway(OUTPUT, "rtmp")]
    return Machine(tuple(layers), tuple(pathways))


def emitting(registers: Iterable[str], constants: Iterable[int]) -> tuple[Pathway, ...]:
    """Pathways into rout: emit nothing, halt, emit a register, or emit a constant symbol."""
    return (
        Pathway(OUTPUT, OUTPUT, load=PADDING),
        Pathway(OUTPUT, OUTPUT, load=PADDING, halts=True),
        *(Pathway(OUTPUT, register) for register in registers),
        *(Pathway(OUTPUT, OUTPUT, load=symbol) for symbol in constants),
    )


def reader_machine(constants: Iterable[int] = ()) -> Machine:
    """The input on a tape under a moving head, one spare register, and a gate that halts."""
    return Machine(
        layers=(Layer(INPUT), Layer(OUTPUT), Layer("rtmp"), Layer("head", "cells")),
        pathways=(
            *emitting((INPUT, "rtmp"), constants),
            Pathway("rtmp", "rtmp"),
            Pathway("rtmp", INPUT),
            *moves("head"),
        ),
        senses=(Sense(INPUT), Sense("rtmp"), Sense(INPUT, "order", "rtmp")),
        heads=(Head(INPUT, "head"),),
    )
