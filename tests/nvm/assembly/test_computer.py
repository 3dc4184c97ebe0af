import json
from pathlib import Path

import pytest
from support import HERE, ROOT

import neurotape
from neurotape import Computer, ProgramError

EXAMPLES = ROOT / "examples" / "assembly"


@pytest.mark.parametrize(("second", "wanted"), [("true", "false"), ("false", "true")])
def test_registers_go_in_and_come_out(command, second, wanted):
    given = ["--registers", "r0,r1,r2", "--set", f"r0=true r1={second}", "--json"]
    status, out, _ = command("asm", EXAMPLES / "xor.nvm", *given)
    assert status == 0 and json.loads(out)["registers"] == {
        "r0": wanted,
        "r1": second,
        "r2": "null",
    }


def test_a_trace_and_a_report_in_which_text_stays_text(command):
    status, out, _ = command("asm", EXAMPLES / "linked-list.nvm", "--trace")
    assert status == 0 and out.count("walk: mdrf") == 2 and "item = last" in out
    Path("p.nvm").write_text("mov r0 <b>$x$</b>\nret")
    assert command("asm", "p.nvm", "--report", "p.html")[0] == 2
    page = Path("p.html").read_text()
    assert "<b>" not in page and page.count("mov r0 &lt;b&gt;$x$") == 2 and "write first" in page


def test_a_report_can_start_later(command):
    Path("p.nvm").write_text("nop\n" * 20 + "a: jmp a")
    command("asm", "p.nvm", "--limit=400", "--report=.", "--report-from=300")
    page = Path("report.html").read_text()
    assert "256 ticks from step 300" in page and "nop" not in page


@pytest.mark.parametrize(
    ("source", "given", "message"),
    [
        ("mov r0 a\ncmp true r0\nexit", [], "line 2: cmp needs a register"),
        ("mov null a", [], "line 1: mov needs a register"),
        ("mov r0 a\nexit", ["--set=ro=b"], "unknown register 'ro'"),
        ("mov r0 a\nexit", ["--set=r0=b c"], "write it like r0=true"),
        ("mov r0 a\nexit", ["--limit=0"], "limit"),
        ("#alphabet: a\nrem input\nexit", [], "give --input"),
    ],
)
def test_a_slip_is_named(command, source, given, message):
    Path("p.nvm").write_text(source)
    status, _, error = command("asm", "p.nvm", *given)
    assert status == 2 and message in error


def test_the_heap_and_the_stack_grow_with_the_input():
    computer, words = Computer.load(EXAMPLES / "reverse.nvm"), [f"w{n}" for n in range(40)]
    assert computer.run(input=words).output == words[::-1]
    assert computer.run(input="null #").output == ["#", "null"]


def test_files_share_labels_and_a_preloaded_heap(command):
    Path("main.nvm").write_text("sub fetch\nexit")
    Path("library.nvm").write_text("fetch: drf key\nrem value\nret")
    given = ["--set=key=k", "--bind=3:key=k", "--cell=3:value=found", "--json"]
    out = json.loads(command("asm", "main.nvm", "library.nvm", *given)[1])
    assert (out["registers"]["value"], out["head"]) == ("found", 3)


def test_a_machine_grows_to_take_a_new_program_and_forgets_nothing():
    computer = Computer(["r0"])
    computer.assemble({"old": "mov r0 kept\nmem r0\nexit\nrecall: rem r0\nret"})
    small = computer.run().sizes
    computer.assemble({"new": "".join(f"mov r0 s{n}\n" for n in range(40)) + "sub recall\nexit"})
    result = computer.run("new")
    assert result.registers == computer.run("old").registers == {"r0": "kept"}
    assert (result.sizes.lines, result.sizes.symbols) == (2 * small.lines, 2 * small.symbols)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("a: jmp a", r"line 1 \(a: jmp a\): no exit after 500 instructions"),
        ("a: sub a", "the stack overflowed its 20 calls"),
        ("a: nxt\njmp a", "line 1 .* the heap overflowed its 30 addresses"),
        ("nop\nret", "line 2 .* ret with no call"),
        ("mem r0\nnxt\nrem r0", "line 3 .* unset"),
        ("nop", "past its last line"),
    ],
)
def test_a_fault_is_named_with_its_line(source, message):
    computer = Computer(["r0"], heap=30, stack=20)
    computer.assemble({"p": source, "other": "exit"})
    with pytest.raises(ProgramError, match=message):
        computer.run(limit=500)


@pytest.mark.parametrize(
    ("task", "items"), [("reverse", "3 1 2"), ("sort", "3 1 4 2"), ("add", "11+1")]
)
def test_an_induced_program_gives_the_same_answers_on_neurons(command, task, items):
    run = neurotape.load(ROOT / "results" / f"induce-{task}")
    assert (run.path / "program.nvm").read_text() == run.assembly
    status, out, _ = command("asm", run.path / "program.nvm", "--input", items, "--json")
    assert status == 0 and json.loads(out)["output"] == run(items)
    status = {"reverse": 0, "sort": 1, "add": 2}[task]
    assert command("asm", run.path / "program.nvm", "--input", "a b")[0] == status
    assert command("run", run.path, "a b")[0] == status


def test_the_capacity_study():
    study = neurotape.reproduce("capacity", quick=True, **HERE)
    scores = {run.name: sum(run.values("score")) for run in study.results().runs}
    assert (
        scores["Noise: orthogonal; 0.0"] == scores["Overwriting: store-erase, orthogonal; 4"] == 3
    )
    assert scores["Random codes, as layers shrink: random; 32"] == 0
    assert scores["Overwriting: hebbian, orthogonal; 4"] < 3
    assert "neurons in a layer" in neurotape.write_report(study).read_text()
