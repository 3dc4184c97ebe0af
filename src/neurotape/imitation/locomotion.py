"""A body that is told which clips to move like: episodes for training, and trials for a score."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import Bool, Float, Int, PRNGKeyArray

from neurotape.data.clip_files import RATE
from neurotape.imitation.gait import Gait, gait_error, gait_of
from neurotape.imitation.learner import generator
from neurotape.imitation.policy import Policy, likeliest_in, with_context
from neurotape.imitation.settings import Settings
from neurotape.imitation.simulation import Actions, Move, Seen, Simulation
from neurotape.worlds.bodies.anatomy import Anatomy
from neurotape.worlds.bodies.body import Body
from neurotape.worlds.bodies.features import feature_count, published_columns
from neurotape.worlds.bodies.physics import BatchedPhysics, Snapshot, Starts

METRIC = "share of episodes upright for 20 s"
EPISODES = 128
TRIAL = 20 * RATE  # steps
SWITCH = 5 * RATE  # steps between changes of context, in the trials that have them
_EPISODE = 10 * RATE  # in training
_SETTLING = 2 * RATE  # steps after a start or a switch that no gait is measured in
_MOST_AT_ONCE = 256


@dataclass(frozen=True)
class MocapRecord:
    """What a run keeps of its body and clips. It holds a few means of each label, and no motion."""

    anatomy: Anatomy
    contexts: tuple[str, ...]
    clips_name: str
    clips_sha256: str
    files: list[tuple[str, str]]  # each one's name in the clips' folder, and its label
    joints: dict[str, str]
    gaits: dict[str, Gait]
    held_out_gaits: dict[str, Gait]


def judged_columns(landmarks: Sequence[str], settings: Settings) -> list[int]:
    every = list(range(feature_count(landmarks)))
    return published_columns(landmarks) if settings.features == "paper" else every


class Locomotion(Simulation):
    def __init__(
        self,
        body: Body,
        record: MocapRecord,
        starts: Callable[[], Sequence[Starts]],
        settings: Settings,
    ) -> None:
        """`starts` gives the clips' poses, by context."""
        self._physics, self._settings = BatchedPhysics(body, settings.environments), settings
        self._starts, self._count = starts, len(record.contexts)
        self._judged = judged_columns(body.landmarks, settings)
        # A push at a standing start eases the way from standing to the clips' speed.
        fastest = max(gait["speed"] for gait in record.gaits.values())
        speeds = [0.0, *np.linspace(0, fastest, 5)[:-1]]
        self._standing = Starts.joined([Starts.standing(body, speed) for speed in speeds])
        self._contexts, self._ages = np.zeros((2, settings.environments), int)

    def unstarted(self, key: PRNGKeyArray) -> Snapshot:
        return self.snapshot() | {"ages": np.full_like(self._ages, -1)}

    def snapshot(self) -> Snapshot:
        episodes = {"contexts": self._contexts.copy(), "ages": self._ages.copy()}
        return self._physics.snapshot() | episodes

    def restore(self, snapshot: Snapshot, rng: np.random.Generator) -> Seen:
        self._physics.restore(snapshot)
        self._contexts, self._ages = snapshot["contexts"].copy(), snapshot["ages"].copy()
        self._restart(self._ages < 0, rng)
        return self._seen()

    def _seen(self) -> Seen:
        return with_context(self._physics.senses(), self._contexts, self._count)

    def _restart(self, ended: Bool[np.ndarray, " environments"], rng: np.random.Generator) -> None:
        if not len(which := np.flatnonzero(ended)):
            return
        self._ages[which], self._contexts[which] = 0, rng.integers(self._count, size=len(which))
        pools = [
            self._starts()[context] if rng.random() < self._settings.clip_starts else self._standing
            for context in self._contexts[which]
        ]
        chosen = [pool.at(rng.integers(len(pool.features), size=1)) for pool in pools]
        self._physics.start(which, Starts.joined(chosen), rng)

    def step(self, actions: Actions, rng: np.random.Generator) -> tuple[Move, Seen]:
        physics, contexts = self._physics, self._contexts
        fallen, self._ages = physics.step(actions), self._ages + 1
        switched = rng.random(physics.count) * self._settings.switch_seconds * RATE < 1
        self._contexts = np.where(switched, rng.integers(self._count, size=physics.count), contexts)
        over = self._ages >= _EPISODE
        features = physics.features[:, self._judged].astype(np.float32)
        move = Move(self._seen(), np.zeros(physics.count), fallen, over, features, contexts)
        self._restart(fallen | over, rng)
        return move, self._seen() if (fallen | over).any() else move.seen


class Trials(NamedTuple):
    contexts: Int[np.ndarray, "time episodes"]
    upright: Bool[np.ndarray, "time episodes"]  # so far
    features: Float[np.ndarray, "time episodes features"]
    pelvis: Float[np.ndarray, "time episodes 3"]
    positions: Float[np.ndarray, "time episodes positions"]


def orders(episodes: range, contexts: int, rng: np.random.Generator) -> Int[np.ndarray, "time n"]:
    """Episodes take turns: each context held throughout, then one that is switched every 5 s."""
    kinds = np.array(episodes) % (contexts + 1)
    changes = rng.integers(1, max(contexts, 2), size=(TRIAL // SWITCH, len(kinds)))
    switched = (rng.integers(contexts, size=len(kinds)) + changes.cumsum(axis=0)) % contexts
    return np.where(kinds < contexts, kinds, switched).repeat(SWITCH, axis=0)


def try_out(
    policy: Policy, body: Body, told: Int[np.ndarray, "time episodes"], rng: np.random.Generator
) -> Trials:
    """From standing still, by the likeliest actions."""
    physics, steps, policy = BatchedPhysics(body, told.shape[1]), [], jax.device_put(policy)
    upright = np.ones(physics.count, bool)
    physics.start(np.arange(physics.count), Starts.standing(body), rng)
    for contexts in told:
        upright = upright & ~physics.step(likeliest_in(policy, physics.senses(), contexts))
        steps.append((contexts, upright, physics.features, physics.poses.pelvis, physics.positions))
    return Trials(*map(np.stack, zip(*steps, strict=True)))


class _Measured(NamedTuple):
    upright: Bool[np.ndarray, " episodes"]
    by_context: list[Float[np.ndarray, "steps features"]]


def _measure(trials: Trials, chosen: np.ndarray, period: int, contexts: int) -> _Measured:
    settled = np.arange(TRIAL)[:, None] % period >= _SETTLING
    counted = settled & trials.upright & chosen
    rows = [trials.features[counted & (trials.contexts == index)] for index in range(contexts)]
    return _Measured(trials.upright[-1, chosen], [features.astype(np.float32) for features in rows])


def _gaits(parts: Sequence[_Measured], record: MocapRecord) -> Mapping[str, Gait]:
    """A context in which no body stayed up to be measured has a gait of zeros."""
    gaits, landmarks = {}, record.anatomy.landmarks
    for index, name in enumerate(record.contexts):
        rows = np.vstack([part.by_context[index] for part in parts], dtype=float)
        gaits[name] = gait_of(rows if len(rows) else np.zeros((1, rows.shape[1])), landmarks)
    return gaits


def score(
    policy: Policy, body: Body, record: MocapRecord, key: PRNGKeyArray, episodes: int
) -> dict[str, Any]:
    rng, count, held, switched = generator(key), len(record.contexts), [], []
    episodes = max(episodes, count + 1)
    for first in range(0, episodes, _MOST_AT_ONCE):
        some = range(first, min(first + _MOST_AT_ONCE, episodes))
        trials = try_out(policy, body, orders(some, count, rng), rng)
        holds = np.array(some) % (count + 1) < count
        held.append(_measure(trials, holds, TRIAL, count))
        switched.append(_measure(trials, ~holds, SWITCH, count))

    def upright(parts: Sequence[_Measured]) -> float:
        return float(np.concatenate([part.upright for part in parts]).mean())

    gaits, share = _gaits(held, record), upright(held + switched)
    unseen = record.held_out_gaits
    return {
        "metric": METRIC,
        "score": share,
        "on": "from standing still",
        "episodes": episodes,
        "upright": share,
        "contexts": gaits,
        "switched": {"upright": upright(switched), "contexts": _gaits(switched, record)},
        "clips": record.gaits,
        "gait_error": gait_error(gaits, record.gaits),
    } | ({"held_out": unseen, "held_out_gait_error": gait_error(gaits, unseen)} if unseen else {})
