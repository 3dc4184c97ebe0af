from pathlib import Path

import pytest

from neurotape import UserError
from neurotape.data.graph_files import read_graph

HEADER = "source,edge,destination\n"
CLEAN = (
    HEADER + 'Bank,Red east,"Up, to: Town"\n"Up, to: Town","Red, west",Bank\nBank,Blue,King\'s\n'
)


def read(text):
    Path("edges.csv").write_text(text, encoding="utf-8")
    return read_graph(Path("edges.csv"))


def test_a_graph_as_people_save_it_is_the_same_graph():
    text = (
        "\ufeffMy map;;\r\n\r\nDestination; SOURCE ;Edge;km\r\nKing's;Bank;Blue;1\r\n;;\r\n"
        "Bank;Up, to: Town;Red, west;2\r\n Up,  to: Town ;Bank;Red east;\r\nKing's;Bank;Blue;1\r\n"
    )
    assert read(text) == read(CLEAN) and read(text).digest == read(CLEAN).digest
    assert read(CLEAN).outgoing == (((0, 1), (1, 2)), (), ((2, 0),))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b,c\n", "no header with the columns source, edge and destination"),
        (HEADER, "no edges"),
        (HEADER + "a,x,b\na,x,c\n", "line 3: 'x' from a leads to c, but to b on line 2"),
        (HEADER + "a,x,b\nB,x,a\n", "line 3: 'B' was written 'b' before"),
        (HEADER + "a,,b\n", "line 2: the edge is empty"),
        (HEADER + "a,x\n", "line 2: a column is missing"),
        (HEADER + "a,x,b,c\n", "line 2: more cells"),
        (HEADER + "".join(f"a{n},x,b\n" for n in range(1000)), "line 1000: past the limit"),
    ],
)
def test_a_bad_graph_is_refused_with_its_line(text, message):
    with pytest.raises(UserError, match=message):
        read(text)


def test_questions_as_people_type_them():
    graph = read(CLEAN)
    assert graph.read_journey("From  bank : red east,Red, west , blue,") == ([0, 2, 0], [1, 0, 0])
    assert graph.read_journey("Up, to: Town: Red, west") == ([2], [0])
    assert graph.read_ends("from up, to: town TO King’s") == (2, 1)


@pytest.mark.parametrize(
    ("question", "message"),
    [
        ("from Bnak: Blue", "did you mean 'Bank'"),
        ("from Bank: Blue, Blue", "no edge 'Blue' leaves King's; its edges are: none"),
        ("from Bank: Red", "its edges are: Blue, Red east"),
        ("from Bank", "write the question as"),
    ],
)
def test_a_bad_question_is_explained(question, message):
    with pytest.raises(UserError, match=message):
        read(CLEAN).read_journey(question)
