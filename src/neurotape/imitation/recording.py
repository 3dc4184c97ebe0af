"""Recording trained runs' episodes as demonstrations."""

from collections.abc import Sequence
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from neurotape import options
from neurotape.data import demonstration_files
from neurotape.data.demonstration_files import Episode
from neurotape.errors import TrainingError, UserError
from neurotape.imitation.demonstrations import arrays_of
from neurotape.jax_settings import with_jax_settings
from neurotape.options import Count
from neurotape.rl.rollout import LONGEST_EPISODE
from neurotape.runs.files import write_atomically
from neurotape.runs.folder import Row
from neurotape.runs.run import Run
from neurotape.runs.seeds import trial_seeds
from neurotape.runs.trained_run import ModelRun
from neurotape.worlds import gym
from neurotape.worlds.layout import Layout
from neurotape.worlds.source import Source


def _players(run: Run, name: str, greedy: bool, seed: int) -> tuple[Source, Layout, dict[str, Any]]:
    """By context: a conditional run plays each of its own."""
    if not (acting := isinstance(run, ModelRun) and run.players(greedy, seed)):
        raise UserError(f"{run.path} does not act in an environment of yours; give a run that does")
    source, layout, players = acting
    if name and len(players) > 1:
        raise UserError(f"{run.path} has contexts of its own; record it alone, without --contexts")
    return source, layout, {name or context: player for context, player in players.items()}


def _episode(
    environment: gym.Environment, layout: Layout, player: Any, seed: int, context: str
) -> Episode:
    seen, masks, actions, total = [], [], [], 0.0
    for transition in gym.play(environment, layout, player, seed, LONGEST_EPISODE):
        seen.append(arrays_of([transition.observation], layout))  # copied: some reuse their arrays
        masks.append(transition.mask)
        actions.append(transition.action)
        total += transition.reward
    if not np.isfinite(total):
        raise ValueError("a reward is not finite")
    observations = {name: np.concatenate([arrays[name] for arrays in seen]) for name in seen[0]}
    allowed = None if masks[0] is None else np.array(masks[:-1])
    return Episode(
        observations, np.array(actions[1:]), total, transition.terminated, context, allowed
    )


@with_jax_settings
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
        source, layout, players = _players(run, name, not sample, seed)
        gym.check_source(source, layout)
        with gym.make(source) as environment:
            gym.check_spaces(source, environment, layout)
            for (context, player), _ in product(players.items(), range(episodes)):
                start = int(rng.integers(2**31))
                try:
                    recorded.append(_episode(environment, layout, player, start, context))
                except Exception as error:
                    raise TrainingError(f"{task} failed with {error!r}") from error
                size += sum(array.nbytes for array in recorded[-1].observations.values())
                if size > demonstration_files.MAX_BYTES:
                    raise UserError(f"only {len(recorded) - 1} episodes fit a file; record fewer")
    write_atomically(out, demonstration_files.dump(recorded))
    return {
        "demonstrations": str(out),
        "episodes": len(recorded),
        "steps": sum(len(np.asarray(episode.actions)) for episode in recorded),
        "mean_return": float(np.mean([episode.total or 0.0 for episode in recorded])),
    }
