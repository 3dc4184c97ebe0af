import itertools
import random
from math import inf

import numpy as np
import pytest

from neurotape.nvm.programs.search.one_way.gradient import Policy, exact_gradient
from neurotape.nvm.programs.search.one_way.merging import merge_states
from neurotape.nvm.programs.search.one_way.sample import MAX_EXAMPLES, Sample


def by_gradient(pairs, deadline):
    return exact_gradient(pairs, seed=0, states=16, deadline=deadline)


either_method = pytest.mark.parametrize("learn", [merge_states, by_gradient])


def count_mod_3(x):
    return (4 + x.count(1) % 3,)


def running_sum(x):
    return tuple(1 + total % 3 for total in itertools.accumulate(x))


def replace_12_by_3(x):
    return tuple(bytes(x).replace(b"\1\2", b"\3"))


def spell_out(x):
    return tuple(symbol for code in x for symbol in [300 + code] * code)


def suffix_by_last_symbol(x):
    return (*x, 7, 8 if x[-1] == 1 else 9)


def examples(rule, count=300, lengths=(1, 10), noise=0.0, seed=0, symbols=(1, 2, 3)):
    rng = random.Random(seed)
    inputs = [tuple(rng.choices(symbols, k=rng.randint(*lengths))) for _ in range(count)]
    return [(x, rule(rng.choice(inputs) if rng.random() < noise else x)) for x in inputs]


def run(machine, x):
    state, output, path = 0, (), set()
    for symbol in x:
        if (state, symbol) not in machine.edges:
            return None, path
        path.add((state, symbol))
        emitted, state = machine.edges[state, symbol]
        output += emitted
    return (output + machine.finals[state] if state in machine.finals else None), path


def assert_learned(machine, rule, states):
    assert all(run(machine, x)[0] == y for x, y in examples(rule, 20, (200, 210), seed=1))
    assert {state for state, _ in machine.edges} == set(range(states))


@pytest.mark.parametrize("noise", [0.0, 0.03])
@pytest.mark.parametrize(
    ("learn", "rule", "states"),
    [
        (merge_states, count_mod_3, 3),
        (merge_states, running_sum, 3),
        (merge_states, replace_12_by_3, 2),
        (merge_states, spell_out, 1),
        (merge_states, suffix_by_last_symbol, 2),
        (by_gradient, count_mod_3, 3),
        (by_gradient, running_sum, 3),
        (by_gradient, suffix_by_last_symbol, 2),
    ],
)
def test_learns_the_smallest_machine(learn, rule, states, noise):
    assert_learned(learn(examples(rule, noise=noise), inf), rule, states)


@either_method
def test_an_input_may_have_two_outputs(learn):
    pairs = [((1,), (4,)), *examples(count_mod_3)]
    assert_learned(learn(pairs, inf), count_mod_3, 3)


@either_method
def test_keeps_only_edges_that_right_answers_use(learn):
    pairs = [*examples(running_sum, noise=0.03), ((1, 50, 2, 2), (3, 3, 3, 3))]
    machine = learn(pairs, inf)
    paths = [path for x, y in pairs for answer, path in [run(machine, x)] if answer == y]
    assert set(machine.edges) == set().union(*paths)
    assert learn(pairs, inf) == machine


@either_method
@pytest.mark.parametrize(
    "rule",
    [lambda x: x[::-1], sorted, lambda x: (random.Random(bytes(x)).randint(1, 2),)],
    ids=["reverse", "sort", "random"],
)
def test_gives_up_without_a_small_machine(learn, rule):
    assert learn(examples(rule, lengths=(3, 8), symbols=range(1, 9)), inf) is None


@either_method
def test_gives_up_past_the_deadline_or_without_examples(learn):
    assert learn(examples(count_mod_3), 0.0) is None
    assert learn([], inf) is None


@either_method
def test_inputs_and_outputs_may_be_empty(learn):
    def without_1(x):
        return tuple(symbol for symbol in x if symbol != 1)

    machine = learn(examples(without_1, lengths=(0, 8)), inf)
    assert_learned(machine, without_1, 1)
    assert machine.finals == {0: ()}


def test_a_large_file_is_subsampled_without_losing_a_symbol():
    sample = Sample([*examples(tuple, 20_000, (1, 40)), ((99,) * 30, (99,) * 30)])
    assert len(sample.examples) <= MAX_EXAMPLES
    assert chr(99) in sample.surprisal


def log_probability(policy, weights, x, y):
    """By summing over every choice of the steps that emit."""
    move, emit, final = policy.probabilities(weights)
    total = 0.0
    for emits in itertools.product((0, 1), repeat=len(x) - 1):
        ending = y[sum(emits) :]
        if ending in policy.finals and not (policy.classifies and any(emits)):
            belief, output = np.eye(move.shape[1])[0], iter(y)
            for symbol, emitting in zip(x[:-1], emits, strict=True):
                row, emission = policy.symbols[symbol], next(output) if emitting else ""
                belief = (belief * emit[row, policy.emissions[emission]]) @ move[row]
            total += belief @ final[policy.finals[ending]]
    return np.log(total)


@pytest.mark.parametrize("rule", [count_mod_3, replace_12_by_3, suffix_by_last_symbol])
def test_gradient_matches_finite_differences(rule):
    sample, rng = Sample(examples(rule, 40, (1, 5))), np.random.default_rng(0)
    policy, batch = Policy(sample), sample.examples[::4]
    weights = [rng.normal(size=weight.shape) for weight in policy.initial_weights(3, rng)]
    gradients = policy.gradients(weights, [policy.encode(x, y) for x, y, _ in batch])

    def objective(index, change):
        moved = [weight + change if i == index else weight for i, weight in enumerate(weights)]
        return np.mean([log_probability(policy, moved, x, y) for x, y, _ in batch])

    for index, gradient in enumerate(gradients):
        change = 1e-5 * rng.normal(size=gradient.shape)
        difference = (objective(index, change) - objective(index, -change)) / 2
        assert (gradient * change).sum() == pytest.approx(difference, rel=1e-5, abs=1e-12)
