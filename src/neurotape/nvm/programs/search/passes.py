"""One pass over the input as a one-way transducer: forwards, backwards, or along two tracks."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from neurotape.data.examples import Pair, Symbols
from neurotape.data.symbols import BLANK
from neurotape.nvm.programs.interpreter import tape_of
from neurotape.nvm.programs.program import (
    READERS,
    Is,
    Move,
    Program,
    Reader,
    Rule,
    emitting,
    tidied,
)
from neurotape.nvm.programs.search.corpus import Candidate, Corpus
from neurotape.nvm.programs.search.one_way import table
from neurotape.nvm.programs.search.tables import Action, bits_of, table_rules

Learner = Callable[[list[table.Pair]], table.Transducer | None]


class Pass(NamedTuple):
    direction: int
    tracks: tuple[Reader, Reader] | None = None

    def readings(self, items: Symbols) -> list[Symbols]:
        """What is under the head at each step."""
        if self.tracks is None:
            return [(symbol,) for symbol in items[:: self.direction]]
        tapes = (tape_of(reader, items) for reader in self.tracks)
        return list(itertools.takewhile(any, zip(*tapes, strict=True)))


def in_one_pass(learn: Learner, pairs: Sequence[Pair], corpus: Corpus) -> Iterator[Candidate]:
    for way in [*([Pass(1, corpus.tracks)] if corpus.tracks else []), Pass(1), Pass(-1)]:
        numbers: dict[Symbols, int] = {}
        encoded: list[table.Pair] = [
            (
                [numbers.setdefault(reading, len(numbers) + 1) for reading in way.readings(items)],
                [numbers.setdefault((symbol,), len(numbers) + 1) for symbol in answer],
            )
            for items, answer in pairs
        ]
        if transducer := learn(encoded):
            program = _program(transducer, [(BLANK, BLANK), *numbers], way, corpus)
            yield Candidate(program, bits_of(program, corpus))


def _program(
    transducer: table.Transducer, readings: list[Symbols], way: Pass, corpus: Corpus
) -> Program:
    tables: dict[int, dict[Symbols, Action]] = {}
    for state, final in transducer.finals.items():
        tables.setdefault(state + 1, {})[readings[0]] = (
            emitting(readings[n][0] for n in final),
            None,
        )
    for (state, reading), (emitted, then) in sorted(transducer.edges.items()):
        steps = (*emitting(readings[n][0] for n in emitted), Move("head", way.direction))
        tables.setdefault(state + 1, {})[readings[reading]] = steps, then + 1
    rules = [Rule(0, (), (Move("head", -2 * (way.direction < 0)),), 1)]
    for state, actions in tables.items():
        if way.tracks:
            rules += _track_rules(state, actions)
        else:
            rules += table_rules(state, {key[0]: action for key, action in actions.items()}, corpus)
    return tidied(Program(tuple(rules), corpus.alphabet, way.tracks or READERS))


def _track_rules(state: int, actions: dict[Symbols, Action]) -> list[Rule]:
    """A rule for each set of pairs that share an action and are a product of two sets."""
    seconds: dict[tuple[Action, str], Symbols] = {}
    for first, second in sorted(actions):
        key = actions[first, second], first
        seconds[key] = (*seconds.get(key, ()), second)
    firsts: dict[tuple[Action, Symbols], Symbols] = {}
    for (action, first), readings in seconds.items():
        firsts[action, readings] = (*firsts.get((action, readings), ()), first)
    return [
        Rule(state, (Is("input", first), Is("input2", second)), *action)
        for (action, second), first in firsts.items()
    ]
