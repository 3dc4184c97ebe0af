"""Copies of one body, stepped together by MuJoCo on a pool of threads."""

import os
from collections.abc import Sequence
from typing import NamedTuple

import jax
import loky
import numpy as np
from jaxtyping import Bool, Float, Int

from neurotape.blocks import CORES
from neurotape.data.clip_files import RATE
from neurotape.errors import import_extra
from neurotape.worlds.bodies.body import Body
from neurotape.worlds.bodies.features import (
    HEIGHT,
    SPEED,
    TURNING,
    Features,
    Poses,
    feature_count,
    features_along,
    features_of,
)

Snapshot = dict[str, np.ndarray]

_STATE = ("qpos", "qvel", "act", "qacc_warmstart")  # all that the next step depends on
_DELAYS = ("history", "time")  # and these, if an actuator has a delay
_LOWEST, _LEAST_UPRIGHT = 0.6, 0.5  # of the pelvis's standing height; the cosine of 60°
_FASTEST = 50  # m/s. MuJoCo puts a body back at the origin if its physics diverges.
_ANGLE_NOISE, _RATE_NOISE = 0.02, 0.2  # radians, and radians a second, at a start


class Starts(NamedTuple):
    positions: Float[np.ndarray, "count positions"]
    velocities: Float[np.ndarray, "count velocities"]
    features: Features

    def at(self, rows: Int[np.ndarray, " chosen"]) -> "Starts":
        return Starts(*(part[rows] for part in self))

    @staticmethod
    def joined(parts: Sequence["Starts"]) -> "Starts":
        return Starts(*map(np.vstack, zip(*parts, strict=True)))

    @staticmethod
    def standing(body: Body, speed: float = 0.0) -> "Starts":
        """One start, in the rest pose."""
        glide = np.stack([body.shifted(body.rest, np.array([-speed / RATE, 0, 0])), body.rest])
        return Starts(glide[1:], body.velocities(glide)[1:], features_along(body.poses(glide)))


def _threads() -> int:
    """In the calling process, one, unless it is training on a GPU."""
    usual = 1 if jax.default_backend() == "cpu" else loky.cpu_count()
    return int(os.environ.get(CORES, usual))


class BatchedPhysics:
    """The result is the same, bit for bit, on any number of threads."""

    def __init__(self, body: Body, count: int) -> None:
        self.body, self.count = body, count
        threads = max(min(_threads(), count // 8), 1)
        self._batch = import_extra("mujoco.batch", "mujoco").Batch(body.model, count, threads)
        names = _STATE + _DELAYS * bool(body.model.nhistory)
        self._state = {name: self._batch.bind(name) for name in names}
        self._initial = {name: live[0].copy() for name, live in self._state.items()}
        self._derived = self._batch.bind("site_xpos"), self._batch.bind("xmat")
        self._stage = int(body.mujoco.mjtStage.mjSTAGE_POS)
        self.features: Features = np.zeros((count, feature_count(body.landmarks)))

    @property
    def poses(self) -> Poses:
        return self.body.poses_from(*self._derived)

    @property
    def positions(self) -> Float[np.ndarray, "count positions"]:
        return self._state["qpos"].copy()

    def snapshot(self) -> Snapshot:
        return {k: v.copy() for k, v in (self._state | {"features": self.features}).items()}

    def restore(self, snapshot: Snapshot) -> None:
        for name, live in self._state.items():
            live[:] = snapshot[name]
        self.features = snapshot["features"].copy()
        self._batch.forward(stage=self._stage)

    def start(
        self, which: Int[np.ndarray, " chosen"], starts: Starts, rng: np.random.Generator
    ) -> None:
        """From these starts, or all from one, with a little noise in every joint."""
        body, state, shape = self.body, self._state, (len(which), len(self.body.joints))
        for name, live in state.items():
            live[which] = self._initial[name]
        state["qpos"][which], state["qvel"][which], self.features[which] = starts
        state["qpos"][np.ix_(which, body.angles)] += rng.normal(0, _ANGLE_NOISE, shape)
        state["qvel"][np.ix_(which, body.rates)] += rng.normal(0, _RATE_NOISE, shape)
        self._batch.forward(which, stage=self._stage)

    def step(self, actions: Float[np.ndarray, "count actuators"]) -> Bool[np.ndarray, " count"]:
        """Returns which bodies have fallen."""
        before, self._batch.ctrl = self.poses, self.body.controls(actions)
        self._batch.step(nstep=self.body.substeps, stage=self._stage)
        after = self.poses
        self.features = features_of(before, after, self.features[:, TURNING])
        low = self.features[:, HEIGHT] < _LOWEST * self.body.standing.pelvis[0, 2]
        diverged = np.abs(self.features[:, SPEED]) > _FASTEST
        return low | (after.rotation[:, 2, 2] < _LEAST_UPRIGHT) | diverged

    def senses(self) -> Float[np.ndarray, "count senses"]:
        joints = self._state["qpos"][:, self.body.angles], self._state["qvel"][:, self.body.rates]
        return np.hstack([self.features, *joints], dtype=np.float32)
