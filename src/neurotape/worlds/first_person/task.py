"""What the five tasks share: a body, a clock, and trips that end on arriving somewhere."""

from abc import abstractmethod
from typing import Any, ClassVar, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from neurotape.rl import noise
from neurotape.rl.actions import Action, Choices, Scalar
from neurotape.rl.spaces import Observation, Outcome, Spaces
from neurotape.worlds.first_person import motion
from neurotape.worlds.first_person.motion import Body
from neurotape.worlds.first_person.raycaster import render
from neurotape.worlds.first_person.scene import Point, Scene
from neurotape.worlds.world import World

Flag = Bool[Array, ""]

_PAPER_PACE = 0.25  # its agents take 15 steps a second


class State(NamedTuple):
    body: Body
    facts: Any  # the task's own
    time: Int[Array, ""]
    deadline: Int[Array, ""]
    arrived: Flag  # the next step begins another trip


class Verdict(NamedTuple):
    facts: Any
    reward: Scalar
    arrived: Flag
    terminated: Flag | bool = False


class FirstPerson(World):
    """On arriving, the agent sees where it is along with its reward; the next step moves it on."""

    paper: bool = eqx.field(static=True, default=False)
    view: int = eqx.field(static=True, default=32)
    bootstrapped: bool = eqx.field(static=True, default=False)  # at an episode's deadline
    patterned: bool = eqx.field(static=True, default=False)
    staggered: bool = eqx.field(static=True, default=False)
    reach: ClassVar[float] = 0.45  # within this of a place, the body is there
    returns_to_goals: ClassVar[bool] = False  # so that later trips can be shorter

    @property
    @abstractmethod
    def longest(self) -> int:
        """Steps in an episode."""

    @abstractmethod
    def begin(self, seed: noise.Seed) -> tuple[Body, Any]:
        """A new episode's body and facts."""

    @abstractmethod
    def scene(self, facts: Any) -> Scene: ...

    @abstractmethod
    def judge(self, state: State) -> Verdict:
        """Of where the body has just moved."""

    @abstractmethod
    def next_trip(self, state: State, seed: noise.Seed) -> tuple[Body, Any]: ...

    @abstractmethod
    def waypoint(self, state: State, remembers: bool) -> Point:
        """Where the oracle heads, or the same script without its memory."""

    @abstractmethod
    def goals(self, facts: Any) -> Float[Array, "goals 2"]:
        """The places that pay, for a map."""

    @property
    def spaces(self) -> Spaces:
        return Spaces(Choices((len(motion.ACTIONS),)), ((self.view, self.view, 3),), reals=3)

    @property
    def times_out(self) -> bool:  # type: ignore[override]
        return self.bootstrapped

    @property
    def shortest(self) -> int:
        return self.longest

    @property
    def pace(self) -> float:
        return _PAPER_PACE if self.paper else 1.0

    def observe(self, state: State) -> Observation:
        image = render(self.scene(state.facts), state.body, self.view, self.patterned)
        return Observation((image,), jnp.zeros(0, int), state.body.velocity)

    def reset(self, key: PRNGKeyArray) -> tuple[State, Observation]:
        body, facts = self.begin(jax.random.key_data(key))
        state = State(body, facts, jnp.array(0), jnp.array(self.longest), jnp.array(False))
        return state, self.observe(state)

    def first_reset(self, key: PRNGKeyArray) -> tuple[State, Observation]:
        """First episodes of unequal length give each later window every stage of an episode."""
        state, observation = self.reset(key)
        if self.staggered:
            deadline = jax.random.randint(jax.random.fold_in(key, 1), (), 1, self.longest + 1)
            state = state._replace(deadline=deadline)
        return state, observation

    def step(self, state: State, action: Action, key: PRNGKeyArray) -> tuple[State, Outcome]:
        body = motion.move(self.scene(state.facts).walls, state.body, action[0], self.pace)
        moved = state._replace(body=body, time=state.time + 1)
        verdict = self.judge(moved)
        body, facts = jax.tree.map(
            lambda begun, going: jnp.where(state.arrived, begun, going),
            self.next_trip(moved, jax.random.key_data(key)),
            (body, verdict.facts),
        )
        going = ~state.arrived
        after = moved._replace(body=body, facts=facts, arrived=verdict.arrived & going)
        ends = going & verdict.terminated, after.time >= after.deadline
        return after, Outcome(self.observe(after), jnp.where(going, verdict.reward, 0.0), *ends)

    def scripted(self, state: State, remembers: bool) -> Action:
        walls, target = self.scene(state.facts).walls, self.waypoint(state, remembers)
        return motion.steer(walls, state.body, target, self.reach, self.pace)[None]


def distance(one: Float[Array, "*points 2"], other: Point) -> Float[Array, "*points"]:
    return jnp.hypot(one[..., 0] - other[0], one[..., 1] - other[1])
