"""From what a program did in the situations it met, the fewest rules that do the same.

The rules also decide the situations that it never met: a symbol never seen in some state is
treated like most of the others.
"""

import itertools
from collections.abc import Sequence

from neurotape.nvm.machine import PADDING, Layout
from neurotape.nvm.programs.gate_table import Action, Behaviour, GateRule, Situation

Cases = list[tuple[Situation, Action]]

# A test of one particular symbol is likelier to be an accident of the examples.
_TEST_COST = {"blank": 1, "order": 2, "pattern": 4}


def rules_for(behaviour: Behaviour, layout: Layout) -> tuple[GateRule, ...]:
    rules = []
    for state, group in itertools.groupby(sorted(behaviour.items()), key=lambda case: case[0][0]):
        cases = list(group)
        for when, action in _tree(cases, _deciding_senses(cases, layout), layout):
            rules.append(GateRule({0: (state,), **dict(sorted(when.items()))}, action))
    return tuple(rules)


def test_cost(rules: Sequence[GateRule], layout: Layout) -> int:
    senses = layout.machine.senses
    return sum(_TEST_COST[senses[sense].kind] for rule in rules for sense in rule.when if sense)


def _deciding_senses(cases: Cases, layout: Layout) -> tuple[int, ...]:
    """The cheapest senses whose readings are enough to tell the action."""
    senses = layout.machine.senses
    varying = [s for s in range(1, len(senses)) if len({case[s] for case, _ in cases}) > 1]
    subsets = (c for n in range(len(varying) + 1) for c in itertools.combinations(varying, n))

    def decides(subset: tuple[int, ...]) -> bool:
        seen: dict[Situation, Action] = {}
        return all(
            seen.setdefault(tuple(situation[s] for s in subset), action) == action
            for situation, action in cases
        )

    by_cost = sorted(subsets, key=lambda subset: sum(_TEST_COST[senses[s].kind] for s in subset))
    return next(filter(decides, by_cost))


def _tree(cases: Cases, senses: tuple[int, ...], layout: Layout) -> list[GateRule]:
    if len({action for _, action in cases}) == 1:
        return [GateRule({}, cases[0][1])]
    splits = (_split(cases, sense, senses, layout) for sense in senses)
    return min(splits, key=lambda rules: (len(rules), test_cost(rules, layout)))


def _split(cases: Cases, sense: int, senses: tuple[int, ...], layout: Layout) -> list[GateRule]:
    """Test one sense first, and group the readings that lead to the same rules."""
    others = tuple(other for other in senses if other != sense)
    by_reading: dict[int, Cases] = {}
    for case in cases:
        by_reading.setdefault(case[0][sense], []).append(case)
    branches: list[tuple[list[int], list[GateRule]]] = []
    # The best attested readings come first, and the sparser ones join whichever fits them.
    for reading, subset in sorted(by_reading.items(), key=lambda item: -len(item[1])):
        fitting = next((readings for readings, rules in branches if _obeys(subset, rules)), None)
        if fitting is None:
            branches.append(([reading], _tree(subset, others, layout)))
        else:
            fitting.append(reading)
    if len(branches) == 1:
        return branches[0][1]
    commonest = max((group for group, _ in branches), key=lambda group: len(set(group) - {PADDING}))
    commonest += set(range(layout.readings(layout.machine.senses[sense]))) - by_reading.keys()
    return [
        GateRule({sense: tuple(sorted(readings)), **when}, action)
        for readings, rules in sorted(branches, key=lambda branch: min(branch[0]))
        for when, action in rules
    ]


def _obeys(cases: Cases, rules: list[GateRule]) -> bool:
    return all(
        rule.action == action
        for situation, action in cases
        for rule in rules
        if all(situation[sense] in readings for sense, readings in rule.when.items())
    )
