"""The gate network's weights: each of its states opens some gates, and leads to another state."""

from functools import cache

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from neurotape.nvm.assembly import wiring
from neurotape.nvm.assembly.wiring import BRANCHES, FETCH, GATES, OPCODES, ROUTINES, Routine
from neurotape.nvm.association import store_all
from neurotape.nvm.codec import RHO, hadamard_codes

GROUP_NEURONS = max(map(len, GATES))

_STATES = list(
    dict.fromkeys(ticks[n:] for ticks in (FETCH, *ROUTINES.values()) for n in range(len(ticks)))
)


@cache
def fixed_codes(layer: str) -> Float[np.ndarray, "neurons values"]:
    """The sequencer, the opcode and the flag always have orthogonal codes."""
    size = {"opcode": len(OPCODES), "flag": wiring.FLAG_NEURONS}.get(
        layer, wiring.SEQUENCER_NEURONS
    )
    return np.asarray(hadamard_codes(size, size))


def _patterns(states: list[Routine]) -> Float[np.ndarray, "neurons states"]:
    return fixed_codes("sequencer")[:, [_STATES.index(state) for state in states]]


def _learned(layer: str, targets: np.ndarray) -> Float[Array, "target source"]:
    sources = fixed_codes(layer)[:, : targets.shape[1]]
    blank = jnp.zeros((len(targets), len(sources)))
    return store_all(blank, jnp.asarray(sources), jnp.asarray(targets))


@cache
def sequencer_weights() -> dict[str, Float[Array, "target source"]]:
    opened = np.full((len(GATES), GROUP_NEURONS, len(_STATES)), -RHO, np.float32)
    for index, state in enumerate(_STATES):
        for group, gate in enumerate(state[0]):
            opened[group, GATES[group].index(gate), index] = RHO
    following = {
        "sequencer": [state[1:] or FETCH for state in _STATES],
        "opcode": [ROUTINES[opcode] for opcode in OPCODES],
        "flag": list(BRANCHES),
    }
    parts = [_learned(layer, _patterns(following[layer])) for layer in wiring.SEQUENCING.values()]
    gates = _learned("sequencer", opened.reshape(-1, len(_STATES)))
    return {"sequence": jnp.concatenate(parts, axis=1), "gates": gates}
