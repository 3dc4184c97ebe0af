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
        (HEADER + "a,x,b\0\n", "line 2: .* holds a control character"),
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


def journeys(graph):
    return {
        f"{graph.nodes[node]} {graph.edges[edge]} {graph.nodes[end]}"
        for node, ways in enumerate(graph.outgoing)
        for edge, end in ways
    }


@pytest.mark.parametrize(
    "text",
    [
        ",source,target,road,weight\n0,a,b,x,1\n1,b,c,y,1\n",
        "Source,Target,Type,Id,Label\na,b,Undirected,0,x\nb,c,Undirected,1,y\n",
        "source,target,label\na,b,x\nb,a,x\nb,c,y\nc,b,y\n",
        "a b {'label': 'x', 'weight': 2}\nb c {'label': 'y', 'weight': 2}\n",
        "# a comment\na,b,{'km': 1, 'name': 'x'}\nb,c,{'km': 1, 'name': 'y'}\n",
        "a b x\r\nb c y\r\n",
        "# undirected\n" + HEADER + "a,x,b\nb,y,c\n",
    ],
)
def test_an_undirected_list_goes_both_ways(text):
    assert journeys(read(text)) == {"a x b", "b x a", "b y c", "c y b"}


@pytest.mark.parametrize(
    "text",
    ["source,target\n1,2\n2,3\n", "1 2 {}\n2 3 {}\n", "1,2,1\n2,3,1\n", "1 2 0.5\n2 3 4.0\n"],
)
def test_an_edge_without_a_name_takes_its_destinations(text):
    assert journeys(read(text)) == {"1 2 2", "2 1 1", "2 3 3", "3 2 2"}
    assert "both ways" in read(text).note and ("weights" in read(text).note) == ("0.5" in text)
    assert journeys(read("# directed\n" + text)) == {"1 2 2", "2 3 3"}


def test_a_list_with_an_edge_each_way_is_directed_and_shared_names_are_told_apart():
    graph = read("source,target,line\na,b,Red\nb,a,Red\nb,c,Red\n")
    assert journeys(graph) == {"a Red b", "b Red to a a", "b Red to c c"} and not graph.note


@pytest.mark.parametrize(
    "text", ["Ann mother Eve\nEve mother Sue\n", "Old Bridge Bank {}\nBank Zoo {}\n", "u,v\n1,2\n"]
)
def test_a_list_that_could_be_misread_is_refused(text):
    with pytest.raises(UserError, match="not an edge list"):
        read(text)
