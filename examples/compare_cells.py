"""Your own cell against ours, on your own JAX environment, over three seeds, in one report."""

import equinox as eqx
import jax
import jax.numpy as jnp
from gymnasium.spaces import Discrete

import neurotape


class Recall(neurotape.JaxEnvironment):
    observation_space, action_space = Discrete(5), Discrete(4)  # four cues, then a blank

    def reset(self, key):
        cue = jax.random.randint(key, (), 0, 4)
        return (cue, 0), cue

    def step(self, state, action, key):
        cue, time = state
        return (cue, time + 1), 4, (time == 5) & (action == cue), time == 5, False


class Leaky(eqx.Module):
    layer: eqx.nn.Linear

    def __init__(self, inputs, units, *, key):
        self.layer = eqx.nn.Linear(inputs, units, key=key)

    def initial_state(self):
        return jnp.zeros(self.layer.out_features)

    def __call__(self, state, x):
        return (0.9 * state + jnp.tanh(self.layer(x)),) * 2  # the next state is also the output


run = neurotape.train("rl-cell", Recall(), cell=Leaky, trials=3, steps=100_000)
ours = neurotape.train("rl-lstm", Recall(), trials=3, steps=100_000)
print(neurotape.write_report(run, ours))
