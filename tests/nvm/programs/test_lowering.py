import pytest
from random_programs import cases
from support import counting_program, each_symbol, reversing_program

from neurotape import UserError
from neurotape.data.alphabet import Alphabet
from neurotape.nvm.programs.execution import on_engine, on_neurons, trace
from neurotape.nvm.programs.interpreter import Interpreter
from neurotape.nvm.programs.lowering import lower
from neurotape.nvm.programs.program import Compare, Is, Move, Program, Put, Rule


def test_a_lowered_program_gives_the_interpreters_answers():
    """Each machine is compiled, so it takes the few programs whose answers say most."""

    def telling(case):
        return len({symbol for outcome in case[2] for symbol in outcome.output or ()})

    for program, inputs, outcomes in sorted(cases(100), key=telling)[-6:]:
        assert on_engine(program, inputs, "symbolic") == [o.output for o in outcomes], program


def test_every_part_works_on_neurons():
    rules = (
        Rule(0, (), (Move("head2", -2, rewinds=True), Put("register2", symbol="a")), 1),
        Rule(1, (Compare("head", ">", "head2"),), (Put("output", "register2"),), None),
        Rule(1, (Is("input", ("!",)),), (), 1),
        Rule(
            1,
            (Is("input", classes=("digit",)), Compare("input", "<", "input2")),
            (Put("cell", "input", change="+2"), Move("tape", 1), Move("head", 2, stops=True)),
            1,
        ),
        Rule(
            1,
            (Is("input", ("", "?"), negated=True),),
            (
                Put("output", "table", change="upper"),
                Put("table", "input2", change="-1"),
                Put("register2", "register2", change="next"),
                Move("tape", -1),
                Put("output", "cell"),
                Move("head", 1),
            ),
            1,
        ),
    )
    program = Program(rules, tuple("!159?ab"))
    inputs = ["1baa5a9", "b5b1b5", "9", "ab", "?1", "!1"]
    wanted = [Interpreter(program)(items).output for items in inputs]
    assert [answer is None for answer in wanted] == [False] * 3 + [True] * 3
    assert on_neurons(program, inputs) == wanted


def test_the_machine_has_only_the_parts_in_use_and_steps_share_ticks():
    table = lower(reversing_program(), Alphabet.numbered(9)).table
    assert [layer.name for layer in table.machine.layers] == ["state", "rout", "rinp", "head"]
    assert len(table.rules) == 4


def test_hundreds_of_unseen_symbols_and_a_hundred_states():
    symbols = [chr(0x4E00 + number) for number in range(300)]
    rules = [
        rule
        for state in range(100)
        for rule in (
            Rule(state, (Is("input", ("",)),), (), None),
            Rule(
                state,
                (),
                (Put("output", symbol=str(state)), Put("output", "input"), Move("head", 1)),
                (state + 1) % 100,
            ),
        )
    ]
    wanted = tuple(s for index, symbol in enumerate(symbols) for s in (str(index % 100), symbol))
    assert on_neurons(Program(tuple(rules), ("a",)), [symbols]) == [wanted]


def test_the_alphabet_grows_as_far_as_the_program_counts():
    assert on_neurons(counting_program(), ["ab" * 50]) == [("100",)]
    rules = (
        Rule(0, (), (Put("register", "input"),), 1),
        Rule(1, (Is("register", ("0",)),), (), None),
        Rule(1, (), (Put("output", "register"), Put("register", "register", change="-1")), 1),
    )
    countdown = Program(rules, ("1",))
    assert on_neurons(countdown, [["50"]]) == [tuple(str(n) for n in range(50, 0, -1))]


def test_too_large_a_machine_is_refused():
    with pytest.raises(UserError, match="5,000 symbols"):
        on_neurons(reversing_program(), ["1" * 5000])
    named = each_symbol(*(Put("output", symbol=str(number)) for number in range(4096)))
    with pytest.raises(UserError, match="different symbols"):
        on_neurons(named, ["a"])


def test_a_trace_shows_each_tick():
    program = each_symbol(Put("output", "input", change="upper"), Put("output", symbol="-"))
    shown = trace(program, "az", ["A", "?"])
    assert (shown.input, shown.target, shown.output) == (["a", "z"], ["A", "?"], list("A-Z-"))
    assert [tick.layers["state"] for tick in shown.ticks] == ["A", "B", "B2.2", "B", "B2.2", "B"]
    assert shown.ticks[1].gates["into rout"] == "upper(rinp)"
