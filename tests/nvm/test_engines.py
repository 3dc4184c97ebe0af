"""The two engines against each other, and the neural one against the thesis's equations."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from neurotape import Head, Layer, Machine, Pathway, Sense
from neurotape.nvm.codec import RHO, layer_codes
from neurotape.nvm.episodes import Episode, pack
from neurotape.nvm.machine import Layout
from neurotape.nvm.machines import tape_machine
from neurotape.nvm.neural import NeuralEngine
from neurotape.nvm.symbolic import SymbolicEngine

EPISODES, TICKS = 8, 30


@st.composite
def layouts(draw):
    holds = {"rinp": "symbols", "rout": "symbols", "r": "symbols", "m": "addresses", "s": 3}
    heads = []
    if part := draw(st.sampled_from([None, None, "all", "before", "after", "rest"])):
        holds["head"] = "cells"
        heads = [Head("rinp", "head", part, separator=2)]
    names = st.sampled_from(list(holds))
    pathway = st.builds(
        Pathway, names, names, st.integers(-2, 2), st.sampled_from([None, None, 0]), st.booleans()
    )
    pathways = [Pathway("rout", "rinp"), Pathway("rout", "r", load=2)]
    pathways += [Pathway("head", "head", 1)] * bool(heads) + draw(
        st.lists(pathway, min_size=5, max_size=9)
    )
    senses = [Sense("rinp"), Sense("m"), Sense("r", "blank"), Sense("rout", "order", "rinp")]
    layers = [Layer(*each) for each in holds.items()]
    machine = Machine(layers, {p.name: p for p in pathways}.values(), senses, heads)
    # 20 addresses make a table long enough to be indexed.
    return Layout(machine, draw(st.sampled_from([3, 5])), draw(st.sampled_from([2, 20])))


def random_play(layout, rng):
    inputs = [rng.integers(1, layout.symbols, rng.integers(6)) for _ in range(EPISODES)]
    episodes = pack([Episode([*items, 0], (), 0, TICKS) for items in inputs], cells=6)
    return episodes, [rng.integers(g.choices, size=(TICKS, EPISODES)) for g in layout.machine.gates]


@jax.jit
def history(engine, episodes, choices):
    machine = engine.layout.machine

    def tick(memory, step):
        memory = engine.feed(memory, episodes, step[0])
        seen = engine.basis() @ engine.observe(memory)
        exact = (
            engine.readings(memory),
            [engine.value(memory, layer.name) for layer in machine.layers],
            [engine.table(memory, pathway) for pathway in machine.pathways if pathway.plastic],
        )
        return engine.step(memory, episodes, step[1]), (seen, exact)

    return jax.lax.scan(tick, engine.start(episodes), (jnp.arange(TICKS), choices))


@settings(max_examples=20)
@given(layouts(), st.integers(0, 1000))
def test_engines_agree_tick_for_tick(layout, seed):
    codes = layer_codes(layout, "orthogonal", 32, jax.random.key(seed))
    play = random_play(layout, np.random.default_rng(seed))
    _, (seen, exact) = history(SymbolicEngine(layout, codes), *play)
    _, (neural_seen, neural_exact) = history(NeuralEngine(layout, codes), *play)
    jax.tree.map(np.testing.assert_array_equal, exact, neural_exact)
    np.testing.assert_allclose(seen, neural_seen, atol=1e-3)


def thesis_episode(layout, codes, inputs, choices):
    """Equations 2.42 to 2.44 and Algorithms 2.1 and 2.2, for the Reverse machine."""

    def change(weights, x, y):
        return np.outer(np.arctanh(y) - weights @ x, x) / (len(x) * RHO**2)

    weights = {}
    for p in layout.machine.pathways:
        weights[p] = np.zeros((len(codes[p.target]), len(codes[p.source])))
        for k in range(4):
            x, y = codes[p.source][:, k], codes[p.target][:, (k + p.shift) % 4]
            weights[p] += change(weights[p], x, y)
    v = {name: patterns[:, 0] for name, patterns in codes.items()}
    plastic = Pathway("rout", "m", plastic=True)
    for t, (into_rout, into_m, learns) in enumerate(choices):
        if t < len(inputs):
            v["rinp"] = codes["rinp"][:, inputs[t]]
        chosen = {"rinp": 0, "rout": into_rout, "m": into_m}
        opened = [layout.machine.incoming(name)[index] for name, index in chosen.items()]
        recalled = {p.target: np.tanh(weights[p] @ v[p.source]) for p in opened}
        weights[plastic] += learns * change(weights[plastic], v["m"], v["rout"])
        v = recalled
    return v, weights[plastic]


@pytest.mark.parametrize("kind", ["orthogonal", "random"])
def test_neural_engine_computes_the_thesis_equations(kind):
    layout = Layout(tape_machine(), 4, 4)
    codes = layer_codes(layout, kind, 128, jax.random.key(0))
    episodes, choices = random_play(layout, np.random.default_rng(0))
    memory, _ = history(NeuralEngine(layout, codes, kind == "orthogonal"), episodes, choices)
    exact_codes = {name: RHO * np.sign(np.asarray(own, float)) for name, own in codes.items()}
    for e in range(EPISODES):
        inputs = episodes.inputs[: episodes.length[e], e]
        activity, weights = thesis_episode(layout, exact_codes, inputs, np.array(choices)[..., e].T)
        for name, expected in activity.items():
            np.testing.assert_allclose(memory.activity[name][:, e], expected, atol=1e-4)
        np.testing.assert_allclose(memory.weights["rout=m"][..., e], weights, atol=1e-4)


def test_orthogonal_codes_grow_to_fit_the_alphabet():
    codes = layer_codes(Layout(tape_machine(), 40, 3), "orthogonal", 8, jax.random.key(1))["rout"]
    np.testing.assert_allclose(codes.T @ codes, 64 * RHO**2 * np.eye(40), atol=1e-4)
