"""What a run starts from is never counted as held out."""

import itertools

import pytest
from support import HERE

import neurotape


def test_a_longer_file_holds_out_nothing_that_was_trained_on():
    pairs = [(items, items[:1]) for items in itertools.product("abc", repeat=3)]
    small = {"steps": 1, "units": 4, "optimizer": "adam", **HERE}
    run, seen = neurotape.train("gru", pairs[:20], **small), []
    for count in (23, 27):
        seen += run.learner.task.trained
        run = neurotape.train("gru", pairs[:count], init=run, **small)
        assert len(run.learner.task.tested) == 5
        assert not any(pair in seen for pair in run.learner.task.tested)


def test_an_nvm_keeps_its_split_or_holds_nothing_out():
    run = neurotape.train("nvm", "max", epochs=2, **HERE)
    further = neurotape.train("nvm", "max", epochs=2, seed=1, init=run, **HERE)
    assert further.state(1).turn == run.state(0).turn
    with pytest.raises(neurotape.UserError, match="give --holdout 0"):
        neurotape.train("nvm", "max", holdout=0.5, init=run)
