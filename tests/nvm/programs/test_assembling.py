import pytest
from random_programs import cases
from support import counting_program, each_symbol, reversing_program

from neurotape import NoAnswerError, UserError
from neurotape.cli.asm import asm
from neurotape.nvm.assembly import convention
from neurotape.nvm.assembly.interpreter import Interpreter
from neurotape.nvm.assembly.language import Library, registers_in
from neurotape.nvm.assembly.outcome import Limits
from neurotape.nvm.programs.assembling import assembly
from neurotape.nvm.programs.program import Is, Program, Put, Rule, emitting
from neurotape.nvm.programs.reach import changes_of

UPPER = each_symbol(Put("output", "input", change="upper"))


def runner(source):
    """Runs the source on the symbolic machine. It gives None if the program declines to answer."""
    library = Library(tuple(registers_in(source))).extended({"p": source})

    def run(given):
        interpreter = Interpreter(library, Limits())
        interpreter.cells |= convention.input_cells(convention.input_symbols(given, source))
        assert interpreter.execute(0, {}, 1_000_000).fault is None
        declined = interpreter.values[convention.FAILURE]
        return None if declined else tuple(convention.output_in(interpreter.cells))

    return run


def test_assembly_gives_the_interpreters_answers():
    emitted = 0
    for program, inputs, outcomes in cases(200):
        run = runner(assembly(program, "text"))
        for items, outcome in zip(inputs, outcomes, strict=True):
            if "next" in changes_of(program) and not set(items) <= set(program.alphabet):
                with pytest.raises(UserError, match="unknown symbol"):
                    run(items)
            elif "did not halt" not in outcome.fault:
                assert run(items) == outcome.output, program
                emitted += len(outcome.output or ())
    assert emitted > 1000


def test_a_program_takes_any_symbol_unless_it_must_know_which():
    assert runner(assembly(reversing_program(), "words"))("12 é") == ("é", "12")
    assert runner(assembly(counting_program(), "text"))("né " * 40 + ".") == ("121",)
    upper = runner(assembly(UPPER, "text"))
    assert upper("x #y") == tuple("X #Y")
    with pytest.raises(UserError, match="unknown symbol 'é'"):
        upper("é")


def test_counting_past_what_is_spelled_out_gives_no_answer():
    assert runner(assembly(counting_program(), "text"))("a" * 300) is None


def test_added_symbols_give_way_to_the_machines_size():
    alphabet = [str(number) for number in range(1000, 2300)]
    program = each_symbol(Put("output", "input", change="+1"), alphabet=alphabet)
    assert runner(assembly(program, "words"))("1000 1500") == ("1001", "1501")


@pytest.mark.parametrize("text", ["1+1+1", "11", "+1", "1+", ""])
def test_a_separator_must_appear_once_between_symbols(text):
    run = runner(assembly(reversing_program("01+"), "characters", once=["+"]))
    assert run("10+1") == tuple("1+01")
    with pytest.raises(UserError, match=r"exactly one '\+'"):
        run(text)


def test_a_file_with_no_notation_is_read_as_words_or_known_characters():
    source = "#alphabet: 1 2 ...\nexit"
    assert convention.input_symbols("12", source) == ["1", "2"]
    assert convention.input_symbols("13", source) == ["13"]
    assert convention.output_text(["1", "2"], source) == "1 2"
    with pytest.raises(UserError, match="did you mean 'text'"):
        convention.input_symbols("12", "#notation: txt\nexit")


def test_asm_uses_the_notation_and_may_have_no_answer(tmp_path, capsys):
    rules = (Rule(0, (Is("input", ("?",), negated=True),), emitting("a b"), None),)
    path = tmp_path / "program.nvm"
    path.write_text(assembly(Program(rules, ("a",)), "text"))
    asm(path, input="to be")
    assert capsys.readouterr().out == "a b\n"
    with pytest.raises(NoAnswerError, match="no rule fits"):
        asm(path, input="?")
