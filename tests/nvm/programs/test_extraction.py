import itertools
from dataclasses import replace

from hypothesis import given
from hypothesis import strategies as st
from support import EMIT, HALT, LEFT, RIGHT, SILENT, STAY, reversing_table

from neurotape.nvm.machine import Layout
from neurotape.nvm.programs.execution import answers
from neurotape.nvm.programs.gate_table import GateRule
from neurotape.nvm.programs.lifting import lift
from neurotape.nvm.programs.listing import lines
from neurotape.nvm.programs.search.reward.extraction import minimise
from neurotape.nvm.programs.search.reward.grouping import rules_for
from neurotape.nvm.programs.search.reward.ladder import program_machine

LAYOUT = Layout(program_machine((), None), 10, 1)  # senses: state, rinp blank, rout blank, rinp
situations = st.tuples(st.integers(0, 1), st.integers(0, 1), st.integers(0, 1), st.integers(0, 9))


@given(st.dictionaries(situations, st.tuples(st.integers(0, 2)), min_size=1, max_size=25))
def test_exactly_one_rule_fits_each_situation_and_keeps_what_was_seen(behaviour):
    rules = rules_for(behaviour, LAYOUT)
    states = {situation[0] for situation in behaviour}
    for situation in itertools.product(states, range(2), range(2), range(10)):
        (action,) = (a for when, a in rules if all(situation[s] in when[s] for s in when))
        assert behaviour.get(situation, action) == action


def test_symbols_are_grouped_and_an_unseen_one_joins_the_most():
    behaviour = {
        (0, 1, 0, s): (0, EMIT if s > 3 else SILENT, RIGHT) for s in (1, 2, 3, 4, 5, 6, 8, 9)
    }
    behaviour[0, 0, 0, 0] = (0, HALT, STAY)
    program = replace(reversing_table(), rules=rules_for(behaviour, LAYOUT))
    assert [line.condition for line in lines(lift(program, "123456789"))] == [
        "input is blank",
        "input is '1'..'3'",
        "input is '4'..'9'",
    ]


def test_minimising_removes_a_needless_state_and_a_needless_test():
    seek, turn, _, halt = reversing_table().rules
    rules = (
        seek,
        turn,
        halt,
        GateRule({0: (1,), 3: (1, 2, 3, 4)}, (2, EMIT, LEFT)),
        GateRule({0: (1,), 3: (5, 6, 7, 8, 9)}, (1, EMIT, LEFT)),
        GateRule({0: (2,), 1: (1,)}, (1, EMIT, LEFT)),
        GateRule({0: (2,), 1: (0,)}, (0, HALT, LEFT)),
    )
    inputs = [list(items) for n in range(4) for items in itertools.product((1, 4, 7), repeat=n)]
    small = minimise(replace(reversing_table(), rules=rules), [(x, x[::-1]) for x in inputs])
    assert (len(small.states), len(small.rules)) == (2, 4)
    assert answers(small.trimmed(), [[9, 2, 8, 3, 3]]) == [[3, 3, 8, 2, 9]]
