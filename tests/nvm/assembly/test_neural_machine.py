import random
from collections import Counter

import numpy as np

from neurotape.nvm.assembly.generating import Case, agree, generate
from neurotape.nvm.assembly.language import OPERANDS
from neurotape.nvm.assembly.machine import NeuralMachine
from neurotape.nvm.assembly.outcome import FAULTS, Limits
from neurotape.nvm.assembly.sequencer import fixed_codes
from neurotape.nvm.assembly.wiring import OPCODES
from neurotape.nvm.association import store_all


def test_neurons_agree_with_the_interpreter_after_every_instruction_of_1000_programs():
    rng, opcodes, faults = random.Random(0), Counter(), set()
    for _ in range(1000):
        case = generate(rng)
        (wanted, interpreter), (execution, machine) = case.interpreted(), case.executed()
        assert agree(wanted, execution.outcome), case.source
        assert machine.cells() == interpreter.cells, case.source
        opcodes.update(machine.library.lines[step.address].opcode for step in wanted.steps)
        faults.add(wanted.fault)
    assert min(opcodes[opcode] for opcode in OPERANDS) > 10
    assert faults == {None, *FAULTS} - {"faded"}


def test_the_interpreter_on_a_case_worked_by_hand():
    source = """mov r0 p\n ref r0\n nxt\n nxt\n mref r0\n mov r1 a\n mem r1\n drf r0\n mov r2 f
                sub r2\n exit\n f: mdrf\n mov r1 b\n rem r1\n cmp r1 a\n ret"""
    outcome, _ = Case(source, {}, {}).interpreted()
    assert [step.head for step in outcome.steps] == [0, 0, 1, 2, 2, 2, 2, 0, 0, 0, 2, 2, 2, 2, 2, 2]
    assert outcome.last == (10, ("p", "a", "f"), True, 2, 0)
    assert [step.depth for step in outcome.steps[8:]] == [0, 1, 1, 1, 1, 1, 0, 0]


def test_what_an_opcode_does_lies_in_the_weights():
    machine = NeuralMachine(["r0"], Limits())
    machine.assemble({"p": "nxt\nnxt\nnop\nexit"})
    assert machine.execute(0, {}, 10).outcome.last.head == 2
    codes = fixed_codes("opcode")
    as_nop = list(range(len(OPCODES)))
    as_nop[OPCODES.index("nop")] = OPCODES.index("nxt")
    weights = np.array(machine.network.weights["sequence"])
    from_opcode = weights[:, len(weights) : len(weights) + len(codes)]
    from_opcode[:] = from_opcode @ codes[:, as_nop] @ np.linalg.inv(codes)
    machine.network.weights["sequence"] = weights
    assert machine.execute(0, {}, 10).outcome.last.head == 3


def test_storing_all_at_once_is_the_rule_applied_in_turn():
    rng = np.random.default_rng(0)
    sources, targets = (0.99 * rng.choice([-1, 1], (size, 5)) for size in (8, 3))
    weights = start = rng.normal(size=(3, 8))
    for x, y in zip(sources.T, targets.T, strict=True):
        weights = weights + np.outer(np.arctanh(y) - weights @ x, x) / (8 * 0.99**2)
    np.testing.assert_allclose(store_all(start, sources, targets), weights, atol=1e-4)


def test_store_erase_overwrites_where_hebb_blends():
    case = Case("mov r0 a\nmem r0\nmem r0\nmov r0 b\nmem r0\nrem r0\nexit", {}, {})
    recalled = [case.executed(rule=rule)[0].outcome.last for rule in ("store-erase", "hebbian")]
    assert [own.registers[0] for own in recalled] == ["b", "a"]
