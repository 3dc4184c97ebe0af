"""Cells that a user might write."""

import equinox as eqx
import jax
import jax.numpy as jnp


class Attention(eqx.Module):
    """Attends to its last few inputs, with an embedding of the time and an integer state."""

    project: eqx.nn.Linear
    position: eqx.nn.Embedding
    norm: eqx.nn.LayerNorm
    attention: eqx.nn.MultiheadAttention
    scale: jax.Array
    order: jax.Array

    def __init__(self, inputs, units, *, key):
        keys = jax.random.split(key, 4)
        self.project = eqx.nn.Linear(inputs, units, key=keys[0])
        self.position = eqx.nn.Embedding(8, units, key=keys[1])
        self.norm, self.scale = eqx.nn.LayerNorm(units), jnp.ones(())
        self.attention = eqx.nn.MultiheadAttention(2, units, dropout_p=0.1, key=keys[2])
        self.order = jax.random.permutation(keys[3], units)

    def initial_state(self):
        return jnp.zeros((8, len(self.order))), 0

    def __call__(self, state, x):
        window, time = state
        token = self.norm(self.project(x) + self.position(time % 8))
        window = window.at[time % 8].set(token)
        attended = self.attention(token[None], window, window)[0]
        return (window, time + 1), (token + self.scale * attended)[self.order]


class Shared(eqx.Module):
    """Uses one layer twice, under vmap, transposed, and inside jit; and learns its first state."""

    project: eqx.nn.Linear
    layer: eqx.nn.Linear
    first: jax.Array
    mixers: jax.Array

    def __init__(self, inputs, units, *, key):
        keys = jax.random.split(key, 4)
        self.project = eqx.nn.Linear(inputs, units, use_bias=False, key=keys[0])
        self.layer = eqx.nn.Linear(units, units, key=keys[1])
        self.first = jax.random.normal(keys[2], (2, units))
        self.mixers = jax.random.normal(keys[3], (2, units, units)) / units

    def initial_state(self):
        return self.first

    def __call__(self, state, x):
        hidden = self.layer(jnp.tanh(self.layer(self.project(x))))
        hidden += hidden @ self.layer.weight + eqx.filter_jit(self.layer)(state[0])
        mixed = jnp.einsum("hij,hj->hi", self.mixers, state)
        state = jnp.tanh(jax.vmap(self.layer)(state) + mixed + hidden[None])
        return state, state.ravel()
