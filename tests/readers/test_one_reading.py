"""What a file with only one reading gives, and what the reader says of it."""

import gzip
import re

import pytest

import jbandit as jb
from jbandit.environments.rewards import source_of
from tests.readers.helpers import found

GRAPHML = """<graphml xmlns="http://graphml.graphdrawing.org/xmlns">
<key id="w" for="edge" attr.name="weight" attr.type="double">{}</key>
<graph edgedefault="undirected"><node id="a"/><node id="b"/><node id="c">{}</node>
<edge source="a" target="b"><data key="w">2</data></edge><edge source="b" target="c"/></graph>
</graphml>"""


@pytest.mark.parametrize(
    ("kind", "content", "expected", "said"),
    [
        ("means", "drug,placebo\n0.7,0.5", {"drug": 0.7, "placebo": 0.5}, "2 arms in one row"),
        ("means", "mean,se\n0.7,0.1\n0.5,0.2", {0: 0.7, 1: 0.5}, "did not use the column 'se'"),
        ("means", "```csv\na,0.7\n```", {"a": 0.7}, "skipped 2 lines of Markdown"),
        (
            "means",
            "Trial 3\n# a note\nname,mean\na,1",
            {"a": 1},
            r"1 comment line \(line 2\).*1 row above",
        ),
        (
            "table",
            "day,a,b\n1,1,0\n2,1,1\n5,1,0\n6,0,0",
            {"a": 0.75, "b": 0.25},
            "not use the column 'day'",
        ),
        ("table", "day,night\n1,0\n0,0", {"day": 0.5, "night": 0}, "2 arms in 2 rows"),
        ("log", "arm,reward,genre\na,1,X|Y\nb,0,Y|Z\na,0,X|Z", {"a": 0.5, "b": 0}, "in 3 rows"),
        ("edges", "w,x,y,z\n0,1,0,1\n1,0,1,0\n0,1,0,1\n1,0,1,0", "wx wz xy yz", "as matrix"),
        ("edges", "1 2 12\n2 3 0\n3 4 7", "12 34", "1 edge of weight 0; weights are in column 3"),
        ("edges", "a b {'weight': 1}\nb c {'weight': 0}", "ab", "1 edge of weight 0"),
        ("edges", '1.0,2\n1E+00,3\n"1,147",2', "11472 12 13", "nodes such as '1.0' as 1"),
        ("edges", "0 1 {}\n1 2 {'weight': 3}", "01 12", "2 edges"),
        (
            "edges",
            "graph\n[\nnode\n[\nid 1\n]\nnode [ id 2 ]\nedge [ source 1 target 2 ]\n]",
            "12",
            "as gml",
        ),
        ("edges", GRAPHML.format("<default>0</default>", ""), "ab", "1 edge of weight 0"),
        ("edges", gzip.compress(b"# Nodes: 3\n0\t1\n1\t2\n", mtime=0), "01 12", "1 comment line"),
    ],
)
def test_a_file_with_one_reading_is_read_and_reported(read, capsys, kind, content, expected, said):
    loaded = read(kind, content)
    assert found(loaded) == expected
    printed = capsys.readouterr().err
    assert re.search(said, printed)
    assert printed == f"jbandit: {source_of(loaded)}\n"
    assert printed.count("\n") <= 2


TWO = {"a": 0.2, "b": 0.3}


@pytest.mark.parametrize(
    ("kind", "content", "expected"),
    [
        ("means", "name,mean\na,0.2\nCount,0.6\nb,0.3", TWO | {"Count": 0.6}),
        ("means", "a,0.2\nb,0.3\nCount,0.25", TWO | {"Count": 0.25}),
        ("means", "a,0.2\nb,0.3\nTotal,0.1", TWO | {"Total": 0.1}),
        ("means", "All,0.1\na,0.2\nb,0.3", TWO | {"All": 0.1}),
        ("means", "arm,n,p\na,10,0.2\nb,20,0.3", TWO),
        ("means", "name,n,conversion rate\na,10,0.2\nb,20,0.3", TWO),
        ("means", "drug name,site,mean\na,x,0.2\nb,y,0.3", TWO),
        ("means", "user id,city,mean\n4,x,0.2\n9,y,0.3", {"4": 0.2, "9": 0.3}),
        ("means", "name,mean,label\na,0.2,x\nb,0.3,y", TWO),
        ("means", "x,7-day rate\na,0.2\nb,0.3", TWO),
        ("table", "Count,Duke\n1,0\n0,0", {"Count": 0.5, "Duke": 0}),
        ("table", ",a,b\nDuke,1,0\nEarl,1,0\nCount,1,0", {"a": 1, "b": 0}),
        ("table", "a,b\n1,0\n0,1\n0.5,0.5", {"a": 0.5, "b": 0.5}),
        ("log", "arm,reward\na,1\nb,0\nCount,1", {"a": 1, "b": 0, "Count": 1}),
        ("log", "note,arm,reward\nx,a,1\ny,b,0\nall,a,1", {"a": 1, "b": 0}),
        ("log", "arm,reward\nv<int>,1\nv<str>,0", {"v<int>": 1, "v<str>": 0}),
        ("edges", "1 2\n2 Count\nCount 1", "12 1Count 2Count"),
        ("edges", "0 1 2\n1 2 3\n2 3 1", "01 12 23"),
        ("edges", "1 2 5\n1 3\n2 3 2", "12 13 23"),
        ("edges", "#my friends\na b", "ab"),
        ("edges", ",a,b\n0,1,2\n1,2,3", "12 23"),
        (
            "edges",
            GRAPHML.format("", "<graph/>").replace('"c">', '"c" yfiles.foldertype="group">'),
            "ab bc",
        ),
        ("means", "drug,weight\na,0.2\nb,0.3", TWO),
    ],
)
def test_a_name_alone_makes_no_footer_heading_or_comment(read, kind, content, expected):
    assert found(read(kind, content)) == expected


@pytest.mark.parametrize("cell", ["1,250.5", "1.250,5", "1\xa0250,5", "1'250.5"])
def test_thousands_that_can_be_nothing_else(read, cell):
    assert found(read("log", f"arm;reward\na;{cell}", reward_range=(0, 2000))) == {"a": 0.62525}


def test_nested_graphs_and_an_absent_success_are_refused(read):
    with pytest.raises(jb.InputError, match="holds 2 graphs"):
        read("edges", GRAPHML.format("", "<graph/>"))
    with pytest.raises(jb.InputError, match="no reward is 'cured'; the values are 'ill', 'well'"):
        read("log", "arm,reward\na,ill\nb,well", success="cured")


def test_a_matrixs_names_go_to_unnamed_means_and_match_named_ones(read):
    graph = read("edges", "x,y,z\n0,1,0\n1,0,0\n0,0,0")
    assert jb.Problem(jb.Bernoulli([0.1, 0.2, 0.3]), graph=graph).names == ("x", "y", "z")
    named = jb.Problem(jb.Bernoulli({"z": 0.1, "y": 0.2, "x": 0.3}), graph=graph)
    assert named.graph.sizes.tolist() == [1, 2, 2]
