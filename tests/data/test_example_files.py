import csv
import io
import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from neurotape import UserError
from neurotape.data import tables
from neurotape.data.example_files import read_examples

CLEAN = [(("0", "NA"), ("NA", "0")), (("é",), ())]


def read(text, name="examples.csv"):
    Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return [(example.input, example.output) for example in read_examples(Path(name))]


@pytest.mark.parametrize(
    "text",
    [
        "input,output\n0 NA,NA 0\né,\n",
        "\ufeffinput,output\r\n0 NA,NA 0\r\né,\r\n",
        "input,output\r0 NA,NA 0\ré,",
        "input;output\n0 NA;NA 0\né;\n",
        "input\toutput\n0 NA\tNA 0\né\t\n",
        "sep=;\nINPUT ; Output\n0 NA ; NA 0\né ;\n",
        "My examples,\n\ninput,output\n\n0 NA,NA 0\n,\né,\n,\n\n",
        '"id","output","input",\n1,"NA 0","0 NA",\n2,"","é",\n',
        'input, output\n 0\u00a0 NA , "NA 0"\ne\u0301,\n',
        "input,output\n0 NA,NA 0\ninput,output\n# a remark\né,\n0 NA,NA 0\n",
        "input,output,note\n0 NA,NA 0\né,,fine\n",
    ],
)
def test_tables_as_people_save_them(text):
    assert read(text) == CLEAN


def test_json_lines_take_lists_or_text():
    text = '{"input": [0, "NA"], "output": "NA 0"}\n\n{"Input": "é", "output": []}\n'
    assert read(text, "examples.JSONL") == CLEAN


def test_characters_are_symbols_only_if_no_cell_has_a_space():
    assert read("input,output\n007,700\nab,\n")[0] == (tuple("007"), tuple("700"))
    assert read("input,output\n007,700\na b,\n")[0] == (("007",), ("700",))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("input,output\na,b\nc,d\n\na,c\n", "line 5: the input 'a' gives 'c'.*'b' on line 2"),
        ("input,output\n12,21\n# easy ones,\n3,3\n", "line 3: this looks like a comment"),
        ("a,b\nc,d\n", "no header"),
        ("", "no header"),
        ("input,output\n", "at least 2"),
        ("input,output,input\n", "line 1: a column appears twice"),
        ("input,output\na,b\nc d\n", "line 3: a column is missing"),
        ("input,output\na,b\n1,2,2,1\n", "line 3: more cells"),
        ('input,output\na,b\nc,"d\ne,f\ng,h\n', "line 3: a quotation mark"),
        (b"input,output\na,b\n\xe9,c\n", "line 3: not UTF-8"),
    ],
)
def test_bad_tables_name_the_line_and_cause(text, message):
    with pytest.raises(UserError, match=message):
        read(text)


@pytest.mark.parametrize(
    "line",
    [
        "[1]",
        "{",
        '{"input": "a"}',
        '{"input": [["a"]], "output": []}',
        '{"input": ["a b"], "output": []}',
    ],
)
def test_bad_json_names_the_line(line):
    with pytest.raises(UserError, match="line 2"):
        read('{"input": "x", "output": "y"}\n' + line, "examples.jsonl")


def test_limits(monkeypatch):
    with pytest.raises(UserError, match="line 100002: more than 100,000 examples"):
        read("input,output\n" + "a,b\n" * 200_000)
    monkeypatch.setattr(tables, "MAX_BYTES", 20)
    with pytest.raises(UserError, match="line 4: the file is past the limit"):
        read("input,output\n" + "a,b\n" * 10)


words = st.lists(st.text("ab0,;\"'=<é#", min_size=1, max_size=3), max_size=4).map(tuple)


@given(st.dictionaries(words.filter(len), words), st.sampled_from(",;\t"))
def test_any_words_survive_each_format(pairs, separator):
    pairs |= {("x", "#"): ("z",), ("z",): ()}
    text = io.StringIO()
    rows = [[" ".join(items), " ".join(answer)] for items, answer in pairs.items()]
    csv.writer(text, delimiter=separator).writerows([["input", "output"], *rows])
    lines = "\n".join(json.dumps({"input": x, "output": y}) for x, y in pairs.items())
    assert read(text.getvalue()) == read(lines, "examples.jsonl") == list(pairs.items())
