"""Instructions a second on the programmable machine, beside a plain NumPy tick loop.

    python benchmarks/assembly.py

Run it on a quiet machine. Both have the same weights and one thread, and skip closed pathways.
"""

import statistics
import time

import numpy as np
from threadpoolctl import threadpool_limits

from neurotape.nvm.assembly.machine import NeuralMachine
from neurotape.nvm.assembly.outcome import Limits
from neurotape.nvm.assembly.sequencer import fixed_codes
from neurotape.nvm.assembly.wiring import GATES, LEARNS, PER_REGISTER, RECALLS, SEQUENCING
from neurotape.nvm.codec import RHO
from neurotape.runs.workers import open_workers

ROUNDS, INSTRUCTIONS = 7, 2000
REGISTERS = ["r0", "r1"]
HOLD = np.float32(np.arctanh(RHO) / RHO)


def program(blocks: int) -> str:
    """Twelve lines a block, in an endless loop."""
    block = (
        "mov r0 a\nmem r0\nnxt\nsub f\nprv\nrem r0\nref r0\ndrf r0\ncmp r0 r1\njie top\nnop\nnop\n"
    )
    return f"top: {block * blocks}jmp top\nf: mov r1 b\nret"


def numpy_run(machine: NeuralMachine, instructions: int) -> np.ndarray:
    """The same dynamics, layer by layer. Returns the last activity of ip."""
    weights = {name: np.array(own) for name, own in machine.network.weights.items()}
    places, start = machine.network.sizes.layers(), machine.initial_state(0, {}).activity
    layers = {name: start[own] for name, own in places.items() if name != "instruction"}
    layers |= zip(REGISTERS, np.split(layers.pop("registers"), len(REGISTERS)), strict=True)
    sequence = np.split(weights["sequence"], np.cumsum([len(layers["sequencer"]), 16]), axis=1)
    false, true = np.arctanh(fixed_codes("flag").T)
    operands = {"first": "operand 1", "second": "operand 2"}

    def named(layer: str) -> str:
        chosen = operands.get(layer)
        return ["literal", *REGISTERS][layers[chosen].argmax()] if chosen else layer

    def matrix(name: str) -> np.ndarray:
        own = weights[name]
        return own[layers["operand 1"].argmax() - 1] if name in PER_REGISTER else own

    while True:
        gates = (weights["gates"] @ layers["sequencer"]).reshape(len(GATES), -1).argmax(axis=1)
        recall, learn, then = (group[n] for group, n in zip(GATES, gates, strict=True))
        if recall == "fetch" and (instructions := instructions - 1) < 0:
            return layers["ip"]
        net = {name: HOLD * activity for name, activity in layers.items()}
        if learn:
            target, source, name, _ = LEARNS[learn]
            own, x = matrix(name), layers[source]
            if name == "detector":
                own[:] = np.outer(true - false, x) / (len(x) * RHO**2)
            else:
                own += np.outer(np.arctanh(layers[target]) - own @ x, x) / (len(x) * RHO**2)
        if recall:
            target, source, name, _ = RECALLS[recall]
            x = layers[named(source)]
            drive = matrix(name) @ x if name else HOLD * x
            if recall == "fetch":
                net |= {
                    own: drive[places[own]] for own in ("opcode", *operands.values(), "literal")
                }
            else:
                net[named(target)] = drive + false if name == "detector" else drive
        net["sequencer"] = sequence[gates[2]] @ layers[SEQUENCING[then]]
        layers = {name: np.tanh(own) for name, own in net.items()}


def compare(blocks: int) -> str:
    """Runs in a worker, which has one thread."""
    machine = NeuralMachine(REGISTERS, Limits())
    machine.assemble({"loop": program(blocks)})
    last = machine.execute(0, {}, INSTRUCTIONS + 1).outcome.last
    ours, theirs = [], []
    with threadpool_limits(1):
        for _ in range(ROUNDS):
            started = time.perf_counter()
            machine.execute(0, {}, 10 * INSTRUCTIONS)
            middle = time.perf_counter()
            ip = numpy_run(machine, INSTRUCTIONS)
            ours.append(10 * INSTRUCTIONS / (middle - started))
            theirs.append(INSTRUCTIONS / (time.perf_counter() - middle))
    assert machine.network.decode("lines", ip) - 1 == last.address
    own, other = statistics.median(ours), statistics.median(theirs)
    lines = len(machine.library.lines)
    return f"{lines} lines: {own:,.0f} a second; NumPy {other:,.0f}; ratio {own / other:.1f}"


if __name__ == "__main__":
    with open_workers(jobs=1) as workers:
        for blocks in (2, 22):
            print(workers.executor.submit(compare, blocks).result())
