import pytest
from support import reversing_program

from neurotape.nvm.programs import checking
from neurotape.nvm.programs.scoring import checked
from neurotape.nvm.programs.solution import Solution
from neurotape.nvm.programs.tasks import RULES

ANSWERS = {
    "copy": ("3155", "3155"),
    "reverse": ("3155", "5513"),
    "filter": ("4591", "59"),
    "max": ("3751", "7"),
    "running-max": ("3175", "3377"),
    "dedupe": ("33133", "313"),
    "double": ("31", "3311"),
    "rotate": ("315", "153"),
    "twice": ("31", "3131"),
    "increment": ("111", "0001"),
    "sort": ("3141", "1134"),
    "add": ("110+1", "001"),
}


def rule_named(name):
    return RULES[name](RULES[name].usual_symbols)


@pytest.mark.parametrize("name", RULES)
def test_rules(name):
    rule, (items, answer) = rule_named(name), ANSWERS[name]
    assert rule.alphabet.decode(rule.answer(rule.alphabet.encode(items))) == list(answer)


def test_the_checks_are_what_they_say():
    every, random, regular = checking.suites(rule_named("reverse"), seed=0)
    assert every.description == "every input up to length 4"
    assert len({tuple(items) for items, _ in every.pairs}) == sum(9**n for n in range(5))
    for suite in (random, regular):
        assert max(len(items) for items, _ in suite.pairs) == 1000


def test_a_wrong_program_is_caught():
    every = checking.suites(rule_named("copy"), seed=0)[0]
    palindromes = 1 + 9 + 9 + 81 + 81
    counts = checked(Solution(reversing_program(), "words"), [every])
    assert (counts["right"], counts["wrong"]) == (palindromes, len(every.pairs) - palindromes)
