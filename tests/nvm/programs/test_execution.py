from dataclasses import replace

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import RIGHT, SILENT, reversing_table

from neurotape import UserError
from neurotape.nvm.programs.execution import answers
from neurotape.nvm.programs.gate_table import GateRule, GateTable

REVERSE = reversing_table().trimmed()


@settings(max_examples=25)
@given(st.lists(st.lists(st.integers(1, 9), max_size=30), min_size=2, max_size=4))
def test_a_program_runs_alike_on_both_engines(inputs):
    expected = [items[::-1] for items in inputs]
    assert answers(REVERSE, inputs) == answers(REVERSE, inputs, "neural") == expected


@pytest.mark.parametrize(("kind", "length"), [("symbolic", 100_000), ("neural", 1000)])
def test_the_tape_is_sized_to_the_input(kind, length):
    items = [1 + index**2 % 7 for index in range(length)]
    assert answers(REVERSE, [items], kind) == [items[::-1]]


def test_a_runaway_program_stops_at_the_step_limit():
    endless = replace(REVERSE, rules=(GateRule({0: (0,)}, (0, SILENT, RIGHT)),))
    assert answers(endless, [[1, 2], []]) == [None, None]


def test_too_long_an_input_is_refused():
    with pytest.raises(UserError, match="use --engine symbolic"):
        answers(REVERSE, [[1] * 5000], "neural")


def test_a_program_survives_json_and_a_damaged_one_is_refused():
    assert msgspec.json.decode(msgspec.json.encode(REVERSE), type=GateTable) == REVERSE
    with pytest.raises(UserError, match="does not fit"):
        replace(REVERSE, rules=(GateRule({0: (0,)}, (0, 99, 0)),))
