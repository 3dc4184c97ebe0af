"""Complete a partial transducer by evidence-driven state merging, in the red-blue framework.

The prefix tree is never built. Examples run through the table until they reach a missing, blue
edge, and wait there. The busiest blue edge is then merged into a red state, or gets a new one.
Lang, Pearlmutter and Price (1998) give the framework, and Oncina, García and Vidal (1993) the
outputs: an edge emits at most what all its examples' outputs have in common.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from math import inf, log2, sqrt
from statistics import median_low
from time import monotonic

from neurotape.nvm.programs.search.one_way.sample import (
    END,
    EXCEPTION_BITS,
    MAX_WRONG,
    Edge,
    Example,
    Sample,
    Table,
    states_of,
)

PROBES = 200  # examples that judge a merge
SURPRISE = 3  # bits by which a merge may predict the next outputs worse than chance does
SETTLED = 8  # examples that must agree on an edge's next output, for another to be a conflict


@dataclass
class Blue:
    """What is left of the examples that wait at an edge."""

    waiting: list[Example] = field(default_factory=list)
    by_input: dict[str, Example] = field(default_factory=dict)
    next_outputs: Counter[str] = field(default_factory=Counter)


class RedBlue:
    """One attempt, which expects a share `noise` of wrong labels and may add `new_states`.

    An `onward` machine emits as early as it can, and any other only at the end.
    """

    def __init__(
        self, sample: Sample, table: Table, noise: float, onward: bool, new_states: int
    ) -> None:
        self.sample, self.noise, self.onward, self.new_states = sample, noise, onward, new_states
        self.table = dict(table)
        self.red = states_of(table)
        self.blue: defaultdict[Edge, Blue] = defaultdict(Blue)
        self.traits = Counter(trait for item in table.items() for trait in _traits(*item))
        self.wrong = 0
        self.work = 0  # examples run
        self._advance(0, sample.examples)

    def complete(self, max_work: int, deadline: float) -> Table | None:
        """The table with every edge that examples reach, unless too many of them go wrong."""
        while self.blue:
            hopeless = self.wrong > MAX_WRONG * self.sample.size
            if hopeless or self.work > max_work or monotonic() > deadline:
                return None
            edge = max(self.blue, key=lambda edge: len(self.blue[edge].waiting))
            waiting = self.blue.pop(edge).waiting
            if step := self._choose(edge, waiting):
                self.table[edge] = step
                self.traits.update(_traits(edge, step))
                self._advance(edge[0], waiting)
            else:
                self.wrong += _copies(waiting)
        return self.table

    def _choose(self, edge: Edge, waiting: list[Example]) -> tuple[str, int] | None:
        if edge[1] == END:
            return _commonest(waiting, slice(None))[0], 0
        probes = sorted(waiting, key=lambda example: len(example.input))[:PROBES]
        prefix = self._common_prefix(probes) if self.onward else ""
        shortest = 0
        if self.sample.keeps_pace:
            # Leave a symbol for each one unread, as an input that ended here would require.
            lead = median_low(len(y) - len(x) for x, y, _ in probes)
            prefix = prefix[: max(0, lead + 1)]
            shortest = len(prefix) if len(probes) >= SETTLED else 0
        best, chosen = -inf, None
        for length in range(shortest, len(prefix) + 1):
            cost = self.sample.emission_bits(edge, prefix[:length]) / 2
            for target in self.red:
                self.table[edge] = step = prefix[:length], target
                score = self._evidence(edge, probes) - cost
                if score > -inf:
                    score += sum(log2(0.5 + self.traits[trait]) for trait in _traits(edge, step))
                if score > best:
                    best, chosen = score, step
        del self.table[edge]
        if chosen is None and self.new_states and _copies(waiting) > 1:
            self.new_states -= 1
            self.red.append(self.red[-1] + 1)
            return prefix, self.red[-1]
        return chosen

    def _tolerated(self, examples: int) -> float:
        """The most conflicts that noise would plausibly cause: a binomial's upper tail."""
        mean = self.noise * examples
        return mean + 2.5 * sqrt(mean) + 0.6

    def _common_prefix(self, probes: list[Example]) -> str:
        prefix, total = "", _copies(probes)
        while True:
            longer, agreeing = _commonest(probes, slice(len(prefix) + 1))
            if longer[-1] == END or total - agreeing > self._tolerated(total):
                return prefix
            prefix = longer
            probes = [probe for probe in probes if probe.output.startswith(prefix)]

    def _run(self, state: int, x: str, y: str) -> tuple[Edge | None, int, int]:
        """The blue edge reached, if any, and the symbols read and written; -1 for a conflict."""
        self.work += 1
        written = 0
        for read, symbol in enumerate(x):
            step = self.table.get((state, symbol))
            if step is None:
                return (state, symbol), read, written
            if not y.startswith(step[0], written):
                return None, read, -1
            written, state = written + len(step[0]), step[1]
        return None, len(x), written

    def _advance(self, state: int, examples: Sequence[Example]) -> None:
        for x, y, copies in examples:
            edge, read, written = self._run(state, x, y)
            if edge:
                blue, rest = self.blue[edge], Example(x[read:], y[written:], copies)
                blue.waiting.append(rest)
                blue.next_outputs[rest.output[0]] += 1
                if copies >= blue.by_input.get(rest.input, rest).copies:
                    blue.by_input[rest.input] = rest
            elif written < 0:
                self.wrong += copies

    def _evidence(self, edge: Edge, probes: list[Example]) -> float:
        """The bits of output that the edge's trial step explains, or -inf if it is refuted.

        A probe that reaches another blue edge is judged by a twin there, with the same input left,
        or else by whether the examples there foresee its next output.
        """
        evidence, foresight, conflicts, tested = 0.0, 0.0, 0, 0
        limit = self._tolerated(_copies(probes))
        emitted = len(self.table[edge][0])
        arrived: dict[tuple[int, str], Example] = {}
        for x, y, copies in probes:
            reached, read, written = self._run(edge[0], x, y)
            checked = written > emitted
            if reached:
                blue, rest = self.blue.get(reached), x[read:]
                twin = (blue and blue.by_input.get(rest)) or arrived.get((reached[0], rest))
                if twin:
                    copies, checked = min(copies, twin.copies), True
                    written = len(y) if twin.output == y[written:] else -1
                else:
                    arrived[reached[0], rest] = Example(rest, y[written:], copies)
                    if blue and self.onward:
                        count, agreeing = len(blue.waiting), blue.next_outputs[y[written]]
                        chance = 2 ** -self.sample.surprisal[y[written]]
                        foresight += log2((agreeing / chance + 1) / (count + 1))
                        dissent = count - max(blue.next_outputs.values())
                        if count >= SETTLED and dissent <= min(self._tolerated(count), count / 5):
                            checked, written = True, written if 2 * agreeing > count else -1
            if written < 0:
                evidence -= EXCEPTION_BITS * copies
                conflicts, tested = conflicts + copies, tested + copies
                if conflicts > limit:
                    return -inf
            else:
                evidence += self.sample.bits(y[:written])
                tested += copies * checked
        surprised = self.new_states and foresight < -SURPRISE
        return -inf if surprised or conflicts > self._tolerated(tested) else evidence + foresight


def _copies(examples: Sequence[Example]) -> int:
    return sum(example.copies for example in examples)


def _commonest(examples: Sequence[Example], part: slice) -> tuple[str, int]:
    votes: Counter[str] = Counter()
    for _, y, copies in examples:
        votes[y[part]] += copies
    return votes.most_common(1)[0]


def _traits(edge: Edge, step: tuple[str, int]) -> list[tuple[object, ...]]:
    """Where evidence is thin, an edge should resemble others of its state or of its symbol."""
    (state, symbol), (emitted, target) = edge, step
    pattern = emitted.replace(symbol, END)
    return [
        ("target", state, target),
        ("target", symbol, target),
        ("emits", state, pattern),
        ("emits", symbol, pattern),
        ("length", state, len(emitted)),
        ("loops", symbol, state == target),
    ]
