"""Times the ray-caster beside MiniWorld, on one core, at equal sizes of image.

    pip install . miniworld    # and OpenGL: on Debian, libegl1 and libglu1-mesa
    taskset -c 0 python benchmarks/raycaster.py

Run it on a quiet machine. The contenders take turns, with random actions. Ours steps 64 worlds at
once, as training does, and stores every frame; the peer has no batches.
"""

import statistics
import time
from collections.abc import Callable

import jax
import jax.numpy as jnp

from neurotape import blocks
from neurotape.rl import noise
from neurotape.worlds.first_person.catalogue import TASKS

PAIRS = {"goal-maze": "MiniWorld-MazeS3-v0", "reward-valuation": "MiniWorld-PickupObjects-v0"}
WORLDS, STEPS, ROUNDS = 64, 20, 5


def ours(task: str, view: int) -> Callable[[], int]:
    world = TASKS[task](view=view)

    def window(state: object, seed: noise.Seed) -> tuple[object, object]:
        def step(state: object, time: jax.Array) -> tuple[object, object]:
            own = noise.derive(seed, time)
            return world.step(state, (own[:1] % 5).astype(int), jax.random.wrap_key_data(own))

        return jax.lax.scan(step, state, jnp.arange(STEPS))

    keys, windows = jax.random.split(jax.random.key(0), WORLDS), blocks.jit(jax.vmap(window))
    reset, seeds = jax.jit(jax.vmap(world.reset)), jax.random.key_data(keys)

    def run() -> int:
        for _ in range(5):
            states = reset(keys)[0]
            for _ in range(world.longest // STEPS):
                states, _ = jax.block_until_ready(windows(states, seeds))
        return 5 * WORLDS * world.longest

    return run


def peer(name: str, view: int) -> Callable[[], int]:
    import gymnasium
    import pyglet

    pyglet.options["headless"] = True
    import miniworld  # noqa: F401

    environment = gymnasium.make(name, obs_width=view, obs_height=view)
    environment.reset(seed=0)

    def run() -> int:
        for _ in range(1000):
            if any(environment.step(environment.np_random.integers(3))[2:4]):
                environment.reset()
        return 1000

    return run


def rate(run: Callable[[], int]) -> float:
    started = time.perf_counter()
    return run() / (time.perf_counter() - started)


def main() -> None:
    for task, name in PAIRS.items():
        for view in (32, 64):
            both = ours(task, view), peer(name, view)
            rates = [[rate(run) for run in both] for _ in range(ROUNDS + 1)]
            own, other = map(statistics.median, zip(*rates[1:], strict=True))
            print(f"{task}, {view}×{view}: {own:,.0f} frames a second", end="; ")
            print(f"{name} {other:,.0f}; ratio {own / other:.0f}")


if __name__ == "__main__":
    main()
