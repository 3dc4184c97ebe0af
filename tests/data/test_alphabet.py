import pytest

from neurotape import UserError
from neurotape.data.alphabet import Alphabet
from neurotape.data.examples import Example, alphabet_of


def test_numbers_come_in_order_of_value_before_words():
    example = Example(("b", "10", "9", "nan"), ("-1", "0", "a"))
    assert alphabet_of([example]) == ("-1", "0", "9", "10", "a", "b", "nan")


def test_zero_is_a_symbol_and_not_the_padding():
    alphabet = Alphabet(("0", "NA"))
    assert alphabet.encode(["0", "NA"]) == [1, 2]
    assert alphabet.decode([0, 1, 0, 2]) == ["0", "NA"]
    with pytest.raises(UserError, match="unknown symbol 'x'"):
        alphabet.encode(["x"])


def test_one_word_is_split_only_if_all_symbols_are_characters():
    assert Alphabet.numbered(9).split("12") == ["1", "2"]
    assert Alphabet.numbered(12).split("12") == ["12"]


def test_text_keeps_its_spaces():
    assert Alphabet((" ", "a", "b")).split(" a b\n") == ["a", " ", "b"]


def test_brackets_mark_a_list_unless_they_are_symbols():
    assert Alphabet.numbered(4).split("[4, 2]") == ["4", "2"]
    assert Alphabet.numbered(4).split("[]") == []
    assert Alphabet(("[", "]")).split("[]") == ["[", "]"]
