"""Small real learning runs."""

import csv
import itertools

import pytest
from support import HERE, ROOT

import neurotape
from neurotape import UserError


@pytest.fixture(scope="module")
def reverse(tmp_path_factory):
    return neurotape.train("nvm", "reverse", out=tmp_path_factory.mktemp("run"), trials=3, **HERE)


def test_reverse_is_solved_on_held_out_inputs_and_both_engines(reverse):
    assert reverse.score == reverse.summary()["heldout_greedy"] == 1
    assert reverse.evaluate(engine="neural", holdout=0)["score"] == 1
    assert reverse([1, 2, 4, 4]) == [4, 4, 2, 1]
    assert reverse("1 2 4 4", engine="neural") == ["4", "4", "2", "1"]


def test_evaluation_takes_other_lengths_and_examples(reverse):
    assert reverse.evaluate(length=6)["score"] < 0.5
    assert reverse.evaluate([("1234", "4321"), ("1122", "1122")])["score"] == 0.5


def test_evaluation_cannot_pass_training_inputs_off_as_held_out(reverse):
    with pytest.raises(UserError, match="held out of training"):
        reverse.evaluate(holdout=0.5)
    assert "heldout_greedy" not in reverse.evaluate(symbols=3)


def test_inputs_outside_the_training_range_are_refused(reverse):
    with pytest.raises(UserError, match="trained on length 4"):
        reverse([1, 2, 3])
    with pytest.raises(UserError, match="unknown symbol '5'"):
        reverse([1, 2, 3, 5])


@pytest.mark.parametrize(
    ("task", "settings"),
    [
        ("echo", {"holdout": 0}),
        ("recall", {}),
        ("sort", {"length": 3, "holdout": 0}),
        ("reverse", {"algo": "ppo", "reward": "partial"}),
        ("swap", {"codes": "random"}),
        ("max", {"preset": "paper", "prune": "rinp=rout,rinp=rtmp"}),
    ],
)
def test_it_learns(task, settings):
    assert neurotape.train("nvm", task, **settings, **HERE).score > 0.9


def test_one_controller_is_told_which_task():
    run = neurotape.train("nvm", "max+reverse", length=3, symbols=4, holdout=0, **HERE)
    assert (run([1, 4, 2], task="max"), run([1, 4, 2], task="reverse")) == ([4], [2, 4, 1])
    with pytest.raises(UserError, match="pick one with --task"):
        run([1, 4, 2])


def test_a_file_of_a_new_rule_is_answered_on_unseen_inputs():
    path = ROOT / "examples" / "rotate.csv"
    seen = {row["input"] for row in csv.DictReader(path.read_text().splitlines())}
    every = itertools.product(["red", "green", "blue", "black", "white"], repeat=4)
    unseen = [list(items) for items in every if " ".join(items) not in seen]
    run = neurotape.load(neurotape.train("nvm", path, **HERE).path)
    for engine in ("symbolic", "neural"):
        assert list(run.answers(unseen, engine=engine)) == [x[1:] + x[:1] for x in unseen]


def test_a_controller_that_is_wrong_on_a_built_in_task_gives_no_answer():
    run = neurotape.train("nvm", "swap", epochs=1, **HERE)
    pairs = run.learner.problem.parts[0].examples[:20]
    inputs, wanted = ([run.alphabet.decode(pair[n]) for pair in pairs] for n in range(2))
    guesses = list(run.answers(inputs, guess=True))
    assert guesses != wanted
    right = [own if own == answer else None for own, answer in zip(guesses, wanted, strict=True)]
    assert list(run.answers(inputs)) == right
