"""A file with two readings is refused, the error names an option, and that option reads it."""

import pytest

import jbandit as jb
from tests.readers.helpers import found

TWO = {"a": 0.2, "b": 0.3}
TEN, THOUSANDS = {"reward_range": (0, 10)}, {"reward_range": (0, 2000)}


@pytest.mark.parametrize(
    ("kind", "content", "given", "way_round", "expected"),
    [
        (
            "means",
            "arm,n,ctr,p_value\na,90,0.1,0.9\nb,90,0.2,0.01",
            {},
            {"mean_column": "ctr"},
            {"a": 0.1, "b": 0.2},
        ),
        (
            "means",
            "arm,n,won,p\na,90,9,0.9\nb,90,18,0.01",
            {},
            {"successes_column": "won", "trials_column": 2},
            {"a": 0.1, "b": 0.2},
        ),
        (
            "means",
            "arm,cure,dropout rate\na,0.1,0.9\nb,0.2,0.3",
            {},
            {"mean_column": 2},
            {"a": 0.1, "b": 0.2},
        ),
        ("means", "ctr,p_value\n0.1,0.9\n0.2,0.3", {}, {"mean_column": 1}, {0: 0.1, 1: 0.2}),
        (
            "means",
            "drug,site,mean\na,x,0.1\nb,y,0.2",
            {},
            {"arm_column": "site"},
            {"x": 0.1, "y": 0.2},
        ),
        ("means", "a,#DIV/0!\nb,0.5\nc,0.4", {}, {"skip_missing": True}, {"b": 0.5, "c": 0.4}),
        ("means", "a,0.5x\nb,0.5\nc,0.4", {}, {"header": True}, {"b": 0.5, "c": 0.4}),
        ("means", 'mean\n0.7\n""\n0.3\n', {}, {"skip_missing": True}, {0: 0.7, 1: 0.3}),
        ("means", "mean\n0.7\n\n0.3\n", {}, {"skip_missing": True}, {0: 0.7, 1: 0.3}),
        ("means", "a,3%\nb,5%\nAverage,4%", {}, {"footer": 1}, {"a": 0.03, "b": 0.05}),
        ("means", "a,3%\nb,7%\nAll,6%", {}, {"footer": 0}, {"a": 0.03, "b": 0.07, "All": 0.06}),
        ("means", "a,3%\nb,5%\n\nYhteensä,8%", {}, {"footer": 1}, {"a": 0.03, "b": 0.05}),
        (
            "means",
            "a,0.1\nb,0.2\nSubtotal,0.3\nc,0.9",
            {},
            {"footer": 0},
            {"a": 0.1, "b": 0.2, "Subtotal": 0.3, "c": 0.9},
        ),
        (
            "log",
            "arm,reward\na,won\nb,lost\nTotal,1",
            {"success": "won"},
            {"footer": 1},
            {"a": 1, "b": 0},
        ),
        ("means", "a,2\nb,6", {}, TEN | {"lower_is_better": True}, {"a": 0.8, "b": 0.4}),
        ("means", "# 1,0.7\nb,0.5", {}, {"comments": False}, {"# 1": 0.7, "b": 0.5}),
        ("means", "# 1,0.7\nb,0.5", {}, {"comments": True}, {"b": 0.5}),
        ("table", "a,b\n1,0\n1,0\n0,1\n2,1", {}, {"footer": 1}, {"a": 2 / 3, "b": 1 / 3}),
        ("table", "a,b\n1,0\n1,0\n0,1\n0.67,0.33", {}, {"footer": 1}, {"a": 2 / 3, "b": 1 / 3}),
        ("table", ",a\n1,1\n2,0\nMean,0.4", {}, {"footer": 1}, {"a": 0.5}),
        ("table", "Tag,a\n1,9\n2,3\n3,3", TEN, {"columns": ["a"]}, {"a": 0.5}),
        ("table", "day,a\n2,9\n2,3\n3,3", TEN, {"columns": [2]}, {"a": 0.5}),
        ("table", "a,b,total\n1,0,1\n0,0,0", {}, {"columns": ["b", "a"]}, {"b": 0, "a": 0.5}),
        ("table", "0,1\n1,1\n", {}, {"header": False}, {0: 0.5, 1: 1}),
        (
            "table",
            "a,b\nwin,loss\nwin,win\nloss,loss\nwin,loss",
            {},
            {"success": "win"},
            {"a": 0.75, "b": 0.25},
        ),
        (
            "log",
            'arm,reward\na,"1,250"\nb,980',
            THOUSANDS,
            {"decimal": "."},
            {"a": 0.625, "b": 0.49},
        ),
        (
            "log",
            'arm,reward\na,"1,250"\nb,980',
            {"reward_range": (0, 1000)},
            {"decimal": ","},
            {"a": 0.00125, "b": 0.98},
        ),
        (
            "log",
            "arm\treward\na\t1.250\nb\t980",
            {"reward_range": (0, 1000)},
            {"decimal": "."},
            {"a": 0.00125, "b": 0.98},
        ),
        (
            "log",
            "arm;reward\na;1.250.000",
            {"reward_range": (0, 2e6)},
            {"decimal": ","},
            {"a": 0.625},
        ),
        (
            "log",
            "arm,reward\na,0_no\na,1_yes\nb,1_YES",
            {},
            {"success": "1_yes"},
            {"a": 0.5, "b": 1},
        ),
        (
            "log",
            "arm,reward\na,2\na,NA\n,3\nc,\nb,6",
            TEN,
            {"skip_missing": True},
            {"a": 0.2, "b": 0.6},
        ),
        ("log", "arm,reward\n**a**,1\na,0", {}, {"spellings": "merge"}, {"**a**": 0.5}),
        ("log", "arm,reward\n1,1\n1.0,0", {}, {"spellings": "merge"}, {"1": 0.5}),
        ("log", "arm,reward\n1.1,1\n1.10,0", {}, {"spellings": "keep"}, {"1.1": 1, "1.10": 0}),
        ("log", "arm,reward\na,1\nb,0\nTotal,1", {}, {"footer": 1}, {"a": 1, "b": 0}),
        ("log", "arm:reward\na:1\nb:0", {}, {"delimiter": ":"}, {"a": 1, "b": 0}),
        ("edges", "0 1 2\n1 3\n2 3\n3", {}, {"graph_format": "adjlist"}, "01 02 13 23"),
        ("edges", "0 1 2\n1 3\n2 3\n3", {}, {"graph_format": "edgelist"}, "01 13 23"),
        ("edges", "4 3\n1 2\n1 3\n1 4", {}, {"graph_format": "headed-edgelist"}, "12 13 14"),
        ("edges", "0 2 0\n2 0 3\n0 3 0", {}, {"graph_format": "matrix"}, "01 12"),
        ("edges", "0,1,0\n0,0,1\n0,0,0", {}, {"undirected": True}, "01 12"),
        ("edges", "via,who,whom\nc,a,b\na,b,c", {}, {"graph_columns": ["who", "whom"]}, "ab bc"),
        ("means", "arm,se,score\na,0.1,0.2\nb,0.1,0.3", {}, {"mean_column": 3}, TWO),
        ("means", "a,0.2\n# old,0.9\nb,0.3", {}, {"comments": True}, TWO),
        ("means", "name,mean\n# 1,0.7\n# 2,0.5", {}, {"comments": False}, {"# 1": 0.7, "# 2": 0.5}),
        ("table", "a,b,Total\n1,0,1\n1,1,2", {}, {"columns": ["a", "b"]}, {"a": 1, "b": 0.5}),
        ("edges", "boss,aide,years\na,b,3\nb,c,1", {}, {"graph_columns": [1, 2]}, "ab bc"),
        ("edges", "Source,Target\ng,#r\n#b,z", {}, {"comments": False}, "#bz #rg"),
        ("edges", "a b\n#c a", {}, {"comments": True}, "ab"),
        ("edges", "*Vertices 3\n*Arcs\n1 2\n*Edges\n2 3", {}, {"undirected": True}, "12 23"),
    ],
)
def test_a_refusal_names_its_way_round(read, kind, content, given, way_round, expected):
    with pytest.raises(jb.InputError) as refusal:
        read(kind, content, **given)
    option = next(iter(way_round))
    assert f"--{option.replace('_', '-')}" in str(refusal.value)
    assert f"({option}=" in str(refusal.value)
    assert found(read(kind, content, **given | way_round)) == expected
