import codecs
import itertools
import math
import random
import re
import string

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from neurotape.nvm.programs.interpreter import Interpreter
from neurotape.nvm.programs.program import Is, Move, Program, Put, Rule
from neurotape.nvm.programs.search.attempts import ATTEMPTS, Search
from neurotape.nvm.programs.search.corpus import Candidate
from neurotape.nvm.programs.search.induction import split
from neurotape.nvm.programs.search.slices.compiling import compiled
from neurotape.nvm.programs.search.slices.method import Slicer
from neurotape.nvm.programs.search.slices.trees import Join, Tree

BY_NAME = {attempt.name: attempt for attempt in ATTEMPTS}


def search_of(rule, inputs):
    pairs = [(tuple(items), tuple(rule(items))) for items in dict.fromkeys(inputs)]
    return Search(pairs, 0, deadline=math.inf, cores=1)


def texts(alphabet, count, lengths, seed=0):
    rng = random.Random(seed)
    return ["".join(rng.choices(alphabet, k=rng.randint(*lengths))) for _ in range(count)]


def sums(count, digits, seed=0):
    sides = texts("01", 2 * count, (1, digits), seed)
    return [f"{a}+{b}" for a, b in zip(sides[::2], sides[1::2], strict=True)]


def add(text):
    sides = text.split("+")
    total = sum(int(side[::-1], 2) for side in sides)
    return f"{total:b}".zfill(max(map(len, sides)))[::-1]


@pytest.fixture(scope="module", params=["aEi-1 .b", "0123"])
def slicer(request):
    def anything(text):
        return text.upper()[::2] + "*" + "".join(str(int(s) + 1) for s in text if s.isdigit())

    return Slicer(search_of(anything, texts(request.param, 12, (0, 9))).corpus, wide=False)


@settings(max_examples=150)
@given(data=st.data())
def test_a_compiled_join_makes_what_the_search_took_it_to(slicer, data):
    pieces, corpus = slicer.pieces, slicer.corpus
    chosen = tuple(data.draw(st.lists(st.integers(-2, len(pieces.bits) - 1), max_size=3)))
    run = Interpreter(compiled(Tree(0, 0, None, Join(0, chosen)), pieces))
    inputs = [items for items, _ in corpus.pairs] + corpus.probes.every
    for items, text in zip(inputs, pieces.joined(chosen).tolist(), strict=True):
        numbers = [corpus.numbers.get(symbol, -1) for symbol in run(items).output]
        assert sum(n * 0x9E3779B97F4A7C15**place for place, n in enumerate(numbers)) % 2**64 == text


@pytest.mark.parametrize(
    ("attempt", "rule", "alphabet", "count"),
    [
        ("slices", lambda x: x.split("-")[-1].upper() + "!", "abcd-", 30),
        ("slices", lambda x: x[:-2] + x[-2:][::-1], "abcdef", 30),
        ("slices chosen by tests", lambda x: ("an " if x[0] in "ae" else "a ") + x, "abcdefg", 40),
        ("slices chosen by tests", lambda x: x[1:] if x[0] == x[-1] else x + "s", "abc", 40),
        ("small programs", lambda x: max(x), "abcdef", 30),
        ("small programs", lambda x: codecs.encode(x, "rot13"), string.ascii_lowercase, 100),
        ("small programs", lambda x: re.sub("(.)(.)", r"\2\1", x), "abcdef", 40),
        ("state merging", lambda x: str(int(x, 2) % 5), "01", 400),
        ("exact gradient", lambda x: str(x.count("a") % 3), "ab", 300),
    ],
)
def test_each_method_finds_a_program_that_holds_on_longer_inputs(attempt, rule, alphabet, count):
    search = search_of(rule, texts(alphabet, count, (1, 9)))
    search.make(BY_NAME[attempt])
    run = Interpreter(search.selection.best.candidate.program)
    for text in texts(alphabet, 30, (30, 60), seed=1):
        assert "".join(run(text).output) == rule(text)


def test_two_tracks_are_read_together_only_when_inputs_have_a_separator():
    assert search_of(str, texts("01", 30, (1, 5))).corpus.tracks is None
    search = search_of(add, sums(300, 5))
    search.make(BY_NAME["state merging"])
    run = Interpreter(search.selection.best.candidate.program)
    assert all("".join(run(text).output) == add(text) for text in sums(20, 60, seed=1))


def test_enumeration_allows_for_wrong_labels():
    def dedupe(text):
        return "".join(symbol for symbol, _ in itertools.groupby(text))

    inputs = list(dict.fromkeys(texts("abc", 150, (3, 9))))
    search = search_of(lambda x: "cc" if x in inputs[:3] else dedupe(x), inputs)
    search.make(BY_NAME["small programs with exceptions"])
    best = search.selection.best
    assert best.wrong == 3 and Interpreter(best.candidate.program)("aabbbca").output == tuple(
        "abca"
    )


def test_the_number_of_cores_does_not_change_what_is_enumerated():
    one, two = (search_of(min, texts("abcd", 8, (1, 6))) for _ in range(2))
    two.cores = 2
    assert one.enumerate(10**6) == two.enumerate(10**6) != []


def test_a_program_that_fits_but_may_not_halt_is_discarded():
    selection = search_of(lambda x: "a", ["ab", "ba", "bba", "abb"]).selection
    seek = Rule(0, (Is("input", ("a",)),), (Put("output", "input"),), None)
    for_ever = Program((seek, Rule(0, (), (Move("head", 1),), 0)), ("a", "b"))
    selection.add([Candidate(for_ever, 1)], "")
    assert selection.closest is None


def test_a_program_as_long_as_its_outputs_is_not_believed():
    selection = search_of(lambda x: x[0], ["ab", "ba", "bba", "abb"]).selection
    first = Program((Rule(0, (), (Put("output", "input"),), None),), ("a", "b"))
    selection.add([Candidate(first, 13)], "")
    assert selection.data_bits == 4 and selection.best is None and selection.closest.wrong == 0


def test_a_fifth_is_held_out_but_not_the_only_example_of_a_new_symbol():
    pairs = [(("a",) * n, ("a",)) for n in range(1, 20)] + [(("a", "b"), ("c",))]
    for seed in range(20):
        training, held_out = split(pairs, seed)
        assert len(held_out) == 4 and pairs[-1] in training
        assert sorted(training + held_out) == sorted(pairs)
