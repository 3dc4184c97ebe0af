import pytest
from hypothesis import given, strategies

from neurotape import UserError
from neurotape.nvm.assembly.language import Library, Operand, registers_in, word_for

EMPTY = Library(("r0", "r1"))
CLEAN = "top: mov r0 a\ncmp r0 r1\njie top\nexit"


def meaning(source):
    library = EMPTY.extended({"p": source})
    return [line[:2] for line in library.lines], library.labels


@pytest.mark.parametrize(
    "source",
    [
        "### A title\n\n  top:\tmov  r0 a  # why: so\r\n\r\ncmp r0 r1#\r\njie top\r\nexit\r\n",
        "top:\n# between\nMOV r0, a\nCmp r0,r1\njie top\nexit",
        "top:mov r0 , a\ncmp r0 r1\njie top\nexit",
        'top : movv r0 "a"\ncmpd r0 r1\njie top null\nexit null null',
    ],
)
def test_a_file_as_people_type_it_means_the_same(source):
    assert meaning(source) == meaning(CLEAN)
    assert registers_in(source)[0] == "r0"


@given(strategies.one_of(strategies.text(), strategies.sampled_from(["null", "r1", "#", ",", ":"])))
def test_any_symbol_can_be_written(symbol):
    (line,) = EMPTY.extended({"p": f"mov r0 {word_for(symbol, EMPTY.registers)} # so"}).lines
    assert line.operands[1] == Operand(symbol)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("nop\n\nmove r0 a", "p, line 3: unknown instruction 'move'; did you mean 'mov'"),
        ("top mov r0 a", "line 1: .* end it with a colon"),
        ("mov r0", "line 1: mov takes two operands, but has 1"),
        ("exit now", "line 1: exit takes no operand"),
        ("mem r2", "line 1: mem needs a register, and 'r2' is not one of them: r0, r1"),
        ("top: nop\njmp tpo", "line 2: unknown label 'tpo'; did you mean 'top'"),
        ("a: nop\na: nop", "line 2: the label 'a' is already at p, line 1"),
        ("r0: nop", "line 1: 'r0' is a register"),
        ("nop\nend:", "line 2: no instruction follows"),
        ("# nothing", "p has no instructions"),
        pytest.param("nop\n" * 5000, "line 4096: .* at most 4,095", id="long"),
    ],
)
def test_an_error_gives_file_line_and_cause(source, message):
    with pytest.raises(UserError, match=message):
        EMPTY.extended({"p": source})
