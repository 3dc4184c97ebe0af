"""Build a machine from layers and pathways, and train its controller on a function."""

import neurotape
from neurotape import Layer, Machine, Pathway

machine = Machine(
    layers=(Layer("rinp"), Layer("rout"), Layer("kept")),
    pathways=(
        Pathway("kept", "kept"),
        Pathway("kept", "rinp"),
        Pathway("rout", "rout", load=0),  # emit nothing
        Pathway("rout", "rinp"),
        Pathway("rout", "kept"),
    ),
)


def last_then_first(items: list[int]) -> list[int]:
    return [items[-1], items[0]]


run = neurotape.train("nvm", last_then_first, machine=machine, length=3, symbols=5)
print(run.score, run([2, 5, 3]), run([2, 5, 3], engine="neural"))
assert run([2, 5, 3]) == [3, 2]
