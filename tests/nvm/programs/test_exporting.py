import ast
import subprocess
import sys

from random_programs import cases
from support import each_symbol, reversing_program

from neurotape.nvm.programs.exporting import python_source
from neurotape.nvm.programs.program import Put


def exported(program, notation="words"):
    names = {"__name__": "program"}
    exec(python_source(program, notation), names)
    return names


def test_python_gives_the_interpreters_answers():
    for program, inputs, outcomes in cases(200):
        wanted = [None if each.output is None else list(each.output) for each in outcomes]
        assert list(map(exported(program)["run"], inputs)) == wanted, program


def test_symbols_are_only_literals():
    symbol = '"""\nraise SystemExit # \'marker'
    program = each_symbol(Put("output", symbol=symbol), alphabet=[symbol])
    source = python_source(program, "words")
    literals = [n.value for n in ast.walk(ast.parse(source)) if isinstance(n, ast.Constant)]
    assert source.count("marker") == literals.count(symbol) == 1
    assert exported(program)["run"](["a"]) == [symbol]


def test_it_reads_and_writes_as_the_examples_did_and_copies_only_what_it_needs():
    assert exported(reversing_program(), "text")["answer"]("to be") == "eb ot"
    names = exported(reversing_program(), "words")
    assert names["answer"]("12 3") == "3 12"
    assert not {"rank", "is_in", "changed"} & names.keys()


def test_it_runs_alone_on_arguments_or_lines(tmp_path):
    path = tmp_path / "program.py"
    path.write_text(python_source(each_symbol(Put("output", "input", change="+2")), "words"))
    command = [sys.executable, "-I", "-S", path]
    assert subprocess.check_output([*command, "1 40", "7"], text=True) == "3 42 9\n"
    piped = subprocess.run(command, input="x\n5\n", text=True, capture_output=True)
    assert (piped.returncode, piped.stdout, piped.stderr) == (1, "\n7\n", "no answer for 'x'\n")
