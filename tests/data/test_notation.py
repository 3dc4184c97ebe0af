import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from neurotape.data.notation import read, write


@pytest.mark.parametrize(
    ("text", "notation", "symbols"),
    [
        ("12", "words", ["12"]),
        ("G A T", "characters", list("G A T")),
        ("a\u00a0b ", "text", ["a", " ", "b"]),
        ("[a, b]", "words", ["a", "b"]),
        ("[np.int64(4), np.str_('a')]", "words", ["4", "a"]),
        (str(np.array([1.5, 2])), "words", ["1.5", "2."]),
        ("[ 1 2 ]", "words", ["[", "1", "2", "]"]),
        ("[a] [b]", "words", ["[a]", "[b]"]),
        ("[1]", "characters", ["[", "1", "]"]),
    ],
)
def test_read(text, notation, symbols):
    assert list(read(text, notation)) == symbols


@given(st.lists(st.integers(-200, 200)) | st.lists(st.text("aé,'\"\\[]", min_size=1)))
def test_lists_are_read_as_python_json_and_numpy_print_them(items):
    for text in (str(items), json.dumps(items), str(np.array(items))):
        assert read(text, "words") == tuple(map(str, items))


def test_write():
    assert [write("ab", each) for each in ("words", "text", "characters")] == ["a b", "ab", "ab"]
