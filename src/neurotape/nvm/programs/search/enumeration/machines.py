"""Machines as combinations of parts, each with what it lets a state test and a rule do."""

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

from neurotape.data.symbols import BLANK
from neurotape.nvm.programs.program import READERS, Compare, Is, Place, Reader, Relation, Test
from neurotape.nvm.programs.search.corpus import Corpus
from neurotape.nvm.programs.search.enumeration.backtracking import (
    COPY,
    COUNT,
    HALT,
    KEEP,
    MOST_STATES,
    SAME,
)

Control = tuple[int, int, int, int]  # the register's fate, each head's move, and the next state

_LARGEST_TABLE = 500


class Motion(NamedTuple):
    """How the first head may move, and the bits of each move."""

    bits: float
    moves: dict[int, float]


class Memory(NamedTuple):
    """What a machine has beside its first head: a register, or a second reader."""

    bits: float
    place: Place | None = None
    fates: dict[int, float] = {KEEP: 0}  # noqa: RUF012
    readers: tuple[Reader, Reader] = READERS
    moves: dict[int, float] = {0: 0}  # noqa: RUF012


class View(NamedTuple):
    """What a state tests: the first of these cases that holds, or else one more.

    With `table`, it tells every symbol apart instead.
    """

    bits: float
    cases: tuple[Test, ...] = ()
    table: bool = False


class Machine(NamedTuple):
    motion: Motion
    memory: Memory
    states: int

    @property
    def bits(self) -> float:
        return self.motion.bits + self.memory.bits

    @property
    def share(self) -> int:
        """Of the search's work. Most rules that people ask for go one way, in few states."""
        return 4 if len(self.motion.moves) == 1 and self.states < MOST_STATES else 1

    def controls(self) -> list[tuple[float, Control]]:
        """Cheapest first."""
        jumps = {SAME: 0.5} | {
            state: 1.5 + math.log2(max(state, 1)) for state in range(self.states)
        }
        parts = (self.memory.fates, self.motion.moves, self.memory.moves, jumps)
        found = [(0.5, (KEEP, 0, 0, HALT))]
        for (fate, a), (move, b), (move2, c), (jump, d) in itertools.product(
            *(part.items() for part in parts)
        ):
            if (fate, move, move2, jump) != (KEEP, 0, 0, SAME):
                shared = self.memory.readers[1].head == "head"
                found.append((a + b + c + d, (fate, move, move if shared else move2, jump)))
        return sorted(found)

    def views(self, corpus: Corpus) -> list[View]:
        """Cheapest first. The first tests nothing."""
        blank, other = Is("input", (BLANK,)), self.memory.place
        found = [View(1.0), View(1.0, (blank,))]
        found += [View(1.5 + group.bits, (blank, group.test)) for group in corpus.literals]
        found += [View(1.5 + group.bits, (blank, group.test)) for group in corpus.classes]
        # A table teaches nothing unless its symbols recur.
        uses = sum(len(items) for items, _ in corpus.pairs)
        if 2 * len(corpus.presence) <= uses and len(corpus.symbols) <= _LARGEST_TABLE:
            found.append(View(3.0, table=True))
        if other:
            empty = Is(other, (BLANK,))
            relations: dict[Relation, float] = {"=": 1.5, ">": 2.0, "<": 2.0}
            tests = [(Compare("input", name, other), bits) for name, bits in relations.items()]
            found += [View(bits, (blank, test)) for test, bits in tests]
            found += [View(bits + 1, (blank, empty, test)) for test, bits in tests]
            found += [View(3.0, (blank, empty)), View(3.5, (blank, tests[2][0], tests[0][0]))]
            # A counter that comes round to blank has finished, wherever the head is.
            found.append(
                View(1.0 if COUNT in self.memory.fates else 2.0, (empty, blank, tests[0][0]))
            )
        return sorted(found, key=lambda view: view.bits)


def machines_for(corpus: Corpus) -> list[Machine]:
    """Every motion with every memory. Only the separator of two tracks depends on the examples."""
    motions = [Motion(0.0, {1: 0.0}), Motion(1.0, {1: 0.7, -1: 1.5, 0: 2.5})]
    # With fewer states to try, the same work reaches programs with more rules.
    parts = itertools.product(motions, _memories(corpus), (2, MOST_STATES))
    return list(itertools.starmap(Machine, parts))


def _memories(corpus: Corpus) -> Iterator[Memory]:
    yield Memory(0.0)
    yield Memory(1.5, "register", {KEEP: 0.7, COPY: 1.0})
    yield Memory(3.0, "register", {KEEP: 0.5, COUNT: 1.0})
    yield Memory(3.0, "input2", readers=(READERS[0], Reader("input2", "head", "rest")))
    yield Memory(4.0, "input2", moves={0: 1.0, 1: 1.3, -1: 2.5})
    if corpus.tracks:
        yield Memory(2.0, "input2", readers=corpus.tracks)
