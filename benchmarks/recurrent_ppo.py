"""Times RL-MEM's defaults beside sb3-contrib's RecurrentPPO, and at ten times the episode length.

    pip install ".[gym]" torch sb3-contrib
    python benchmarks/recurrent_ppo.py

Run it on a quiet machine. The contenders take turns, so that they meet the same noise. The peer has
an encoder, one LSTM shared by actor and critic and a hidden layer for each, all of our 64 units.
"""

import os
import resource
import statistics
import tempfile
import time
from collections.abc import Callable
from functools import cache
from typing import Any

import jax

import neurotape
from neurotape.agents import family
from neurotape.runs.workers import open_workers

TASK, ROUNDS, UNITS, GOAL = "popgym-RepeatPreviousMedium-v0", 3, 64, 0.9
PATIENCE = 10  # times our time to the goal, that the peer gets


@cache
def our_learner(task: str, length: int | None = None) -> tuple[Any, list[Any]]:
    chosen = {"env_kwargs": {"length": length}} if length else {}
    learner = family.build(family.plan("rl-mem", task, "default", [0], chosen)[0])
    return learner, [learner.init(jax.random.key(0))]


def rate(train: Callable[[], int]) -> float:
    started = time.perf_counter()
    return train() / (time.perf_counter() - started)


def our_rate(*task: Any) -> float:
    """Runs in a worker, as a trial does."""
    learner, states = our_learner(*task)

    def train() -> int:
        before = int(states[0].training.windows)
        states[0] = jax.device_get(learner.advance(states[0])[0])
        return (int(states[0].training.windows) - before) * learner.trainer.window_steps

    return rate(train)


def peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def make_peer(ours: Any, own_defaults: bool) -> Any:
    """With our environments, and our window, passes and minibatches or else its own."""
    import gymnasium
    import popgym  # noqa: F401
    import torch
    from sb3_contrib import RecurrentPPO
    from stable_baselines3.common.env_util import make_vec_env
    from stable_baselines3.common.torch_layers import BaseFeaturesExtractor

    class Encoder(BaseFeaturesExtractor):
        def __init__(self, space: object) -> None:
            super().__init__(space, UNITS)
            self.layer = torch.nn.Linear(space.n, UNITS)

        def forward(self, one_hot: torch.Tensor) -> torch.Tensor:
            return self.layer(one_hot.flatten(1)).tanh()

    policy = {"lstm_hidden_size": UNITS, "net_arch": [UNITS], "features_extractor_class": Encoder}
    batch = ours.environments * ours.window // ours.minibatches
    like_ours = {"n_steps": ours.window, "batch_size": batch, "n_epochs": ours.passes}
    return RecurrentPPO(
        "MlpLstmPolicy",
        make_vec_env(lambda: gymnasium.make(TASK), ours.environments),
        policy_kwargs=policy | {"shared_lstm": True, "enable_critic_lstm": False},
        device="cpu",
        seed=0,
        **({} if own_defaults else like_ours),
    )


def one_window(peer: Any) -> int:
    before = peer.num_timesteps
    return peer.learn(1, reset_num_timesteps=False).num_timesteps - before


def steps_a_second(peer: Any) -> str:
    """The peer is left with whichever number of threads suits it best."""
    import torch

    ours, theirs = [], {1: list[float](), os.cpu_count() or 1: list[float]()}
    with open_workers(jobs=1, devices=False) as workers:
        for _ in range(ROUNDS + 1):
            ours.append(workers.executor.submit(our_rate, f"gym:{TASK}").result())
            for threads, rates in theirs.items():
                torch.set_num_threads(threads)
                rates.append(rate(lambda: one_window(peer)))
            time.sleep(0.2)  # until the peer's threads stop spinning
    other, threads = max((statistics.median(rates[1:]), n) for n, rates in theirs.items())
    torch.set_num_threads(threads)
    own = statistics.median(ours[1:])
    return f"{own:,.0f} steps a second; the peer {other:,.0f}; ratio {own / other:.1f}"


def our_seconds_to_the_goal() -> float:
    """All of a call to `train`: planning, compiling and scoring too."""
    started = time.perf_counter()
    with tempfile.TemporaryDirectory() as folder:
        run = neurotape.train(
            "rl-mem", f"gym:{TASK}", stop_at=GOAL, quiet=True, out=f"{folder}/run"
        )
        print("ours scores {score:.2f} after {steps:,} steps".format(**run.summary()["trials"][0]))
    return time.perf_counter() - started


def best_return(peer: Any, seconds: float) -> str:
    started, best = time.perf_counter(), -1.0
    while time.perf_counter() - started < seconds and best < GOAL:
        one_window(peer)
        best = max(best, statistics.mean(episode["r"] for episode in peer.ep_info_buffer))
    return f"{best:.2f} in {time.perf_counter() - started:.0f} s, {peer.num_timesteps:,} steps"


def at_length(length: int, cores: int | None = None) -> str:
    with open_workers(jobs=1, workers=cores, devices=False) as workers:
        jobs = [(our_rate, "memory_tasks:Cue", length)] * (ROUNDS + 1) + [(peak_megabytes,)]
        _, *rates, peak = [workers.executor.submit(*job).result() for job in jobs]
    return f"{statistics.median(rates):,.0f} steps a second, in {peak:,.0f} MB"


def main() -> None:
    for length, cores in (100, 1), (100, None), (1000, None):
        print(f"episodes of {length}, cores {cores or 'all'}: {at_length(length, cores)}")
    settings, seconds = our_learner(f"gym:{TASK}")[0].settings, our_seconds_to_the_goal()
    print(f"ours reaches {GOAL} in {seconds:.0f} s")
    for name, own_defaults in ("our defaults", False), ("the peer's defaults", True):
        print(f"{name}: {steps_a_second(make_peer(settings, own_defaults))}", flush=True)
    best = best_return(make_peer(settings, own_defaults=False), PATIENCE * seconds)
    print(f"with our batches, the peer's best return is {best}")


if __name__ == "__main__":
    # Imported by name, so that the worker keeps this module's compiled learners between calls.
    import recurrent_ppo

    recurrent_ppo.main()
