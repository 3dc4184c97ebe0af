"""Learn a stochastic transducer by the exact gradient of log expected all-or-nothing reward.

The reward's expectation is P(output | input), so this is the policy gradient with no sampling
noise. Spare states smooth the way to a solution, and are merged away afterwards.
"""

from collections import Counter
from collections.abc import Sequence
from time import monotonic

import numpy as np
from jaxtyping import Float, Int
from scipy.special import softmax

from neurotape.nvm.programs.search.one_way.lattice import Tables, add_expected_counts
from neurotape.nvm.programs.search.one_way.sample import END, MAX_LABELS, MAX_WRONG, Sample, Table
from neurotape.nvm.programs.search.one_way.simplifying import simplified
from neurotape.nvm.programs.search.one_way.table import Pair, Transducer

UPDATES = 800
CHECK_EVERY = 100
LEARNING_RATE = 0.2
WEIGHT_DECAY = 0.01  # a share of each weight, by the last update: it stops states from memorising
BATCH = 64
BATCH_CELLS = 3000  # of lattice: long examples come in smaller batches
LONGEST_ENDING = 3
MAX_WEIGHTS = 300_000
REPAIRABLE = 0.4  # the share of wrong answers from which merging can still recover

Encoded = tuple[
    Int[np.ndarray, " inputs"], Int[np.ndarray, " outputs"], Int[np.ndarray, " endings"]
]
Weights = list[Float[np.ndarray, "..."]]


def exact_gradient(
    pairs: Sequence[Pair], seed: int, states: int, deadline: float
) -> Transducer | None:
    """The simplest machine that one run of Adam on so many `states` leads to, if any."""
    sample, rng = Sample(pairs), np.random.default_rng(seed)
    policy = Policy(sample)
    examples = [policy.encode(x, y) for x, y, _ in sample.examples]
    reachable = [example for example in examples if _cells(example) > 0]
    size = len(policy.symbols) * states * (states + len(policy.emissions))
    if len(reachable) < (1 - MAX_WRONG) * len(examples) or size > MAX_WEIGHTS:
        return None
    examples = [example for example in reachable if _cells(example) <= BATCH_CELLS]
    if not examples or not policy.symbols:
        return None
    cells = np.array([_cells(example) for example in examples])

    weights = policy.initial_weights(states, rng)
    means, squares = ([np.zeros_like(weight) for weight in weights] for _ in range(2))
    best = sample.fit({})
    for update in range(1, UPDATES + 1):
        if monotonic() > deadline:
            return None
        # Short inputs first: on long ones, an untrained machine has forgotten where it started.
        pool = min(len(examples), BATCH + int(len(examples) * (0.1 + 1.5 * update / UPDATES)))
        batch = rng.integers(pool, size=BATCH)
        batch = batch[cells[batch].cumsum() <= BATCH_CELLS]
        gradients = policy.gradients(weights, [examples[index] for index in batch])
        decay = WEIGHT_DECAY * update / UPDATES  # any sooner, and parity's faint start is lost
        rate = LEARNING_RATE * (1 - 0.99**update) ** 0.5 / (1 - 0.9**update)
        for weight, gradient, mean, square in zip(weights, gradients, means, squares, strict=True):
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient**2 - square)
            weight += rate * mean / (np.sqrt(square) + 1e-8) - decay * weight
        if update % CHECK_EVERY == 0:
            fit = sample.fit(policy.greedy(weights))
            if fit.bits < best.bits:
                best = fit
            elif best.wrong < MAX_WRONG / 2 * sample.size:
                break
    if best.wrong > REPAIRABLE * sample.size:
        return None
    return sample.transducer(simplified(sample, best, not sample.classifies, deadline))


class Policy:
    """A stochastic transducer's choices, and their probabilities as a function of its weights."""

    def __init__(self, sample: Sample) -> None:
        self.classifies = sample.classifies  # a label is then one choice, made at the end
        self.symbols = _numbered(sorted({c for x, _, _ in sample.examples for c in x[:-1]}))
        emitted = [] if self.classifies else sorted(sample.surprisal.keys() - {END})
        self.emissions = _numbered(["", *emitted])
        endings = Counter(ending for _, y, _ in sample.examples for ending in self._endings(y))
        self.finals = _numbered([ending for ending, _ in endings.most_common(MAX_LABELS)])
        self.copies = np.array([[[a == b] for b in self.emissions] for a in self.symbols])
        read = sum(len(x) - 1 for x, _, _ in sample.examples)
        self.silence = max(0.0, 1 - sum(len(y) - 1 for _, y, _ in sample.examples) / (read + 1))

    def _endings(self, y: str) -> list[str]:
        longest = min(len(y), LONGEST_ENDING + len(END))
        return [y] if self.classifies else [y[-k:] for k in range(1, longest + 1)]

    def encode(self, x: str, y: str) -> Encoded:
        return (
            np.array([self.symbols[c] for c in x[:-1]], np.int64),
            np.array([] if self.classifies else [self.emissions[c] for c in y[:-1]], np.int64),
            np.array([self.finals.get(ending, -1) for ending in self._endings(y)], np.int64),
        )

    def initial_weights(self, states: int, rng: np.random.Generator) -> Weights:
        """Moves start far from uniform, or the state soon says nothing about the input."""
        symbols, emissions = len(self.symbols), len(self.emissions)
        shared_emit = np.zeros((emissions, states))
        shared_emit[0] = np.log(emissions * (0.02 + self.silence))
        return [
            rng.normal(size=(symbols, states, states)),
            np.zeros((states, states)),
            0.1 * rng.normal(size=(symbols, emissions, states)),
            shared_emit,
            np.zeros(states),
            0.1 * rng.normal(size=(len(self.finals), states)),
        ]

    def probabilities(self, weights: Weights) -> Tables:
        """Terms that all symbols share let a rare symbol behave like the rest."""
        move, shared_move, emit, shared_emit, copy, final = weights
        return (
            softmax(move + shared_move, axis=2),
            softmax(emit + shared_emit + self.copies * copy, axis=1),
            softmax(final, axis=0),
        )

    def gradients(self, weights: Weights, batch: Sequence[Encoded]) -> Weights:
        """Of the batch's mean log P(output | input)."""
        tables = self.probabilities(weights)
        counts = np.zeros_like(tables[0]), np.zeros_like(tables[1]), np.zeros_like(tables[2])
        for x, y, endings in batch:
            add_expected_counts(x, y, endings, tables, counts)
        move, emit, final = (
            (count - table * count.sum(axis, keepdims=True)) / len(batch)
            for count, table, axis in zip(counts, tables, (2, 1, 0), strict=True)
        )
        return [move, move.sum(0), emit, emit.sum(0), (emit * self.copies).sum((0, 1)), final]

    def greedy(self, weights: Weights) -> Table:
        move, emit, final = self.probabilities(weights)
        emissions, finals = list(self.emissions), list(self.finals)
        table = {(state, END): (finals[k], 0) for state, k in enumerate(final.argmax(0))}
        for symbol, targets, choices in zip(
            self.symbols, move.argmax(2), emit.argmax(1), strict=True
        ):
            for state, (target, choice) in enumerate(zip(targets, choices, strict=True)):
                table[state, symbol] = emissions[choice], int(target)
        return table


def _numbered(texts: Sequence[str]) -> dict[str, int]:
    return {text: index for index, text in enumerate(texts)}


def _cells(example: Encoded) -> int:
    """The size of its lattice, which is not positive if the output is too long to be emitted."""
    x, y, endings = example
    return (len(x) + 1) * min(len(x) + 1, len(x) - len(y) + len(endings))
