"""The examples that a learner works on, and a machine's description length on them.

Sequences are strings here, a character a symbol, as Python slices, hashes and compares those
fastest. Each ends in `END`, so that a state's final output is one more edge.
"""

from collections import Counter
from collections.abc import Sequence
from math import log2
from typing import NamedTuple

from neurotape.nvm.programs.search.one_way.table import Pair, Transducer

END = "\0"
MAX_EXAMPLES = 4000
MAX_SYMBOLS = 80_000
MAX_LABELS = 32  # with more distinct outputs than this, the rule is not a classifier
MAX_WRONG = 0.1  # the share of the examples that a machine may get wrong
EXCEPTION_BITS = 6  # to point out a wrong label, if about one in 64 is

Edge = tuple[int, str]
Table = dict[Edge, tuple[str, int]]


class Example(NamedTuple):
    input: str
    output: str
    copies: int


class Fit(NamedTuple):
    bits: float  # of the table, and of the examples that it gets wrong
    wrong: int
    table: Table  # only the edges that right answers use
    uses: Counter[Edge]


class Sample:
    """A bounded number of distinct examples, shortest first, with each input's commonest output."""

    def __init__(self, pairs: Sequence[Pair]) -> None:
        counts = Counter((_text(x), _text(y)) for x, y in _subsample(pairs))
        commonest: dict[str, Example] = {}
        for (x, y), copies in counts.most_common():
            commonest.setdefault(x, Example(x, y, copies))
        self.examples = sorted(commonest.values(), key=lambda example: len(example.input))
        self.size = sum(example.copies for example in self.examples)
        self.contradicted = counts.total() - self.size
        emitted = Counter("".join(example.output[:-1] for example in self.examples))
        self.surprisal = {c: log2((emitted.total() + 1) / n) for c, n in emitted.items()}
        self.surprisal[END] = 1.0
        # The bits of a plain list of the outputs, which a machine has to beat.
        self.listed = sum(self.bits(example.output) for example in self.examples)
        outputs = Counter(example.output for example in self.examples)
        labels = outputs.most_common(min(MAX_LABELS, 1 + len(self.examples) // 8))
        nearly_all = (1 - MAX_WRONG) * len(self.examples)
        self.classifies = sum(n for _, n in labels) >= nearly_all
        growths = Counter(len(y) - len(x) for x, y, _ in self.examples)
        self.keeps_pace = max(growths.values(), default=0) >= nearly_all  # a symbol for a symbol

    def bits(self, text: str) -> float:
        return sum(map(self.surprisal.__getitem__, text))

    def emission_bits(self, edge: Edge, emitted: str) -> float:
        """A copy of the symbol read costs one bit, as `END` does."""
        return self.bits(emitted.replace(edge[1], END))

    def fit(self, table: Table) -> Fit:
        uses: Counter[Edge] = Counter()
        bits, wrong = 0.0, 0
        for x, y, copies in self.examples:
            state, written, path = 0, 0, []
            for symbol in x:
                step = table.get(edge := (state, symbol))
                if step is None or not y.startswith(step[0], written):
                    break
                path.append(edge)
                written, state = written + len(step[0]), step[1]
            if written == len(y) and len(path) == len(x):
                uses.update(path)
            else:
                bits, wrong = bits + copies * EXCEPTION_BITS + self.bits(y), wrong + copies
        used = {edge: table[edge] for edge in uses}
        target_bits = log2(1 + len(states_of(used)))
        for edge, (emitted, _) in used.items():
            bits += 1 + target_bits + self.emission_bits(edge, emitted)
        return Fit(bits, wrong, used, uses)

    def transducer(self, fit: Fit) -> Transducer | None:
        """The machine, unless it is often wrong or no shorter than a list of the outputs."""
        if fit.wrong + self.contradicted > MAX_WRONG * self.size or fit.bits >= self.listed:
            return None
        number = {state: index for index, state in enumerate(states_of(fit.table))}
        machine = Transducer({}, {})
        for (state, symbol), (emitted, target) in sorted(fit.table.items()):
            if symbol == END:
                machine.finals[number[state]] = tuple(map(ord, emitted[:-1]))
            else:
                machine.edges[number[state], ord(symbol)] = tuple(map(ord, emitted)), number[target]
        return machine


def states_of(table: Table) -> list[int]:
    return sorted({0, *(state for state, _ in table), *(target for _, target in table.values())})


def _text(symbols: Sequence[int]) -> str:
    return "".join(map(chr, symbols)) + END


def _subsample(pairs: Sequence[Pair]) -> Sequence[Pair]:
    """Short inputs tell states apart, and long ones reach them all: half of the budget to each."""
    symbols = sum(len(x) for x, _ in pairs)
    if len(pairs) <= MAX_EXAMPLES and symbols <= MAX_SYMBOLS:
        return pairs
    stride = 1 + 2 * max(len(pairs) // MAX_EXAMPLES, symbols // MAX_SYMBOLS)
    chosen: list[Pair] = []
    seen: set[int] = set()
    spent = 0
    for rank, pair in enumerate(sorted(pairs, key=lambda pair: len(pair[0]))):
        spent += len(pair[0])
        short = 2 * rank < MAX_EXAMPLES and 2 * spent < MAX_SYMBOLS
        if short or rank % stride == 0 or not seen.issuperset(pair[0]):
            chosen.append(pair)
            seen.update(pair[0])
    return chosen
