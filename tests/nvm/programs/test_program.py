import msgspec
from random_programs import cases

from neurotape.nvm.programs.interpreter import Interpreter
from neurotape.nvm.programs.program import Program, tidied


def test_tidying_keeps_every_answer():
    for program, inputs, outcomes in cases(400):
        tidy = Interpreter(tidied(program))
        for items, outcome in zip(inputs, outcomes, strict=True):
            # It may drop a step that would have failed, if no output depends on that step.
            if "cannot count" not in outcome.fault:
                assert tidy(items).output == outcome.output, program


def test_a_program_survives_json():
    for program, _, _ in cases(20):
        assert msgspec.json.decode(msgspec.json.encode(program), type=Program) == program
