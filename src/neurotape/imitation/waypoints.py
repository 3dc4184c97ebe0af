"""Reaching random waypoints: by choosing among frozen skills, or by driving the joints."""

from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import Bool, Float, Int, PRNGKeyArray

from neurotape.data.clip_files import RATE
from neurotape.imitation.gait import gait_of
from neurotape.imitation.learner import generator
from neurotape.imitation.policy import Policy, likeliest, likeliest_in
from neurotape.imitation.simulation import Actions, Move, Seen, Simulation
from neurotape.worlds.bodies.body import Body
from neurotape.worlds.bodies.features import as_faced
from neurotape.worlds.bodies.physics import BatchedPhysics, Snapshot, Starts

Which = Bool[np.ndarray, " environments"]

METRIC = "share of waypoints reached"
EPISODES = 128
GOAL_INPUTS = 5
WAYPOINTS = 4  # in an episode
NEAREST, FARTHEST, RADIUS = 4.0, 8.0, 0.75  # metres
PATIENCE = 12 * RATE  # steps, after which a waypoint is missed
_BONUS, _UPRIGHT = 3.0, 0.02  # for a waypoint and a step, beside 1 for each metre gained
_MOST_AT_ONCE = 256


class Waypoints(Simulation):
    """Each lies in any direction from where the body is when it appears."""

    def __init__(self, body: Body, skills: Policy | None, count: int, hold: int) -> None:
        self.physics, self._skills, self._hold = BatchedPhysics(body, count), skills, hold
        self._standing, self.goals = Starts.standing(body), np.zeros((count, 3))
        self._offered, self._waited = np.zeros((2, count), int)
        # What the last step reached, and where it led, even if a new episode then began.
        self.reached, self.pelvis = np.zeros(count, int), np.zeros((count, 3))

    def unstarted(self, key: PRNGKeyArray | None) -> Snapshot:
        return self.snapshot() | {"offered": np.zeros_like(self._offered)}

    def snapshot(self) -> Snapshot:
        arrays = {"goals": self.goals, "offered": self._offered, "waited": self._waited}
        return self.physics.snapshot() | {name: array.copy() for name, array in arrays.items()}

    def restore(self, snapshot: Snapshot, rng: np.random.Generator) -> Seen:
        self.physics.restore(snapshot)
        names = ("goals", "offered", "waited")
        self.goals, self._offered, self._waited = (snapshot[name].copy() for name in names)
        self._restart(self._offered == 0, rng)
        return self._seen()

    def _restart(self, ended: Which, rng: np.random.Generator) -> None:
        if ended.any():
            self.physics.start(np.flatnonzero(ended), self._standing, rng)
            self._offered[ended] = 0
            self._offer(ended, rng)

    def _offer(self, which: Which, rng: np.random.Generator) -> None:
        angles = rng.uniform(0, 2 * np.pi, which.sum())
        ways = np.column_stack([np.cos(angles), np.sin(angles), 0 * angles])
        distances = rng.uniform(NEAREST, FARTHEST, (len(angles), 1))
        self.goals[which] = self.physics.poses.pelvis[which] + distances * ways
        self._offered[which] += 1
        self._waited[which] = 0

    def _ahead(self) -> Float[np.ndarray, "environments 2"]:
        poses = self.physics.poses
        return as_faced((self.goals - poses.pelvis)[:, None], poses.heading)[:, 0, :2]

    def _distances(self) -> Float[np.ndarray, " environments"]:
        return np.hypot(*(self.goals - self.physics.poses.pelvis)[:, :2].T)

    def _seen(self) -> Seen:
        ahead, far = self._ahead(), self._distances()[:, None]
        return np.hstack(
            [self.physics.senses(), ahead, ahead / (far + 1e-6), far], dtype=np.float32
        )

    def _controls(self, actions: Actions) -> Actions:
        if self._skills is None:
            return actions
        return likeliest_in(self._skills, self.physics.senses(), actions[:, 0])

    def step(self, actions: Actions, rng: np.random.Generator) -> tuple[Move, Seen]:
        rewards, fallen = np.zeros(self.physics.count), np.zeros(self.physics.count, bool)
        self.reached = np.zeros_like(self.reached)
        for _ in range(self._hold):
            before = self._distances()
            fallen |= self.physics.step(self._controls(actions))
            after, going = self._distances(), ~fallen & (self._offered <= WAYPOINTS)
            arrived = going & (after < RADIUS)
            rewards += going * (before - after + _UPRIGHT) + _BONUS * arrived
            self.reached += arrived
            self._waited += 1
            if (due := arrived | (going & (self._waited >= PATIENCE))).any():
                self._offer(due, rng)
        over, self.pelvis = self._offered > WAYPOINTS, self.physics.poses.pelvis
        move = Move(self._seen(), rewards, fallen, over)
        self._restart(fallen | over, rng)
        return move, self._seen() if (fallen | over).any() else move.seen


class Journeys(NamedTuple):
    """At each decision, up to the one that ends an environment's first episode."""

    going: Bool[np.ndarray, "time episodes"]
    goals: Float[np.ndarray, "time episodes 3"]
    features: Float[np.ndarray, "time episodes features"]
    pelvis: Float[np.ndarray, "time episodes 3"]  # after it
    reached: Int[np.ndarray, "time episodes"]
    fell: Bool[np.ndarray, "time episodes"]


def travel(policy: Policy, world: Waypoints, rng: np.random.Generator) -> Journeys:
    seen, steps = world.restore(world.unstarted(None), rng), []
    going, policy = np.ones(len(seen), bool), jax.device_put(policy)
    while going.any():
        before = (going, world.goals.copy(), world.physics.features.copy())
        move, seen = world.step(np.asarray(likeliest(policy, seen)), rng)
        steps.append((*before, world.pelvis, world.reached * going, move.terminated & going))
        going = going & ~(move.terminated | move.truncated)
    return Journeys(*map(np.stack, zip(*steps, strict=True)))


def score(
    policy: Policy, body: Body, skills: Policy | None, hold: int, key: PRNGKeyArray, episodes: int
) -> dict[str, Any]:
    """A fall misses all the waypoints that were left."""
    rng, reached, falls, features = generator(key), 0, 0, []
    for first in range(0, episodes, _MOST_AT_ONCE):
        world = Waypoints(body, skills, min(_MOST_AT_ONCE, episodes - first), hold)
        journeys = travel(policy, world, rng)
        reached, falls = reached + int(journeys.reached.sum()), falls + int(journeys.fell.sum())
        features.append(journeys.features[journeys.going])
    return {
        "metric": METRIC,
        "score": reached / (WAYPOINTS * episodes),
        "on": "over frozen skills" if skills else "from scratch",
        "episodes": episodes,
        "upright": 1 - falls / episodes,
        "gait": gait_of(np.vstack(features), body.landmarks),
    }
