"""The dynamics: v ← tanh(ω v), except where an open gate lets a layer recall through a pathway.

Nothing here knows an opcode. A closed gate multiplies its pathway by zero, so it is not computed.
"""

from functools import partial
from typing import Literal, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from neurotape.nvm.assembly.sequencer import GROUP_NEURONS, fixed_codes
from neurotape.nvm.assembly.wiring import (
    GATES,
    HALT,
    LEARNS,
    PER_REGISTER,
    RECALLS,
    SEQUENCING,
    Pathway,
    Sizes,
)
from neurotape.nvm.association import store_erase
from neurotape.nvm.codec import RHO, net_input
from neurotape.rl import noise

_HOLD = float(np.arctanh(RHO) / RHO)  # ω: a pattern is a stable fixed point
SILENCE = 1.3  # a mean net input below this recalled nothing; a pattern's is 2.6
_MOST_TICKS = 8  # an instruction, in a machine that noise has upset
_FETCH, _HALT = GATES[0].index("fetch"), GATES[2].index(HALT)
_OPERANDS = {"first": "operand 1", "second": "operand 2"}

Rule = Literal["store-erase", "hebbian"]
Weights = dict[str, Float[Array, "*registers target source"]]
Activity = Float[Array, " neurons"]


class Dynamics(NamedTuple):
    sizes: Sizes
    rule: Rule = "store-erase"
    noisy: bool = False


class State(NamedTuple):
    activity: Activity
    gates: Int[Array, " 3"]  # the open one of each group
    plastic: Weights
    fetched: Float[Array, " lines"]  # what ip held at the last fetch
    ticks: Int[Array, ""]
    instructions: Int[Array, ""]
    silent: Int[Array, ""]  # the recall gate that gave nothing, or 0


class Log(NamedTuple):
    """The gates of each tick, and the activity after it."""

    activity: Float[Array, "ticks neurons"]
    gates: Int[Array, "ticks 3"]


def _chosen(sizes: Sizes, activity: Activity, operand: str) -> Int[Array, ""]:
    return jnp.argmax(activity[sizes.layers()[_OPERANDS[operand]]])


def _place(sizes: Sizes, activity: Activity, layer: str) -> tuple[Int[Array, ""] | int, int]:
    """Its first neuron, and how many it has. The literal and the registers lie together."""
    if layer in _OPERANDS:
        offset = sizes.symbols * _chosen(sizes, activity, layer)
        return sizes.layers()["literal"].start + offset, sizes.symbols
    place = sizes.layers()[layer]
    return place.start, place.stop - place.start


def _held(sizes: Sizes, activity: Activity, layer: str) -> Activity:
    return jax.lax.dynamic_slice_in_dim(activity, *_place(sizes, activity, layer))


def _which(sizes: Sizes, activity: Activity, pathway: Pathway) -> tuple[Array, ...]:
    return (_chosen(sizes, activity, "first") - 1,) if pathway.weights in PER_REGISTER else ()


def _recall(
    pathway: Pathway | None, sizes: Sizes, weights: Weights, activity: Activity
) -> tuple[Activity, Bool[Array, ""]]:
    """Every neuron's net input, and whether the target's is silent."""
    if pathway is None:
        return _HOLD * activity, jnp.array(False)
    source = _held(sizes, activity, pathway.source)
    if pathway.weights is None:
        drive = _HOLD * source
    else:
        drive = weights[pathway.weights][_which(sizes, activity, pathway)] @ source
    if pathway.weights == "detector":
        drive += net_input(jnp.asarray(fixed_codes("flag")[:, 0]))
    start = _place(sizes, activity, pathway.target)[0]
    net = jax.lax.dynamic_update_slice_in_dim(_HOLD * activity, drive, start, 0)
    return net, jnp.abs(drive).mean() < SILENCE


def _learn(
    pathway: Pathway | None, dynamics: Dynamics, plastic: Weights, activity: Activity
) -> Weights:
    if pathway is None or pathway.weights is None:
        return plastic
    sizes, name = dynamics.sizes, pathway.weights
    source, target = (_held(sizes, activity, own)[:, None] for own in pathway[1::-1])
    which = _which(sizes, activity, pathway)
    old = plastic[name][which][..., None]
    if name == "detector":  # it forgets all else, and turns the flag's bias from false to true
        false, true = (jnp.asarray(fixed_codes("flag")[:, [value]]) for value in range(2))
        new = store_erase(0 * old, source, true) - store_erase(0 * old, source, false)
    else:
        new = old + store_erase(old if dynamics.rule == "store-erase" else 0 * old, source, target)
    return plastic | {name: plastic[name].at[which].set(new[..., 0])}


def gates_of(sizes: Sizes, fixed: Weights, activity: Activity) -> Int[Array, " 3"]:
    drive = fixed["gates"] @ activity[sizes.layers()["sequencer"]]
    used = np.arange(GROUP_NEURONS)[None] < np.array([[len(group)] for group in GATES])
    return jnp.argmax(jnp.where(used, drive.reshape(used.shape), -jnp.inf), axis=1)


def tick(
    dynamics: Dynamics,
    fixed: Weights,
    state: State,
    spread: Float[Array, ""] | float,
    seed: noise.Seed,
) -> State:
    sizes, before, layers = dynamics.sizes, state.activity, dynamics.sizes.layers()
    recall, learn, sequencing = state.gates
    learning = [partial(_learn, own, dynamics) for own in (None, *LEARNS.values())]
    plastic = jax.lax.switch(learn, learning, state.plastic, before)
    recalling = [partial(_recall, own, sizes) for own in (None, *RECALLS.values())]
    net, silent = jax.lax.switch(recall, recalling, fixed | plastic, before)
    gated = [(sequencing == n) * before[layers[own]] for n, own in enumerate(SEQUENCING.values())]
    net = net.at[layers["sequencer"]].set(fixed["sequence"] @ jnp.concatenate(gated))
    if dynamics.noisy:
        uniform = noise.uniform(noise.derive(seed, state.ticks), net.shape)
        net += spread * jax.scipy.special.ndtri(jnp.maximum(uniform, 2.0**-25))
    activity, fetches = jnp.tanh(net), (recall == _FETCH) & ~silent
    return State(
        activity,
        gates_of(sizes, fixed, activity),
        plastic,
        jnp.where(fetches, before[layers["ip"]], state.fetched),
        state.ticks + 1,
        state.instructions + fetches,
        recall * silent,
    )


def fetches(log: Log) -> Int[np.ndarray, " instructions"]:
    return np.flatnonzero(log.gates[:, 0] == _FETCH)


def halted(state: State) -> Bool[Array, ""]:
    return state.gates[2] == _HALT


def running(state: State, limit: Int[Array, ""] | int) -> Bool[Array, ""]:
    spent = (state.instructions >= limit) & (state.gates[0] == _FETCH)
    return ~(halted(state) | (state.silent > 0) | spent | (state.ticks // _MOST_TICKS > limit))


@partial(jax.jit, static_argnames=("dynamics", "logged"))
def advance(
    dynamics: Dynamics,
    fixed: Weights,
    state: State,
    limit: Int[Array, ""] | int,
    spread: Float[Array, ""] | float,
    seed: noise.Seed,
    stretch: Int[Array, ""] | int,
    logged: int,
) -> tuple[State, Log]:
    """At most `stretch` ticks, with a log that is `logged` long."""
    first = state.ticks

    def step(carry: tuple[State, Log]) -> tuple[State, Log]:
        before, log = carry
        after, row = tick(dynamics, fixed, before, spread, seed), before.ticks - first
        if logged:
            log = Log(log.activity.at[row].set(after.activity), log.gates.at[row].set(before.gates))
        return after, log

    def unfinished(carry: tuple[State, Log]) -> Bool[Array, ""]:
        return running(carry[0], limit) & (carry[0].ticks - first < stretch)

    log = Log(jnp.zeros((logged, len(state.activity))), jnp.zeros((logged, len(GATES)), int))
    state = state._replace(gates=gates_of(dynamics.sizes, fixed, state.activity))
    return jax.lax.while_loop(unfinished, step, (state, log))
