"""A memory cell of your own, trained as a sequence model.

From this folder, the command is: neurotape train cell copy --cell own_cell:MinimalGatedUnit
"""

import equinox as eqx
import jax
import jax.numpy as jnp

import neurotape


class MinimalGatedUnit(eqx.Module):
    """A GRU with one gate, and a first state that is learned."""

    gate: eqx.nn.Linear
    candidate: eqx.nn.Linear
    first: jax.Array

    def __init__(self, inputs: int, units: int, *, key: jax.Array) -> None:
        keys = jax.random.split(key)
        self.gate, self.candidate = (eqx.nn.Linear(inputs + units, units, key=k) for k in keys)
        self.first = jnp.zeros(units)

    def initial_state(self) -> jax.Array:
        return self.first

    def __call__(self, state: jax.Array, x: jax.Array) -> tuple[jax.Array, jax.Array]:
        gate = jax.nn.sigmoid(self.gate(jnp.concatenate([x, state])))
        candidate = jnp.tanh(self.candidate(jnp.concatenate([x, gate * state])))
        state = state + gate * (candidate - state)
        return state, state


if __name__ == "__main__":
    run = neurotape.train("cell", "copy", cell=MinimalGatedUnit, length=2, steps=1000, workers=0)
    print(run.score, run("10110010 00001111"))
