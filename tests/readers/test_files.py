import networkx as nx
import numpy as np
import openpyxl
import pytest
import scipy.io

import jbandit as jb
from jbandit.readers import files

NAMES = ("Café", "Drug B", "C")
FILES = {
    "means": [["name", "mean"], ["Café", 0.75], ["Drug B", 0.5], ["C", 0.25]],
    "table": [list(NAMES), [1, 0.5, 0], [0.5, 0, 0.5], [1, 1, 0], [0.5, 0.5, 0.5]],
    "log": [["arm", "reward"], ["Café", 1], ["Drug B", 0.5], ["Café", 0.5], ["C", 0.25]],
    "edges": [["source", "target"], ["Café", "Drug B"], ["C", "Drug B"], ["Drug B", "Café"]],
}


def text(rows, delimiter=",", number=str, word=str, end="\n"):
    cells = [[word(c) if isinstance(c, str) else number(c) for c in row] for row in rows]
    return "".join(delimiter.join(row) + end for row in cells)


def indexed(rows, heading, start):
    return [[*heading, *rows[0]], *([str(n + start), *row] for n, row in enumerate(rows[1:]))]


FORMS = {
    "plain": lambda rows: text(rows).encode(),
    "byte-order mark": lambda rows: text(rows).encode("utf-8-sig"),
    "utf-16": lambda rows: text(rows, "\t", end="\r\n").encode("utf-16"),
    "utf-16 unmarked": lambda rows: text(rows).encode("utf-16-le"),
    "windows": lambda rows: text(rows, end="\r\n").encode("cp1252"),
    "old mac": lambda rows: text(rows, end="\r").encode(),
    "decomposed accents": lambda rows: text(rows).replace("é", "e\u0301").encode(),
    "decimal commas": lambda rows: text(rows, ";", lambda x: str(x).replace(".", ",")).encode(),
    "quoted decimal commas": lambda rows: text(
        rows, number=lambda x: f'"{x}"'.replace(".", ",")
    ).encode(),
    "excel's hint": lambda rows: ("sep=;\n" + text(rows, ";")).encode(),
    "percentages": lambda rows: text(rows, number=lambda x: f"{100 * x:g} %").encode(),
    "words": lambda rows: text(
        rows, number=lambda x: {1: "yEs", 0: "FALSE"}.get(x, str(x))
    ).encode(),
    "padded": lambda rows: text(rows, " , ").encode(),
    "title": lambda rows: ("Spring trial\n" + text(rows)).encode(),
    "title with cells": lambda rows: (
        "Spring trial,,\nSaved, on Monday\n,,\n" + text(rows)
    ).encode(),
    "empty rows": lambda rows: text(rows, end="\n\n,,\n").encode(),
    "empty columns": lambda rows: text([["", *row, ""] for row in rows]).encode(),
    "pandas": lambda rows: text(indexed(rows, [""], 0)).encode(),
    "pandas twice": lambda rows: text(indexed(indexed(rows, ["Unnamed: 0"], 0), [""], 0)).encode(),
    "write.csv": lambda rows: text(indexed(rows, [""], 1), word='"{}"'.format).encode(),
    "write.table": lambda rows: text(indexed(rows, [], 1), " ", word='"{}"'.format).encode(),
}


def assert_right(kind, read):
    if kind == "edges":
        assert nx.utils.graphs_equal(read, nx.path_graph(NAMES))
    else:
        assert (read.names, read.means.tolist()) == (NAMES, [0.75, 0.5, 0.25])


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("kind", FILES)
def test_every_form_reads_the_same(read, kind, form):
    assert_right(kind, read(kind, FORMS[form](FILES[kind])))


@pytest.mark.parametrize("kind", ["means", "log", "edges"])
def test_headings_in_any_case(read, kind):
    header, *rows = FILES[kind]
    assert_right(kind, read(kind, text([[f" {cell.upper()} " for cell in header], *rows])))


@pytest.mark.parametrize("kind", FILES)
def test_workbooks(read, tmp_path, kind):
    book = openpyxl.Workbook()
    for row in [["Spring trial"], [], *FILES[kind]]:
        book.active.append(row)
    book.create_sheet("empty")
    book.save(tmp_path / "data.xlsx")
    assert_right(kind, read(kind, (tmp_path / "data.xlsx").read_bytes()))
    book["empty"].append(["more"])
    book.save(tmp_path / "data.xlsx")
    with pytest.raises(jb.InputError, match="sheets"):
        read(kind, (tmp_path / "data.xlsx").read_bytes())


@pytest.mark.parametrize(
    ("kind", "content", "names", "means"),
    [
        ("means", "0.5\n0.25\n", (), [0.5, 0.25]),
        ("means", "mean\n0.5\n0.25\n", (), [0.5, 0.25]),
        ("means", "mean\n0,5\n0,25\n", (), [0.5, 0.25]),
        ("means", "#1,0.5\n#2,0.25\n", ("#1", "#2"), [0.5, 0.25]),
        ("means", ",0\na,0.5\nb,0.25\n", ("a", "b"), [0.5, 0.25]),
        ("means", "mean,arm\n0.5,a\n0.25,b\n", ("a", "b"), [0.5, 0.25]),
        ("means", "arm,n,mean (%)\na,9,50\nb,9,25\n", ("a", "b"), [0.5, 0.25]),
        ("means", "id,mean\n0,0.5\n1,0.25\n2,1\n", ("0", "1", "2"), [0.5, 0.25, 1]),
        ("table", "1,0\n0,0\n", (), [0.5, 0]),
        ("table", "0,1,2\n1,0,0\n", ("0", "1", "2"), [1, 0, 0]),
        ("table", "round,T,N\n1,1,0\n2,1,0\n3,1,0\n", ("T", "N"), [1, 0]),
        ("log", "arm,reward,\na,1,7\nb,0,8\n", ("a", "b"), [1, 0]),
        ("log", "arm,reward\nNone,1\n2,0\n", ("None", "2"), [1, 0]),
    ],
)
def test_other_layouts(read, kind, content, names, means):
    rewards = read(kind, content)
    assert (rewards.names, rewards.means.tolist()) == (names, means)


@pytest.mark.parametrize(
    ("kind", "content", "cause"),
    [
        ("means", "", "empty"),
        ("means", "name,mean\n", "line 1: there are no rows"),
        ("means", "a,n/a\nb,0.5\n", "line 1: the mean in column 2 is missing"),
        ("means", "a,\nb,0.5\nc,0.5\n", "line 1: the mean in column 2 is missing"),
        ("means", "name,mean\na,high\nb,0.5\n", "line 2: 'high'"),
        ("means", "name,mean\na,0.5\na,0.4\n", "line 3: arm 'a' is on line 2 too"),
        ("means", "name,mean\na,75\n", r"line 2: the mean 75 .* outside \[0, 1\]"),
        ("means", "name,mean\na,0,5\nb,0,4\n", "line 2: 3 cells"),
        ("means", "a,1,0.5\nb,1,0.4\n", "which column holds the means: '2', '3'"),
        ("table", "a,b\n1,0\n\n1,\n", "line 4: the reward in column 'b' is missing"),
        ("table", "a,b,c\n1,,\n1,0,1\n0,0,1\n", "line 2: the reward in column 'b' is missing"),
        ("table", "1,,\n1,0,1\n0,0,1\n", "line 1: the reward in column 2 is missing"),
        ("table", "a,a\n1,0\n", "line 1: every column needs a name of its own"),
        ("table", "0,1\n1,0\n", "line 1: is this a header or data"),
        ("log", "arm,reward\na,1\nb,NA\n", "line 3: the reward in column 'reward' is missing"),
        ("log", "arm,reward\na,1\n,0\n", "line 3: the arm's name is missing"),
        ("log", "arm,reward\na,1\nA,0\n", "line 3: are 'a' and 'A' one arm"),
        ("log", "arm,reward\na,3\n", "line 2: .*--reward-range"),
        ("log", "arm,rewards\na,1\n", "no column 'reward'; did you mean 'rewards'"),
        ("log", "arm,reward,reward\na,1,0\n", "2 columns are called"),
        ("log", 'arm,reward\na,1\n"b,0\nc,1\n', "line 3: a quotation mark"),
        ("log", b"\x00\x00\x81\xff\x00", "not text"),
        ("log", b"PK\x03\x04 and no more", "not a readable workbook"),
        ("edges", "source,target,type\n0,1,Directed\n", "line 2: this edge is directed"),
        ("edges", "0,1\n#N/A,2\n", "line 2: an end of this edge is missing"),
        ("edges", "from,to\n0,\n1,\n", "no line holds an edge"),
        ("log", "arm,reward\nDrug,1\nDrug.,0\n", "line 3: are 'Drug' and 'Drug.' one arm"),
        ("edges", "0,1\n,2\n", "line 2: an end of this edge is missing"),
        ("edges", "<?xml version='1.0'?><graphml", "not valid GraphML"),
        ("edges", "%%MatrixMarket matrix coordinate real general\n2 2 5\n1 2 1\n", "Matrix Market"),
    ],
)
def test_a_fault_names_the_file_the_line_and_the_cause(read, kind, content, cause):
    with pytest.raises(jb.InputError, match=rf"data\.csv.*{cause}"):
        read(kind, content)


@pytest.mark.parametrize(
    ("cell", "cause"), [("1,250", "1.25 or 1250"), ("50%", "drop the % signs")]
)
def test_a_wide_range_can_make_a_number_ambiguous(read, cell, cause):
    with pytest.raises(jb.InputError, match=cause):
        read("log", f"arm;reward\na;{cell}\n", reward_range=(0, 2000))


def test_a_file_past_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "big.csv").open("wb") as file:
        file.truncate(files.MAX_BYTES + 1)
    with pytest.raises(jb.InputError, match="limit of 200 MB"):
        jb.read_means(tmp_path / "big.csv")


def test_one_graph_in_any_format_and_order_is_the_same_problem(tmp_path):
    graph, rng = nx.karate_club_graph(), np.random.default_rng(0)
    shuffled = [rng.permutation(edge) for edge in rng.permutation([*graph.edges, *graph.edges])]
    nx.write_edgelist(graph, tmp_path / "attributes.txt")
    nx.write_weighted_edgelist(graph, tmp_path / "weights.tsv", delimiter="\t")
    nx.write_graphml(graph, tmp_path / "graph.graphml")
    scipy.io.mmwrite(tmp_path / "matrix.mtx", nx.to_scipy_sparse_array(graph))
    (tmp_path / "snap.txt").write_text("# Nodes: 34\n% more\n" + text(shuffled, "  ", end=" # x\n"))
    (tmp_path / "from_one.csv").write_text("member,friend\n" + text(np.add(shuffled, 1)))
    rewards = jb.Bernoulli(np.linspace(0.1, 0.9, 34))
    problems = {
        path.name: jb.Problem(rewards, graph=jb.read_graph(path)) for path in tmp_path.iterdir()
    }
    expected = nx.to_numpy_array(graph) + np.eye(34) > 0
    partitions = set()
    for problem in problems.values():
        np.testing.assert_array_equal(problem.graph.dense, expected)
        partitions.add(tuple(problem.setting_for(jb.DPUCBN(1), 10).cliques.part))
    assert len(partitions) == 1


def test_a_node_alone_on_its_line_is_isolated(read):
    graph = read("edges", "lone\na b\nb c 0\n")
    assert (list(graph.nodes), list(graph.edges)) == (["lone", "a", "b", "c"], [("a", "b")])


@pytest.mark.parametrize(
    ("last", "cause", "advised"),
    [
        ("1,7", "outside", True),
        ("1,late", "not a number", True),
        ("1,", "missing", False),
        ("2,2", "totals", False),
    ],
)
def test_only_a_bad_cell_suggests_that_its_column_is_no_arm(last, cause, advised, tmp_path):
    path = tmp_path / "rewards in column form.csv"
    path.write_text(f"a,b\n0,1\n1,0\n1,1\n{last}\n", "utf-8")
    with pytest.raises(jb.InputError, match=cause) as caught:
        jb.read_table(path)
    assert ("if it is no arm" in str(caught.value)) == advised


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        ("a;b\n0,5;1\n1;0.5", {"decimal": ","}, "no number with the decimal mark"),
        ("a,b %\n0,0.5\n1,0.25", {}, "a percentage"),
    ],
)
def test_a_doubtful_cell_suggests_that_its_column_is_no_arm(read, content, options, cause):
    with pytest.raises(jb.InputError, match=f"{cause}.*if it is no arm"):
        read("table", content, **options)
