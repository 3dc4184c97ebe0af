"""One episode of an agent in a compiled world, with what it activations: the matter of pictures."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray

from neurotape.agents import acting
from neurotape.agents.acting import RolloutState
from neurotape.agents.agent import Agent
from neurotape.agents.merlin import Merlin
from neurotape.memory import episodic
from neurotape.rl import noise
from neurotape.rl.trajectory import Step
from neurotape.worlds.world import World


class Moment(NamedTuple):
    before: Any  # the world's state
    step: Step
    activations: Any
    written: Array | None  # the DNC's write weights, or the episodic row that made room
    noted: Any


def _written(
    agent: Agent, now: RolloutState, after: RolloutState, step: Step, activations: Any
) -> Any:
    memory = getattr(after.agent, "memory", None)
    if isinstance(agent, Merlin):
        return step.decision.record.evicted if agent.settings.memory else None
    if isinstance(memory, episodic.Episodes):
        return episodic.least_used(episodic.note_reads(now.agent.memory, activations.read_weights))
    return memory and memory.write_weights[0]


def record(agent: Agent, world: Any, key: PRNGKeyArray, note: Callable[..., Any]) -> Moment:
    """Over time. `note(agent, rollout, activations)` adds to each moment."""

    def play(agent: Agent, traced: World) -> Moment:
        def step(now: RolloutState, time: Array) -> tuple[RolloutState, Moment]:
            seed = noise.derive(jax.random.key_data(key), time + 100)
            after, taken, activations = acting.take_step(agent, traced, now, seed, 1.0)
            written = _written(agent, now, after, taken, activations)
            return after, Moment(
                now.world, taken, activations, written, note(agent, now, activations)
            )

        return jax.lax.scan(step, acting.begin(agent, traced, key), jnp.arange(world.longest))[1]

    moments = jax.device_get(jax.jit(play)(agent, world))
    return jax.tree.map(lambda leaf: leaf[: np.argmax(moments.step.ended) + 1], moments)


def head_names(agent: Any) -> list[str]:
    """In the order of a activations's read weights. A DNC's heads have none."""
    owners = {"": getattr(agent, "core", None)}
    if isinstance(agent, Merlin):
        owners = {"policy: ": agent.policy, "predictor: ": agent.predictor}
    names = []
    for owner, part in owners.items():
        if reader := getattr(part, "reader", None):
            kinds = [
                "like this, rewarded" if only else "like this" for only in reader.only_rewarded
            ]
            names += [owner + kind for kind in ["lookup"] * reader.heads + kinds]
    return names


def read_from(moments: Moment, times: Sequence[int]) -> Float[np.ndarray, "times heads steps"]:
    """At these times, each head's weight on what each step wrote."""
    length = len(moments.step.reward)
    if moments.written is None:
        return np.zeros((len(times), 0, length))
    weights, read = moments.activations.read_weights, []
    held = np.zeros((weights.shape[2], length), np.float32)
    order = list(range(len(held)))  # of an episodic memory's rows, so that `held` need not move
    for time, written in enumerate(moments.written):
        if written.ndim:  # a DNC writes before it reads
            held *= 1 - written[:, None]
            held[:, time] = written
        if time in times:
            read.append(weights[time] @ held[order])
        if not written.ndim:
            order.insert(0, order.pop(written))
            held[order[0]] = np.arange(length) == time
    return np.array(read)
