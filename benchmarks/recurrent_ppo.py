"""Times RL-LSTM beside sb3-contrib's RecurrentPPO, on a POPGym task at equal settings.

    pip install ".[gym]" torch sb3-contrib
    python benchmarks/recurrent_ppo.py

Run it on a quiet machine. The contenders take turns, so that they meet the same noise. Both have an
encoder, one LSTM shared by actor and critic, a hidden layer for each, and Adam.
"""

import os
import statistics
import time
from collections.abc import Callable
from functools import cache

import jax

from neurotape.agents import family
from neurotape.runs.workers import open_workers

TASK, ROUNDS, UNITS = "popgym-RepeatPreviousMedium-v0", 3, 64
# Environments, window, passes and minibatches.
SETTINGS = {
    "large batches": (64, 32, 2, 2),
    "the peer's defaults, on 16 environments": (16, 128, 10, 16),
}

Shape = tuple[int, int, int, int]


@cache
def our_windows(shape: Shape) -> Callable[[], int]:
    chosen = dict(zip(["environments", "window", "passes", "minibatches"], shape, strict=True))
    chosen |= dict.fromkeys(["units", "embedding", "head_units"], UNITS) | {"optimizer": "adam"}
    chosen["gated"] = False  # the peer's architecture
    learner = family.build(family.plan("rl-lstm", f"gym:{TASK}", "default", [0], chosen)[0])
    states = [learner.init(jax.random.key(0))]

    def train() -> int:
        before = int(states[0].training.windows)
        states[0] = learner.advance(states[0])[0]
        return (int(states[0].training.windows) - before) * shape[0] * shape[1]

    return train


def rate(train: Callable[[], int]) -> float:
    started = time.perf_counter()
    return train() / (time.perf_counter() - started)


def our_rate(shape: Shape) -> float:
    """Runs in a worker, as a trial does."""
    return rate(our_windows(shape))


def peer_windows(shape: Shape) -> Callable[[], int]:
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

    environments, window, passes, minibatches = shape
    policy = {"lstm_hidden_size": UNITS, "net_arch": [UNITS], "features_extractor_class": Encoder}
    model = RecurrentPPO(
        "MlpLstmPolicy",
        make_vec_env(lambda: gymnasium.make(TASK), environments),
        n_steps=window,
        batch_size=environments * window // minibatches,
        n_epochs=passes,
        policy_kwargs=policy | {"shared_lstm": True, "enable_critic_lstm": False},
        device="cpu",
    )

    def train() -> int:
        before = model.num_timesteps
        return model.learn(environments * window, reset_num_timesteps=False).num_timesteps - before

    return train


def beside_peer(shape: Shape) -> str:
    """The peer is given whichever number of threads suits it best."""
    import torch

    peer, ours = peer_windows(shape), []
    theirs: dict[int, list[float]] = {1: [], os.cpu_count() or 1: []}
    with open_workers(jobs=1) as workers:
        for _ in range(ROUNDS + 1):
            ours.append(workers.executor.submit(our_rate, shape).result())
            for threads, rates in theirs.items():
                torch.set_num_threads(threads)
                rates.append(rate(peer))
            time.sleep(0.2)  # until the peer's threads stop spinning
    own = statistics.median(ours[1:])
    other = max(statistics.median(rates[1:]) for rates in theirs.values())
    return f"{own:,.0f} steps a second; the peer {other:,.0f}; ratio {own / other:.1f}"


def main() -> None:
    for name, shape in SETTINGS.items():
        print(f"{name} {shape}: {beside_peer(shape)}", flush=True)


if __name__ == "__main__":
    # Imported by name, so that the worker keeps this module's compiled learners between calls.
    import recurrent_ppo

    recurrent_ppo.main()
