"""Reads a finite-state program off a trained controller, and minimises it."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from jaxtyping import Array, Int

from neurotape.nvm.episodes import Episodes
from neurotape.nvm.machine import OUTPUT, Layout
from neurotape.nvm.programs.execution import execute, load_inputs
from neurotape.nvm.programs.gate_table import (
    Action,
    Behaviour,
    GateRule,
    GateTable,
    Situation,
    with_states,
)
from neurotape.nvm.programs.search.reward.attempt import Trained
from neurotape.nvm.programs.search.reward.grouping import rules_for, test_cost
from neurotape.nvm.programs.search.reward.ladder import Pair

GUIDING_EXAMPLES = 256
_MOST_STATES = 16
_MOST_EDITS = 3000


def extract(trained: Trained, layout: Layout) -> GateTable | None:
    """The controller's greedy behaviour on its lesson, or None if that has too many states.

    What was just emitted becomes part of the state, so that the states are all of its control.
    """
    senses, variation = layout.machine.senses, trained.training.variation
    assert variation is not None
    bounds = np.cumsum([layout.readings(sense) for sense in senses])
    blocks = np.split(np.asarray(trained.features), bounds, axis=1)[:-1]
    readings = np.stack([block.argmax(axis=1) for block in blocks], axis=-1)
    readings *= np.asarray(variation.gains > 0)[None, None]
    control = [0] + [index for index, sense in enumerate(senses) if sense.layer == OUTPUT]
    rest = [index for index in range(len(senses)) if index not in control]
    _, states = np.unique(
        readings[..., control].reshape(-1, len(control)), axis=0, return_inverse=True
    )
    states = states.reshape(*readings.shape[:2], 1)  # the start, all zeros, sorts first
    situations = np.concatenate([states, readings[..., rest]], axis=-1)
    actions = np.stack(trained.choices, axis=-1)
    actions[:-1, :, :1] = states[1:]
    machine = replace(layout.machine, senses=tuple(senses[index] for index in [0, *rest]))
    program = GateTable(with_states(machine, _MOST_STATES), layout.symbols, ())
    halts = np.array([pathway.halts for pathway in machine.incoming(OUTPUT)])
    running = np.array(trained.running)
    running[-1] &= halts[actions[-1, :, 1]]  # otherwise the state that follows is unknown
    steps = zip(
        *(map(tuple, array[running].tolist()) for array in (situations, actions)), strict=True
    )
    seen = dict(steps)
    known = {situation[0] for situation in seen}
    # An episode that ran out of ticks may end by entering a state that never acted.
    closed = ((s, a if a[0] in known else (s[0], *a[1:])) for s, a in seen.items())
    behaviour = _renumbered(closed, program)
    if max(action[0] for action in behaviour.values()) >= _MOST_STATES:
        return None
    return replace(program, rules=rules_for(behaviour, program.layout))


def _renumbered(steps: Iterable[tuple[Situation, Action]], program: GateTable) -> Behaviour:
    """Number the states in order of first use, and close the other gates when halting."""
    numbers: dict[int, int] = {0: 0}
    behaviour = {}
    for situation, action in steps:
        state = numbers.setdefault(situation[0], len(numbers))
        if program.halts(action):
            action = (situation[0], action[1], *[0] * (len(action) - 2))
        following = numbers.setdefault(action[0], len(numbers))
        behaviour[state, *situation[1:]] = (following, *action[1:])
    return behaviour


class _Candidate(NamedTuple):
    program: GateTable
    behaviour: Behaviour
    right: list[bool]
    ticks: Int[Array, " examples"]

    @property
    def cost(self) -> tuple[int, ...]:
        rules = self.program.rules
        return (
            self.right.count(False),
            len(rules) + len(self.program.states),
            test_cost(rules, self.program.layout),
            int(self.ticks.sum()),
            sum(len(self.program.opened(r.action)) + (r.action[0] != r.state) for r in rules),
        )


def minimise(program: GateTable, pairs: Sequence[Pair]) -> GateTable:
    """Merge states, share actions and close gates, while every right answer stays right.

    Controllers have many harmless quirks, so textbook minimisation, which keeps each gate of each
    tick, would merge little. Here an edit is judged by running the examples.
    """
    episodes = load_inputs([items for items, _ in pairs], GUIDING_EXAMPLES)
    targets = [list(answer) for _, answer in pairs]
    best = _try(program, episodes, targets, None)
    budget = _MOST_EDITS
    while best and budget:
        before = best
        for edited in itertools.islice(_edits(best), budget):
            budget -= 1
            candidate = _try(edited, episodes, targets, best)
            if candidate and candidate.cost < best.cost:
                best = candidate
                break
        if best is before:
            break
    return best.program if best else program


def _try(
    program: GateTable, episodes: Episodes, targets: list[list[int]], best: _Candidate | None
) -> _Candidate | None:
    """Run the examples, and regroup the rules from what the right answers used."""
    limit = best and max(int(best.ticks.max()) + 8, 32)
    execution = execute(program, episodes, limit=limit)
    right = [got == wanted for got, wanted in zip(execution.answers(), targets, strict=False)]
    if not any(right) or (
        best and any(was > now for was, now in zip(best.right, right, strict=True))
    ):
        return None
    readings, rules, _, running = execution.steps
    counted = running & np.pad(right, (0, episodes.size - len(right)))[None]
    cases = dict(
        zip(
            map(tuple, readings.swapaxes(1, 2)[counted].tolist()),
            rules[counted].tolist(),
            strict=True,
        )
    )
    behaviour = _renumbered(
        ((case, program.rules[rule].action) for case, rule in cases.items()), program
    )
    regrouped = replace(program, rules=rules_for(behaviour, program.layout))
    return _Candidate(regrouped, behaviour, right, counted.sum(axis=0))


def _edits(best: _Candidate) -> Iterator[GateTable]:
    program, rules = best.program, best.program.rules
    for survivor, dropped in itertools.permutations(program.states, 2):
        yield replace(
            program, rules=rules_for(_merged(best.behaviour, survivor, dropped), program.layout)
        )
    for index, rule in enumerate(rules):
        for action in _simpler_actions(rule, program):
            yield replace(
                program, rules=(*rules[:index], GateRule(rule.when, action), *rules[index + 1 :])
            )


def _merged(behaviour: Behaviour, survivor: int, dropped: int) -> Behaviour:
    """Make two states one. Where both met a situation, it acts as `kept` did."""

    def renamed(values: tuple[int, ...]) -> tuple[int, ...]:
        return (min(survivor, dropped), *values[1:]) if values[0] in (survivor, dropped) else values

    survivor_last = sorted(behaviour.items(), key=lambda case: case[0][0] == survivor)
    return {renamed(situation): renamed(action) for situation, action in survivor_last}


def _simpler_actions(rule: GateRule, program: GateTable) -> list[Action]:
    action = rule.action
    others = [other.action for other in program.rules if other.state == rule.state]
    others += [other.action for other in program.rules if program.halts(other.action)][:1]
    others += [(*action[:gate], 0, *action[gate + 1 :]) for gate in range(1, len(action))]
    others += [(state, *action[1:]) for state in program.states]
    others += [other.action for other in program.rules]
    return [other for other in dict.fromkeys(others) if other != action]
