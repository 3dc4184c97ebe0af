"""Times a body's batched steps beside a plain loop over MuJoCo.

    python benchmarks/physics.py

Run it on a quiet machine. The contenders take turns, from standing, with the same random actions.
Ours uses every core, and also computes the discriminator's features; the loop only steps.
"""

import os
import statistics
import time

import mujoco
import numpy as np

from neurotape.runs.workers import open_workers
from neurotape.worlds.bodies.anatomy import BODIES, read_anatomy
from neurotape.worlds.bodies.body import Body
from neurotape.worlds.bodies.physics import BatchedPhysics, Starts

COUNT, STEPS, ROUNDS = 128, 15, 15  # few enough steps that most bodies are still standing


def compare(name: str) -> str:
    """Runs in a worker, as a lone trial does."""
    body, rng, ours, theirs = Body(read_anatomy(name)), np.random.default_rng(0), [], []
    physics, each = BatchedPhysics(body, COUNT), [mujoco.MjData(body.model) for _ in range(COUNT)]
    for _ in range(ROUNDS):
        actions = rng.normal(0, 0.1, (STEPS, COUNT, body.model.nu))
        physics.start(np.arange(COUNT), Starts.standing(body), rng)
        for data, positions in zip(each, physics.positions, strict=True):
            data.qpos[:], data.qvel[:] = positions, 0
        started = time.perf_counter()
        for step in actions:
            physics.step(step)
        middle = time.perf_counter()
        for step in actions:
            for data, controls in zip(each, body.controls(step), strict=True):
                data.ctrl[:] = controls
                mujoco.mj_step(body.model, data, body.substeps)
        ours.append(COUNT * STEPS / (middle - started))
        theirs.append(COUNT * STEPS / (time.perf_counter() - middle))
    own, other = statistics.median(ours), statistics.median(theirs)
    return f"{name}: {own:,.0f} steps a second; the loop {other:,.0f}; ratio {own / other:.1f}"


if __name__ == "__main__":
    print(f"{os.cpu_count()} cores, MuJoCo {mujoco.__version__}")
    with open_workers(jobs=1) as workers:
        for body_name in BODIES:
            print(workers.executor.submit(compare, body_name).result())
