"""What `induce` claims of a program, and when `run` declines to answer."""

import csv
import io
import json
import random
import subprocess
import sys
from pathlib import Path

import pytest
from support import HERE

import neurotape
from neurotape import NoAnswerError, UserError


def lists(count, lengths, symbols=range(10), seed=0):
    rng = random.Random(seed)
    return [rng.choices(symbols, k=rng.randint(*lengths)) for _ in range(count)]


def induced(rule, inputs, **options):
    return neurotape.induce([(items, rule(items)) for items in inputs], **HERE, **options)


def write_table(rows, name="examples.csv"):
    with Path(name).open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)
    return name


def typed(monkeypatch, text):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text.encode())))


@pytest.mark.parametrize(
    "rule", [lambda x: x[2:3], lambda x: x[::-1], lambda x: x[-1:], lambda x: [*x[1:], 7]]
)
def test_eleven_examples_give_the_rule_for_symbols_and_lengths_they_lack(rule):
    run = induced(rule, lists(11, (3, 10), range(100)))
    assert run.summary()["trials"][0]["rules"] <= 4
    for items in lists(50, (3, 40), range(1000), seed=1):
        assert run(items) == rule(items)


def test_examples_of_one_length_say_nothing_of_another(command):
    run = induced(lambda x: x[::-1], lists(60, (3, 3)))
    assert run.verdict == "tentative" and run([1, 2, 3]) == [3, 2, 1]
    with pytest.raises(NoAnswerError, match="length 5"):
        run([1, 2, 3, 4, 5])
    assert run([1, 2, 3, 4, 5], guess=True) == [5, 4, 3, 2, 1]
    status, out, errors = command("asm", run.path / "program.nvm", "--input", "1 2 3 4 5")
    assert (status, out) == (1, "") and "length 5" in errors


def test_an_input_shorter_than_any_example_is_not_answered_wrongly():
    run = induced(lambda x: x[1::-1] + x[2:], lists(60, (3, 10)))
    assert run.verdict == "confirmed" and next(run.answers([[4]])) in (None, ["4"])


def test_a_program_that_spells_out_each_length_is_not_trusted_past_them():
    run = induced(lambda x: x[::2], lists(40, (1, 10)), method="slices")
    assert run.verdict == "tentative" and run(range(10)) == [0, 2, 4, 6, 8]
    assert list(run.answers([range(12)])) == [None]


def test_rivals_raise_a_question_whose_answer_settles_them(command, monkeypatch):
    rows = [("a b", "b"), ("c d", "d"), ("e f", "f")]
    status, out, _ = command("induce", write_table(rows), "--out=run", "--json")
    summary = json.loads(out)
    assert (status, summary["verdict"], summary["split"]) == (0, "tentative", "words")
    asked = summary["question"]["input"]
    assert len(set(summary["question"]["answers"])) > 1
    assert f"turn {asked!r} into" in command("resume", "run")[1]

    typed(monkeypatch, "p q\np q r\nr s\n")
    status, out, errors = command("run", "run", "--json")
    assert (status, json.loads(out)["outputs"]) == (1, [["q"], None, ["s"]]) and "line 2" in errors
    typed(monkeypatch, "p q\np q r\nr s\n")
    assert command("run", "run")[:2] == (1, "q\n\ns\n")
    assert command("run", "run", "p q r", "--guess")[0] == 0
    tests = write_table([("input", "output"), ("p q", "q"), ("p q r", "r"), ("r s", "r")], "t.csv")
    scores = json.loads(command("eval", "run", tests, "--json")[1])
    assert [scores[name] for name in ("right", "wrong", "unanswered")] == [1, 1, 1]

    more = [("g h i", "i"), ("j k l m", "m")]
    assert neurotape.induce(rows + more, **HERE)("p q r") == ["r"]


def test_a_threshold_is_known_only_to_lie_in_a_gap():
    run = induced(
        lambda x: [n for n in x if n > 50], lists(30, (2, 8), [5, 20, 33, 40, 60, 71, 90])
    )
    assert run([1, 99, 39, 65]) == [99, 65] and list(run.answers([[50]])) == [None]


def test_an_unseen_symbol_has_no_answer_only_if_it_matters():
    swapped = dict(zip("ACGT", "TGCA", strict=True))
    inputs = ["".join(items) for items in lists(40, (1, 8), "ACGT")]
    with pytest.raises(NoAnswerError, match="'N'"):
        induced(lambda x: "".join(map(swapped.get, x)), inputs)("GANT")
    inputs = ["".join(items) for items in lists(30, (2, 9), "abcdefg12345")]
    digits = induced(lambda x: "".join(filter(str.isdigit, x)), inputs)
    assert digits("z9é0") == ["9", "0"]


def test_a_few_wrong_labels_are_listed_and_the_rule_is_usable(command):
    inputs = dict.fromkeys(" ".join(map(str, items)) for items in lists(100, (3, 9)))
    rows = [[text, text[::-1]] for text in inputs]
    rows[10][1], rows[20][1] = "1 2", "7"
    rows.append([rows[0][0], "0"])
    status, out, _ = command("induce", write_table([("input", "output"), *rows]), "--out=run")
    assert status == 0 and "Approximate" in out and "line 12: " in out and "held-out" in out
    summary = neurotape.load("run").summary()
    assert summary["verdict"] == "approximate" and summary["score"] >= 0.85
    assert [own["line"] for own in summary["exceptions"]] == [12, 22, len(rows) + 1]
    assert command("run", "run", 1, 2, 42)[:2] == (0, "42 2 1\n")
    assert "Line 22" in neurotape.write_report("run").read_text()


def test_too_few_examples_and_their_contradictions_are_refused():
    with pytest.raises(UserError, match="at least 3"):
        neurotape.induce([("ab", "ba"), ("abc", "cba")], **HERE)
    with pytest.raises(UserError, match="contradicts"):
        neurotape.induce([("ab", "ba"), ("abc", "cba"), ("ab", "b")], **HERE)


def test_text_is_answered_as_it_was_written_and_its_export_agrees(command):
    people = ["Ada Lovelace", "Alan Turing", "Grace Hopper", "Kurt Gödel", "Emmy Noether"]
    rows = [(n, name, f"'{name[0]}.{name.split()[1]}\"") for n, name in enumerate(people)]
    table = write_table([("id", "Name", "Short"), *rows])
    columns = ["--input-column=name", "--output-column=short"]
    status, out, _ = command("induce", table, *columns, "--out=run")
    assert status == 0 and "over characters" in out
    assert command("run", "run", "Zoe", "Quinn")[:2] == (0, "'Z.Quinn\"\n")
    assert json.loads(command("run", "run", "Bo Li", "--json")[1])["outputs"] == [list("'B.Li\"")]
    assert json.loads(command("eval", "run", table, "--json")[1])["right"] == 5
    exported = subprocess.check_output([sys.executable, "-I", "-S", "run/program.py", "Zoe Quinn"])
    assert exported.decode().strip() == "'Z.Quinn\""


def test_the_other_split_is_tried_when_the_likelier_has_no_program():
    words = ["red", "green", "blue", "white", "black", "grey"]
    inputs = [" ".join(items) for items in lists(40, (2, 4), words)]
    run = induced(lambda text: text[-2:], inputs)
    assert run.summary()["split"] == "characters" and run("pale orange") == ["g", "e"]
    assert induced(lambda text: text.split()[0], inputs, split="characters")("a b") == ["a"]


def test_a_poor_held_out_score_points_to_induce(command):
    rows = [(" ".join(map(str, x)), " ".join(map(str, x[::-1]))) for x in lists(30, (2, 3))]
    table = write_table([("input", "output"), *rows])
    status, out, _ = command("train", "nvm", table, "--epochs=1", "--workers=0")
    assert status == 0 and "neurotape induce" in out


def test_a_rule_about_numbers_declines_other_symbols_that_it_would_have_to_judge():
    inputs = lists(30, (1, 8), range(100))
    evens, largest = (
        induced(lambda x: [n for n in x if n % 2 == 0], inputs),
        induced(lambda x: [max(x)], inputs),
    )
    assert list(evens.answers(["4.0 6", "-4 7 100"])) == [None, ["-4", "100"]]
    assert list(largest.answers(["900 1,200", "2.5 1"])) == [None, ["2.5"]]


def test_sorting_needs_no_small_alphabet():
    run = induced(sorted, lists(20, (1, 8), range(1000)))
    assert run([5000, 3, 77, 3]) == [3, 3, 77, 5000]


def test_a_space_is_a_character_unless_it_parts_arguments(command):
    run = induced(str.upper, ["walk", "street", "on", "hello"])
    assert command("run", run.path, "a b")[:2] == (0, "A B\n")
    assert command("run", run.path, "a", "b")[:2] == (0, "AB\n")
    assert run.evaluate([("straße", "STRASSE")])["score"] == 1
