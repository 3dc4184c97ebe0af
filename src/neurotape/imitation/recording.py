"""Recording trained runs' episodes as demonstrations."""

from collections.abc import Sequence
from copy import copy
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from neurotape import options
from neurotape.agents.family import TaskRecord
from neurotape.agents.learner import LONGEST_EPISODE
from neurotape.agents.run import TrainedAgent
from neurotape.data import demonstration_files
from neurotape.data.demonstration_files import Episode
from neurotape.errors import TrainingError, UserError
from neurotape.imitation.demonstrations import arrays_of
from neurotape.imitation.gymnasium import GymRecord
from neurotape.imitation.run import TrainedImitation
from neurotape.options import Count
from neurotape.runs.folder import Row, refuse_code_in, write_atomically
from neurotape.runs.run import Run
from neurotape.runs.seeds import trial_seeds
from neurotape.worlds import gym
from neurotape.worlds.layout import Layout


def _players(run: Run, name: str, greedy: bool, seed: int) -> tuple[Layout, dict[str, Any]]:
    """By context: a conditional run plays each of its own."""
    refuse_code_in(run.path, run.spec)
    if run.spec.task.startswith(gym.PREFIX) and isinstance(run, TrainedAgent):
        return TaskRecord.of(run.spec).layout, {name: run.player(greedy=greedy, seed=seed)}
    if not (isinstance(run, TrainedImitation) and isinstance(kept := run.kept, GymRecord)):
        raise UserError(f"{run.path} does not act in a Gymnasium environment; give a run that does")
    if name and len(kept.contexts) > 1:
        raise UserError(f"{run.path} has contexts of its own; record it alone, without --contexts")
    players = {own: run.player(context=own, greedy=greedy, seed=seed) for own in kept.contexts}
    return kept.layout, {name or own: player for own, player in players.items()}


def _episode(
    environment: gym.Environment, layout: Layout, player: Any, seed: int, context: str
) -> Episode:
    player.reset()
    observation, reward, total = environment.reset(seed=seed)[0], 0.0, 0.0
    seen, actions = [arrays_of([observation], layout)], []  # copied: some reuse their arrays
    masks, apart = [], layout.mask in ("info", "method")  # from the observations
    for _ in range(LONGEST_EPISODE):
        masks.append(layout.allowed(environment.mask(layout.mask)) if apart else None)
        actions.append(player.act(observation, reward, masks[-1]))
        observation, reward, terminated, truncated, _ = environment.step(copy(actions[-1]))
        seen.append(arrays_of([observation], layout))
        total += reward
        if terminated or truncated:
            break
    if not np.isfinite(total):
        raise ValueError("a reward is not finite")
    observations = {name: np.concatenate([own[name] for own in seen]) for name in seen[0]}
    allowed = np.array(masks) if apart else None
    return Episode(observations, np.array(actions), total, terminated, context, allowed)


def record(
    loaded: Sequence[Run],
    out: Path,
    episodes: int,
    contexts: Sequence[str],
    sample: bool,
    seed: int,
) -> Row:
    episodes = options.checked("episodes", episodes, Count)
    if out.exists():
        raise UserError(f"{out} already exists; choose another --out")
    if len({run.spec.task for run in loaded}) != 1:
        raise UserError("give one run, or several of the same environment")
    if contexts and (len(contexts) != len(loaded) or not all(map(str.strip, contexts))):
        raise UserError(f"give a name for each of the {len(loaded)} runs, or no --contexts")
    task, recorded, size = loaded[0].spec.task, list[Episode](), 0
    rng = np.random.default_rng(trial_seeds(seed, 1)[0])
    for run, name in zip(loaded, contexts or [""] * len(loaded), strict=True):
        layout, players = _players(run, name, not sample, seed)
        with gym.make(task) as environment:
            gym.check_spaces(task, environment, layout)
            for (context, player), _ in product(players.items(), range(episodes)):
                start = int(rng.integers(2**31))
                try:
                    recorded.append(_episode(environment, layout, player, start, context))
                except Exception as error:
                    raise TrainingError(f"{task} failed with {error!r}") from error
                size += sum(own.nbytes for own in recorded[-1].observations.values())
                if size > demonstration_files.MAX_BYTES:
                    raise UserError(f"only {len(recorded) - 1} episodes fit a file; record fewer")
    write_atomically(out, demonstration_files.dump(recorded))
    return {
        "demonstrations": str(out),
        "episodes": len(recorded),
        "steps": sum(len(np.asarray(own.actions)) for own in recorded),
        "mean_return": float(np.mean([own.total or 0.0 for own in recorded])),
    }
