"""Counts, joined files, encodings, sheets and graph formats, each with its right values."""

import io
import json
import re
import zipfile

import networkx as nx
import numpy as np
import pytest

import jbandit as jb
from jbandit.environments.rewards import source_of
from tests.readers.helpers import found, workbook

COUNTS = {"successes_column": "sold", "trials_column": "seen"}
SOLD = {"success": "sold"}
TALLY = "arm,reward,people\na,sold,1\na,left,99\nb,sold,30\nb,left,970\nb,refund,0\n"


@pytest.mark.parametrize(
    ("kind", "content", "options", "expected"),
    [
        ("log", TALLY, SOLD | {"count_column": 3}, {"a": 0.01, "b": 0.03}),
        ("means", "arm,seen,sold\na,10,1\nb,0,0\na,30,9\nb,5,1", COUNTS, {"a": 0.25, "b": 0.2}),
        (
            "means",
            "arm,won,lost\na,1,3",
            {"successes_column": 2, "failures_column": 3},
            {"a": 0.25},
        ),
        ("means", 'arm,seen,sold\na,"2,500",25\nb,"1,000",20', COUNTS, {"a": 0.01, "b": 0.02}),
        ("means", "arm;seen;sold\na;2.500;25\nb;1.000.000;20", COUNTS, {"a": 0.01, "b": 2e-5}),
        ("means", "arm,seen,sold\na,20.000,5.000\nb,10.000,1.000", COUNTS, {"a": 0.25, "b": 0.1}),
        ("log", "arm,reward\na,sold\n\ufeffarm,reward\na,left", SOLD, {"a": 0.5}),
        ("means", "name,mean\na,0.5\nname,mean\nb,0.1", {}, {"a": 0.5, "b": 0.1}),
        ("table", "a,b\n1,0\na,b\n1,1", {}, {"a": 1, "b": 0.5}),
        (
            "means",
            "да;0,5\nнет;0,1".encode("cp1251"),
            {"encoding": "cp1251"},
            {"да": 0.5, "нет": 0.1},
        ),
        ("edges", "source,target\na,b\nsource,target\nb,c", {}, "ab bc"),
        ("edges", "a b\nc d\nc d\n1 2", {}, "12 ab cd"),
        ("log", "arm,reward\na,1\na,0\nb,0.5\nc,0.5", {}, {"a": 0.5, "b": 0.5, "c": 0.5}),
        ("edges", "a: b\nb: a c\nc: b", {}, "ab bc"),
        ("edges", '"","V1","V2"\n"1",4,5\n"2",5,6\n"3",6,9', {}, "45 56 69"),
        (
            "edges",
            'comment "x"\ngraph [ node [ id 0 name "a" ] node [ id 1 name "b" ]'
            " edge [ source 0 target 1 ] ]",
            {},
            "ab",
        ),
        ("edges", '*Vertices 3\n1 "a"\n2 "b"\n3 "c"\n*Matrix\n0 1 0\n1 0 2\n0 2 0', {}, "ab bc"),
        (
            "edges",
            '{"nodes": [{"name": "a"}, {"name": "b"}], "links": [{"source": 0, "target": 1}]}',
            {},
            "ab",
        ),
    ],
)
def test_a_layout_gives_its_right_values(read, kind, content, options, expected):
    assert found(read(kind, content, **options)) == expected


@pytest.mark.parametrize(
    ("kind", "content", "options", "cause"),
    [
        ("means", "arm,seen,sold\na,10,1\nb,30,9\nEveryone,40,10", COUNTS, "line 4: .*the totals"),
        ("means", "arm,seen,sold\nBoth,40,10\na,10,1\nb,30,9", COUNTS, "line 2: .*the totals"),
        ("means", "arm,n,mean\na,10,0.1\nb,30,0.3\nEveryone,40,0.25", {}, "line 4: .*the totals"),
        ("log", TALLY + "Everyone,any,1100", SOLD | {"count_column": 3}, "line 7: .*the totals"),
        ("log", "arm,reward\na,sold\nb,left\nEveryone,1", SOLD, "line 4: .*the totals"),
        ("log", "arm,reward\na,2\na,1\nb,4\nEveryone,7", {"reward_range": (0, 9)}, "the totals"),
        ("log", "arm,reward\na,sold\nreward,arm\nleft,a", SOLD, "line 3: .*another order"),
        ("log", "arm,reward,n\na,1,2.5", {"count_column": "n"}, "not a whole number"),
        ("means", "a,0.5\né,0.1".encode("cp1252"), {"encoding": "utf-8"}, "not text in utf-8"),
        ("log", "arm,reward\né,1\né\0,0", {}, "not text"),
        ("means", "a,0.5", {"encoding": "klingon"}, "not text in klingon"),
        ("edges", "c a path\np edge 3 2\ne 1 2\ne 2 3", {}, "looks like DIMACS"),
        ("edges", "*Vertices 3\n*Edgeslist\n1 2 3", {}, "save it as GraphML"),
        ("edges", "graph G {\na -- b\n}", {}, "looks like DOT"),
        ("edges", '{"a": ["b"], "b": ["a"]}', {}, "not valid node-link JSON"),
        ("edges", "<graphml><graph/></graphml>", {}, "no nodes"),
        (
            "edges",
            '<?xml version="1.0"?><network><link from="a" to="b"/></network>',
            {},
            "0 graphs",
        ),
    ],
)
def test_what_would_be_misread_is_refused(read, kind, content, options, cause):
    with pytest.raises(jb.InputError, match=cause):
        read(kind, content, **options)


def test_a_column_that_may_count_the_rows_is_asked_about(read):
    with pytest.raises(jb.InputError, match=r"does 'people' count.*--count-column 3.*-column 0"):
        read("log", TALLY, **SOLD)
    assert read("log", TALLY, count_column=0, **SOLD).means == pytest.approx([1 / 2, 1 / 3])


def test_counts_under_two_spellings_are_asked_about(read):
    content = "arm,seen,sold\nA,9,1\nB,4,3\na,1,1"
    with pytest.raises(jb.InputError, match="line 4: are 'A' and 'a' one arm"):
        read("means", content, **COUNTS)
    assert found(read("means", content, spellings="merge", **COUNTS)) == {"A": 0.2, "B": 0.75}
    assert len(read("means", content, spellings="keep", **COUNTS).means) == 3


@pytest.mark.parametrize("value", [b"<v />", b"<v>0</v>"], ids=["openpyxl", "xlsxwriter"])
def test_a_formula_with_no_computed_value_is_refused(read, value):
    def saved(value):
        rows = [["a", "b"], [1, 0], ["=A2", "=A2"], [0, 0]]
        return workbook(rows, edit=lambda xml: re.sub(rb"<v ?/>|<v></v>", value, xml))

    with pytest.raises(jb.InputError, match="formula in cell A3 of 'Sheet' has never been"):
        read("table", saved(value))
    assert read("table", saved(b"<v>1</v>")).means == pytest.approx([2 / 3, 1 / 3])


def test_what_was_assumed_is_said(read):
    assert "Windows-1252" in str(source_of(read("means", "да;0,5\nнет;0,1".encode("cp1251"))))


def test_a_tally_is_the_log_of_its_rows(read):
    tally = read("log", "arm,reward,n\nb,1,2\na,0.5,3\nb,0,1\nb,1,4", count_column="n")
    rows = jb.Log("bbaaabbbbb", [1, 1, 0.5, 0.5, 0.5, 0, 1, 1, 1, 1])
    np.testing.assert_equal(tally.describe(), rows.describe())


def test_the_formats_that_networkx_writes_and_xml_in_its_own_encoding(read):
    graph = nx.path_graph(["Łódź", "Győr", "Plzeň"])
    for write in (nx.write_gexf, nx.write_graphml_xml):
        write(graph, content := io.BytesIO(), encoding="ISO-8859-2")
        assert found(read("edges", content.getvalue())) == found(graph)
    assert found(read("edges", json.dumps(nx.node_link_data(graph, edges="edges")))) == found(graph)


def test_igraphs_names_and_edges_of_both_kinds(read):
    nodes = "".join(f'<node id="n{n}"><data key="v">{x}</data></node>' for n, x in enumerate("abc"))
    text = f"""<graphml><key id="v" for="node" attr.name="name" attr.type="string"/>
    <graph edgedefault="undirected">{nodes}<edge source="n0" target="n1"/>
    <edge source="n1" target="n2" directed="true"/></graph></graphml>"""
    with pytest.raises(jb.InputError, match="directed=true edge found in undirected graph"):
        read("edges", text)
    assert found(read("edges", text.replace(' directed="true"', ""))) == "ab bc"


def test_a_sheet_for_each_arm_in_libreoffices_format(read):
    def table(name, *rewards):
        cells = ['office:value-type="string"><text:p>reward</text:p>']
        cells += [f'office:value-type="float" office:value="{x}">' for x in rewards]
        row = "<table:table-row><table:table-cell {}</table:table-cell></table:table-row>"
        return f'<table:table table:name="{name}">{"".join(map(row.format, cells))}</table:table>'

    with zipfile.ZipFile(content := io.BytesIO(), "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        book.writestr("content.xml", table("old", 0, 1) + table("new", 1, 1, 0.25))
    with pytest.raises(jb.InputError, match=r"stack them all with --sheet \*"):
        read("log", content.getvalue())
    stacked = read("log", content.getvalue(), sheet="*", arm_column="sheet")
    assert found(stacked) == {"old": 0.5, "new": 0.75}
    with pytest.raises(jb.InputError, match="3 cells"):
        read("means", workbook([["mean"], [0.5]], other="visible"), sheet="*")


@pytest.mark.parametrize(("delimiter", "mark"), [(",", "."), (";", ","), (" ", "."), ("\t", ",")])
def test_pandas_reads_a_long_log_to_the_same_bits_and_lines(read, delimiter, mark):
    rng = np.random.default_rng(0)
    arms, rewards = rng.choice(["a", "007", "é"], 80_000), rng.random(80_000)
    rows = zip(arms, rewards.tolist(), strict=True)
    lines = ["note arm reward", *(f"x {arm} {x!r}" for arm, x in rows)]

    def load(line=None):
        text = "\n".join([*lines[:50_000], *filter(None, [line]), *lines[50_000:]])
        return read("log", text.replace(" ", delimiter).replace(".", mark), quiet=True)

    for line in (None, lines[0], " ", "#"):
        np.testing.assert_equal(load(line).describe(), jb.Log(arms, rewards).describe())
    for line, cause in (
        ("x a 1.5", "outside"),
        ("x a NA", "missing"),
        ("x A 1", "one arm"),
        ("x a 1 2", "4 cells"),
        ('x a 1 "" 2', "5"),
        ("x a 0_1", "not a number"),
    ):
        with pytest.raises(jb.InputError, match=f"line 50001[:,] .*{cause}"):
            load(line)
