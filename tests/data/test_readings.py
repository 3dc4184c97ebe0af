import csv
from itertools import permutations, product
from pathlib import Path

import pytest

from neurotape import UserError
from neurotape.data.alphabet import Alphabet
from neurotape.data.examples import alphabet_of, refuse_contradictions
from neurotape.data.own_task import (
    apply_function,
    gather_examples,
    gather_readings,
    gather_tests,
)

NAMES = ["Grace Hopper", "Alan Turing", "Kurt Gödel", "Emmy Noether", "Ada King"]
ANIMALS = [" ".join(pair) for pair in permutations(["cat", "dog", "owl", "emu", "yak"], 2)]
NUMBERS = ["3 14 2", "7", "", "250 9", "18 18 400 5"]
PHONES = ["555 123", "201 987", "640 332"]
BITS = ["".join(bits) for length in (3, 4) for bits in product("01", repeat=length)]
NOUNS = ["ev", "kedi", "okul", "yol", "kara delik"]


def pairs_of(inputs, rule):
    return [(text, rule(text)) for text in inputs]


def each_word(rule):
    return lambda text: " ".join(rule(word) for word in text.split())


def reverse_words(text):
    return " ".join(reversed(text.split()))


def saved(pairs):
    with Path("pairs.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("input", "output"), *pairs])
    return "pairs.csv"


def first(task, **options):
    reading = gather_readings(task, **options)[1][0]
    return reading.notation, *map(list, reading.examples[0][:2])


@pytest.mark.parametrize(
    ("pairs", "notations"),
    [
        (pairs_of(NUMBERS, reverse_words), "words"),
        (pairs_of(NUMBERS, each_word(lambda word: str(int(word) + 1))), "words"),
        (pairs_of(NUMBERS, lambda text: str(sum(map(int, text.split())))), "words"),
        (pairs_of(["b d f", "a", "c e"], str.upper), "words"),
        ([("b d f", "yes"), ("a", "no"), ("c e", "no"), ("f a", "yes")], "words"),
        ([("12", "2 2 3"), ("15", "3 5"), ("14", "2 7")], "words"),
        (pairs_of(ANIMALS, reverse_words), "words"),
        ([("red green blue", "blue green red"), ("white", "white")], "words text"),
        (pairs_of(NAMES, reverse_words), "words text"),
        (pairs_of(NAMES, lambda name: "Dr. " + name.split()[0]), "words text"),
        (pairs_of(NAMES, lambda name: "".join(word[0] + "." for word in name.split())), "text"),
        (pairs_of(NAMES, lambda name: ", ".join(reversed(name.split()))), "text"),
        (pairs_of(["+106 769-858-438", "+83 973-757-831"], lambda text: text[1:-12]), "text"),
        (pairs_of(PHONES, lambda text: text.replace(" ", "")), "text words"),
        (pairs_of(PHONES, reverse_words), "words text"),
        (pairs_of(ANIMALS, str.upper), "text words"),
        (pairs_of(NOUNS, lambda noun: noun + "ler"), "text"),
        (pairs_of(NOUNS, lambda noun: noun[::-1]), "text"),
        ([*pairs_of(BITS, lambda bits: bits[::-1]), ("10 110", "01101")], "text"),
        (pairs_of(NOUNS[:4], str.upper), "characters"),
        ([("10", "20"), ("8", "16")], "characters words"),
    ],
)
def test_files_and_pairs_get_the_same_plausible_readings(pairs, notations):
    pairs = [pair for pair in pairs if any(pair)]
    from_pairs, from_file = (gather_readings(task)[1] for task in (pairs, saved(pairs)))
    assert [reading.notation for reading in from_pairs] == notations.split()
    for one, other in zip(from_pairs, from_file, strict=True):
        assert [e._replace(line=e.line + 1) for e in one.examples] == other.examples


def test_split_or_notation_gives_one_reading():
    pairs = [("ab c", "c")]
    assert first(pairs, split="characters") == ("text", ["a", "b", " ", "c"], ["c"])
    assert first([("ab", "c")], split="words") == ("words", ["ab"], ["c"])
    assert first([("a b", "ba")], notation="characters") == ("characters", list("a b"), list("ba"))
    assert first([("[1, 2]", "12")], notation="words") == ("words", ["1", "2"], ["12"])
    assert first([("[1]", "[]")], split="characters")[1] == ["[", "1", "]"]
    assert len(gather_readings(pairs, notation="text")[1]) == 1


@pytest.mark.parametrize(
    ("pairs", "expected"),
    [
        ([("[4, 12]", "[]"), ("[3]", "")], ("words", ["4", "12"], [])),
        ([("['a', 'b']", "[ 4 12]")], ("words", ["a", "b"], ["4", "12"])),
        ([("[9, 8]", "17"), ("[5, 5, 5]", "15")], ("words", ["9", "8"], ["17"])),
        ([("12", "[12]"), ("3", "[3]")], ("characters", ["1", "2"], ["[", "1", "2", "]"])),
        ([("[]", "y"), ("[[", "n")], ("characters", ["[", "]"], ["y"])),
        ([("[ 1 ]", "1"), ("[ 2 3 ]", "2")], ("words", ["[", "1", "]"], ["1"])),
        ([("xy", ["y", "x"])], ("characters", ["x", "y"], ["y", "x"])),
        ([("x y", ["y", "x"])], ("words", ["x", "y"], ["y", "x"])),
        ([("xy", ["xy"])], ("words", ["xy"], ["xy"])),
        ([([1, 0], "01"), ([1], "1")], ("characters", ["1", "0"], ["0", "1"])),
        ([([1], "odd"), ([3], "odd")], ("words", ["1"], ["odd"])),
        ([(list("a b"), ["a"])], ("text", ["a", " ", "b"], ["a"])),
    ],
)
def test_lists(pairs, expected):
    assert first(pairs) == expected


@pytest.mark.parametrize(
    ("pairs", "options", "message"),
    [
        ([("['New York', 'Rome']", "[]")], {}, "example 1: the symbol 'New York'"),
        ([("[1, 2]", "1")] * 10 + [("[1, 2", "1")], {}, "example 11: .* is not a list like"),
        ([(["ab"], ["ab"])], {"split": "characters"}, "leave out --split"),
        ([("a", "b")], {"split": "letters"}, "characters or words"),
        ([("a", "b"), "cd"], {}, "example 2: 'cd' is not a pair"),
        ([([1], 1)], {}, r"write \[1\]"),
    ],
)
def test_bad_pairs(pairs, options, message):
    with pytest.raises(UserError, match=message):
        gather_readings(pairs, **options)


def test_repeats_count_once_and_contradictions_are_kept_except_for_training():
    path = saved([("a", "b"), ("a", "b"), ("a", "c")])
    name, (reading,) = gather_readings(path)
    assert [example.line for example in reading.examples] == [2, 4]
    message = "line 4: the input 'a' gives 'c'.*'b' on line 2"
    with pytest.raises(UserError, match=message):
        refuse_contradictions(reading.examples, name)
    with pytest.raises(UserError, match=message):
        gather_examples(path, (), 10, 10)


def test_training_names_a_stray_space():
    pairs = [*pairs_of(BITS, lambda bits: bits[::-1]), ("01101", "10 110")]
    with pytest.raises(UserError, match="line 26: '10 110' has a space"):
        gather_examples(saved(pairs), (), 64, 256)


def test_training_reads_words_while_they_fit():
    pairs = pairs_of([" ".join(pair) for pair in permutations([*BITS[:4], "ab"], 2)], str.upper)
    assert gather_examples(pairs, (), 64, 256)[1].notation == "words"
    pairs = pairs_of([f"a{bits} b{bits}" for bits in BITS], reverse_words)
    assert gather_examples(pairs, (), 64, 10)[1].notation == "text"
    with pytest.raises(UserError, match="more than 3 different symbols"):
        gather_examples(pairs, (), 64, 3)


@pytest.mark.parametrize(
    "pairs",
    [
        pairs_of(NOUNS, lambda noun: noun[::-1]),
        pairs_of(NUMBERS, reverse_words),
        pairs_of(BITS, lambda bits: bits[1:]),
        [("[1, 2]", "[2]"), ("[3]", "[]")],
    ],
)
def test_a_trained_run_reads_its_examples_again_as_it_did(pairs):
    examples = gather_examples(pairs, (), 64, 256)[1].examples
    assert gather_tests(pairs, Alphabet(alphabet_of(examples)))[1] == examples


def test_a_function_may_answer_with_a_string():
    _, examples = apply_function(lambda items: "".join(map(str, items[::-1])), [[1, 2], [3]])
    assert examples[0].output == ("2", "1")
