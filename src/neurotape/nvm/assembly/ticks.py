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


def _learned(pathway: Pathway, dynamics: Dynamics, activity: Activity, weights: Array) -> Array:
    sizes = dynamics.sizes
    source, target = (_held(sizes, activity, layer)[:, None] for layer in pathway[1::-1])
    which = _which(sizes, activity, pathway)
    old = weights[which][..., None]
    if pathway.weights == "detector":  # it forgets all else, and turns the flag's bias to true
        false, true = (jnp.asarray(fixed_codes("flag")[:, [value]]) for value in range(2))
        new = store_erase(0 * old, source, true) - store_erase(0 * old, source, false)
    else:
        new = old + store_erase(old if dynamics.rule == "store-erase" else 0 * old, source, target)
    return weights.at[which].set(new[..., 0])


def learn(dynamics: Dynamics, state: State) -> Weights:
    """A tick's learning. A loop of one pass or none works in place; a branch would copy."""
    plastic = dict(state.plastic)
    for gate, pathway in enumerate(LEARNS.values(), start=1):
        name, passes = str(pathway.weights), (state.gates[1] == gate).astype(int)
        change = partial(_learned, pathway, dynamics, state.activity)
        plastic[name] = jax.lax.fori_loop(0, passes, lambda _, w, f=change: f(w), plastic[name])
    return plastic


def gates_of(sizes: Sizes, fixed: Weights, activity: Activity) -> Int[Array, " 3"]:
    drive = fixed["gates"] @ activity[sizes.layers()["sequencer"]]
    used = np.arange(GROUP_NEURONS)[None] < np.array([[len(group)] for group in GATES])
    return jnp.argmax(jnp.where(used, drive.reshape(used.shape), -jnp.inf), axis=1)


def recall_all(
    dynamics: Dynamics,
    fixed: Weights,
    state: State,
    spread: Float[Array, ""] | float,
    seed: noise.Seed,
) -> State:
    """The rest of a tick."""
    sizes, before, layers = dynamics.sizes, state.activity, dynamics.sizes.layers()
    recall, _, sequencing = state.gates
    recalling = [partial(_recall, pathway, sizes) for pathway in (None, *RECALLS.values())]
    net, silent = jax.lax.switch(recall, recalling, fixed, before)
    gated = [(sequencing == n) * before[layers[name]] for n, name in enumerate(SEQUENCING.values())]
    net = net.at[layers["sequencer"]].set(fixed["sequence"] @ jnp.concatenate(gated))
    if dynamics.noisy:
        uniform = noise.uniform(noise.derive(seed, state.ticks), net.shape)
        net += spread * jax.scipy.special.ndtri(jnp.maximum(uniform, 2.0**-25))
    activity, fetches = jnp.tanh(net), (recall == _FETCH) & ~silent
    return State(
        activity,
        gates_of(sizes, fixed, activity),
        state.plastic,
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

    def unfinished(carry: tuple[State, Log]) -> Bool[Array, ""]:
        return running(carry[0], limit) & (carry[0].ticks - first < stretch)

    def until_learning(carry: tuple[State, Log]) -> tuple[State, Log]:
        start, plastic = carry[0].ticks, learn(dynamics, carry[0])

        def step(carry: tuple[State, Log]) -> tuple[State, Log]:
            (before, log), row = carry, carry[0].ticks - first
            after = recall_all(dynamics, fixed | plastic, before, spread, seed)
            if logged:
                log = Log(
                    log.activity.at[row].set(after.activity), log.gates.at[row].set(before.gates)
                )
            return after, log

        def no_learning(carry: tuple[State, Log]) -> Bool[Array, ""]:
            return unfinished(carry) & ((carry[0].gates[1] == 0) | (carry[0].ticks == start))

        state, log = jax.lax.while_loop(
            no_learning, step, (carry[0]._replace(plastic={}), carry[1])
        )
        return state._replace(plastic=plastic), log

    log = Log(jnp.zeros((logged, len(state.activity))), jnp.zeros((logged, len(GATES)), int))
    state = state._replace(gates=gates_of(dynamics.sizes, fixed, state.activity))
    return jax.lax.while_loop(unfinished, until_learning, (state, log))
