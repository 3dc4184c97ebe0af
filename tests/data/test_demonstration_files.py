from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from neurotape import UserError
from neurotape.data.demonstration_files import Episode, dump, read_demonstrations

GOOD = {"observations": np.zeros((7, 3)), "lengths": [2, 3]}


@given(st.lists(st.integers(1, 5), min_size=1, max_size=4))
def test_episodes_come_back_as_they_were_written(lengths):
    rng = np.random.default_rng(0)
    written = [
        Episode({"observations.a": rng.random((n + 1, 2))}, rng.random(n), n / 2, n > 2, f"c{n}")
        for n in lengths
    ]
    Path("a.npz").write_bytes(dump(written))
    np.testing.assert_equal(list(map(tuple, read_demonstrations(Path("a.npz")))), written)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"observations": np.zeros((5, 3))}, "needs 7 rows: one for each step, and each episode's"),
        ({"actions": np.zeros(7)}, "actions has the shape .* needs 5 rows"),
        ({"returns": [1.0]}, "one for each episode"),
        ({"lengths": [2.5, 2.5]}, "whole number"),
        ({"action": np.zeros(5)}, "did you mean 'actions'"),
        ({"observations": np.full((7, 3), np.nan)}, "finite"),
        ({"contexts": np.array([print, print], object)}, "plain arrays"),
    ],
)
def test_a_mistake_is_named(change, message):
    np.savez("a.npz", **GOOD | change)
    with pytest.raises(UserError, match=message):
        read_demonstrations(Path("a.npz"))


def test_what_is_not_an_archive_is_named():
    Path("a.npz").write_text("1,2,3")
    for name in ("a.npz", "missing.npz"):
        with pytest.raises(UserError, match=f"cannot read {name}"):
            read_demonstrations(Path(name))
