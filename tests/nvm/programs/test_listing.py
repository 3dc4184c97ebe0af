import pytest
from random_programs import cases
from support import each_symbol, reversing_program

from neurotape.nvm.programs.listing import legend, lines, listing, state_name
from neurotape.nvm.programs.program import Compare, Is, Move, Program, Put, Reader, Rule, emitting
from neurotape.report.diagram import lay_out

LETTERS = tuple("abcdefgh")


def line_of(tests=(), steps=(), alphabet=LETTERS):
    return lines(Program((Rule(0, tests, steps, 0),), alphabet))[0]


def test_listing():
    assert listing(reversing_program()).splitlines() == [
        "state A (start)",
        "  input is blank      ->  move left, go to B",
        "  input is not blank  ->  move right",
        "state B",
        "  input is blank      ->  halt",
        "  input is not blank  ->  emit input, move left",
    ]


def test_notes_and_rules_that_test_nothing():
    rules = (
        Rule(0, (Is("input2", ("a",)),), emitting("ies"), None),
        Rule(0, (), (), 1),
        Rule(1, (), (Put("output", "table"),), 0),
    )
    readers = (Reader("input", "head"), Reader("input2", "head", "rest"))
    assert listing(Program(rules, LETTERS, readers)).splitlines() == [
        "input2 reads the cell after the head",
        "table[x] starts as x; emitting a blank emits nothing",
        "state A (start)",
        "  input2 is 'a'  ->  emit 'ies', halt",
        "  otherwise      ->  go to B",
        "state B",
        "  always         ->  emit table[input], go to A",
    ]


@pytest.mark.parametrize(
    ("test", "words"),
    [
        (Is("input", ("", "a", "b", "c", "e", "\n")), r"input is blank or 'a'..'c' or 'e' or '\n'"),
        (Is("input", ("", *LETTERS[1:])), "input is not 'a'"),
        (Is("input", ("a",), ("digit",), negated=True), "input is neither 'a' nor a digit"),
        (Is("cell", classes=("above 49",)), "tape cell is above 49"),
        (Compare("head", "<=", "head2"), "head <= head2"),
    ],
)
def test_conditions(test, words):
    assert line_of(tests=(test,)).condition == words


@pytest.mark.parametrize(
    ("steps", "words"),
    [
        ([Put("output", "input", change="upper")], "emit upper(input)"),
        ([Put("output", "input", change="+2")], "emit input + 2"),
        ([Put("register", "register", change="next")], "register = next symbol"),
        ([Move("head", 3, stops=True), Move("head2", -1)], "skip right 3, move head2 left"),
        ([Move("head", 0, rewinds=True)], "rewind"),
        ([Move("head", -3, rewinds=True)], "move to the end, move left 2"),
        ([Put("output", "input"), Move("head", 1, True)] * 6, "6 times (emit input, skip right)"),
    ],
)
def test_actions(steps, words):
    assert line_of(steps=tuple(steps)).actions == words


def test_words_are_emitted_apart():
    assert line_of(steps=emitting("12"), alphabet=("1", "2", "12")).actions == "emit '1' '2'"


def test_state_names():
    assert [state_name(n) for n in (0, 25, 26, 701, 702)] == ["A", "Z", "AA", "ZZ", "AAA"]


def test_symbols_never_break_a_line():
    for program, _, _ in cases(50):
        assert listing(program).replace("\n", "").isprintable()
        assert sum("  ->  " in text for text in listing(program).split("\n")) == len(program.rules)


def test_the_legend_explains_only_what_is_used():
    assert "ring" in legend(reversing_program())
    assert "skip" not in legend(reversing_program()).lower()
    assert "skip" in legend(each_symbol(Move("head", 2, stops=True))).lower()


def test_a_long_condition_and_many_states_widen_neither_listing_nor_diagram():
    long = Is("input", tuple(f"word{number}" for number in range(200)))
    rules = [Rule(0, (long,), (), None), *(Rule(n, (), (), (n + 1) % 60) for n in range(60))]
    program = Program(tuple(rules), LETTERS)
    assert "  otherwise  ->  go to B" in listing(program).splitlines()
    assert "'word199'" in listing(program)
    diagram = lay_out(lines(program))
    first, second = diagram.boxes[0].rows
    assert diagram.width < 800
    assert first.condition[-1][1].endswith("…")
    assert first.condition[-1][0] < second.y
    assert second.target == "B"
