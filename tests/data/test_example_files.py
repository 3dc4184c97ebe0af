import csv
import io
import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from neurotape import UserError
from neurotape.data import tables
from neurotape.data.own_task import gather_readings

CLEAN = [(("0", "NA"), ("NA", "0")), (("é",), ())]


def reading(text, name="examples.csv", **options):
    Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return gather_readings(name, **options)[1][0]


def read(text, name="examples.csv", **options):
    return [example[:2] for example in reading(text, name, **options).examples]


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


def test_a_quoted_cell_may_hold_line_breaks_and_lines_still_count():
    text = 'input,"long\r\nnote",output\r\n"a\r\nb,c","1\r\n2,3",x\r\n"d""" ,,"y" \r\n'
    assert reading(text, split="words").examples == [
        (("a", "b,c"), ("x",), 3),
        (('d"',), ("y",), 6),
    ]


def test_an_ignored_cell_may_be_long():
    assert read("input,output,note\na,b," + "x" * 200_000) == [(("a",), ("b",))]


def test_only_an_exact_repeat_of_the_header_is_dropped():
    examples = reading("input,output\ninputs,outputs\ninput,output\nInput,Output\n").examples
    assert [example.line for example in examples] == [2, 4]


VERBS = "walk,walked\njump,jumped\nbake,baked\ncry,cried\nstop,stopped\nplay,played\n"
NAMES = "Ada King,Ada\nAlan Kay,Alan\nKurt Gödel,Kurt\nJo Bloggs,Jo\nEmmy Noether,Emmy\n"
DIGITS = "1 2,2 1\n3,3\n4 5 6,6 5 4\n"
BASES = "GATTACA,CTAATGT\nCCGGTA,GGCCAT\nTTGACG,AACTGC\nACGTAGCA,TGCATCGT\nGGCTTC,CCGAAG\n"


@pytest.mark.parametrize("separator", ",\t;|")
@pytest.mark.parametrize("rows", [VERBS, NAMES, DIGITS, BASES])
def test_two_columns_need_no_header(rows, separator):
    found = reading(rows.replace(",", separator))
    assert [example[:2] for example in found.examples] == read("input,output\n" + rows)
    assert "line 1 is taken as an example" in found.notes[0]


@pytest.mark.parametrize(
    ("header", "rows"),
    [
        ("verb,past", VERBS),
        ("input,expected", VERBS),
        ("lemma,inflected", VERBS),
        ("stem,stem_ed", DIGITS),
        ("name,first_name", NAMES),
        ("Full name,First name", NAMES),
        ("a,b", DIGITS),
        ("strand,mirror", BASES),
    ],
)
def test_a_header_with_other_names_is_told_from_the_data(header, rows):
    found = reading(f"{header}\n{rows}")
    assert [example[:2] for example in found.examples] == read("input,output\n" + rows)
    assert "line 1 is taken as the header" in found.notes[0]


def test_a_doubtful_first_row_is_asked_about_and_both_answers_work():
    text = "go,went\n" + VERBS
    with pytest.raises(UserError, match=r"line 1: is 'go,went' a header.*--input-column go"):
        read(text)
    assert len(read(text, columns=("go", "went"))) == 6
    assert len(read(text, columns=("1", "2"))) == 7


def test_a_tab_separates_before_the_commas_in_cells():
    assert read("[1, 2]\t[2, 1]\n[3, 4]\t[4, 3]\n")[0] == (("1", "2"), ("2", "1"))


def test_titles_above_a_table_are_noted():
    found = reading("My verbs,\n\n" + VERBS)
    assert (len(found.examples), found.examples[0].line) == (6, 3)
    assert "above line 3 is skipped" in found.notes[1]


@pytest.mark.parametrize(
    ("text", "name", "columns"),
    [
        ("id,Verbs,verb\n1,b,a\n", "t.csv", ("verb", "verbs")),
        ("id,past,verb\n1,b,a\n", "t.csv", ("3", "2")),
        ("past,verb\nb,a\n", "t.csv", ("verb", None)),
        ("note,output,verb\n,b,a\n", "t.csv", ("verb", None)),
        ("a\tb\tV;PST\n", "t.tsv", ("1", "2")),
        ('{"past": "b", "Verb": "a"}', "t.jsonl", ("verb", "past")),
    ],
)
def test_columns_by_name_or_number(text, name, columns):
    assert read(text, name, columns=columns) == [(("a",), ("b",))]


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        (("verb", "future"), "columns are 1 'verb', 2 'past'"),
        (("1", "3"), "columns are 1 'verb', 2 'past'"),
        (("verb", "1"), "one column"),
    ],
)
def test_wrong_columns(columns, message):
    with pytest.raises(UserError, match=message):
        read("verb,past\n" + VERBS, columns=columns)


def test_a_rounded_number_is_refused_unless_it_is_meant():
    text = "input,output\n110,011\n1101,1.10011E+13\n"
    with pytest.raises(UserError, match=r"line 3: 1.10011E\+13 .* spreadsheet rounded"):
        read(text)
    assert "spreadsheet rounded" in reading(text, split="characters").notes[0]
    assert len(read(text + "0.02,2E-02\n")) == 3


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("input,output\n12,21\n# easy ones,\n3,3\n", "line 3: this looks like a comment"),
        ("a\tb\tc\nd\te\tf\n", "no header.* 1 'a', 2 'b', 3 'c'.*--input-column"),
        ("a\nb\n", "no second column"),
        ("a,b;c\nd,e;f\n", "either ',' or ';'"),
        ("", "no examples"),
        ("input,output\n", "no examples"),
        ('input,output\na,b\nc,"d\n', "line 3: a quotation mark"),
        ('input\toutput\n"a" b\tb\n', "line 2: a quotation mark"),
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
    assert read(text.getvalue(), split="words") == read(lines, "t.jsonl") == list(pairs.items())
