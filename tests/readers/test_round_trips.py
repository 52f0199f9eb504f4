"""What pandas or networkx writes reads back the same or is refused, and no bytes cause a crash."""

import contextlib
import csv
import gzip
import io
import json
import os
import subprocess
import sys

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.io
from hypothesis import given, settings, strategies as st

import jbandit as jb

NAMES = ["a", "Drug B", "Café", "x,y", "p;q", "#7", "12", "it's", 'the "new"', "a|b", "Ω", "v1.0"]


def dialect(rng):
    def pick(*options):
        return options[rng.integers(len(options))]

    options = {
        "sep": pick(",", ";", "\t", "|", " "),
        "decimal": pick(".", ","),
        "index": pick(False, True),
        "quoting": pick(csv.QUOTE_MINIMAL, csv.QUOTE_ALL),
        "lineterminator": pick("\n", "\r\n"),
    }
    encoding, pack, excel = (
        pick("utf-8", "utf-8-sig", "utf-16"),
        pick(bytes, gzip.compress),
        rng.random() < 0.1,
    )

    def write(frame):
        if not excel:
            return pack(frame.to_csv(**options).encode(encoding))
        frame.to_excel(content := io.BytesIO(), index=options["index"])
        return content.getvalue()

    return write


@pytest.mark.parametrize("kind", ["means", "table", "log"])
@pytest.mark.slow
def test_a_random_table_reads_back_or_is_refused(read, kind):
    refused = 0
    for seed in range(400):
        rng = np.random.default_rng(seed)
        names = rng.choice(NAMES, rng.integers(2, 6), replace=False).tolist()
        high = rng.choice([1, 1, 5, 2000])
        values = (high * rng.random((rng.integers(1, 9), len(names)))).round(
            rng.choice([0, 1, 3, 9])
        )
        frame = pd.DataFrame(values, columns=names).astype(int if not (values % 1).any() else float)
        if kind == "means":
            frame, values = frame.iloc[0].rename_axis("name").reset_index(name="mean"), values[:1]
        elif kind == "log":
            frame = frame.melt(var_name="arm", value_name="reward")
        try:
            loaded = read(kind, dialect(rng)(frame), reward_range=(0, high), quiet=True)
        except jb.InputError:
            refused += 1
            continue
        assert loaded.names == tuple(names), seed
        np.testing.assert_allclose(
            loaded.means, values.mean(axis=0) / high, atol=1e-7, err_msg=seed
        )
    assert refused < 60


def through_buffer(write, **options):
    def written(graph):
        write(graph, content := io.BytesIO(), **options)
        return content.getvalue()

    return written


WRITERS = {
    "edgelist": through_buffer(nx.write_edgelist),
    "bare edgelist": through_buffer(nx.write_edgelist, data=False, delimiter=","),
    "weighted edgelist": through_buffer(nx.write_weighted_edgelist, delimiter="\t"),
    "pandas edgelist": lambda graph: nx.to_pandas_edgelist(graph).to_csv(),
    "adjlist": through_buffer(nx.write_adjlist),
    "matrix": lambda graph: nx.to_pandas_adjacency(graph).to_csv(),
    "headed matrix": lambda graph: nx.to_pandas_adjacency(graph).to_csv(index=False, sep=";"),
    "bare matrix": through_buffer(lambda graph, file: np.savetxt(file, nx.to_numpy_array(graph))),
    "mtx": through_buffer(
        lambda graph, file: scipy.io.mmwrite(file, nx.to_scipy_sparse_array(graph))
    ),
    "graphml": through_buffer(nx.write_graphml),
    "gml": through_buffer(nx.write_gml),
    "pajek": through_buffer(nx.write_pajek),
}


def random_graph(rng):
    size = rng.integers(3, 9)
    graph = nx.gnp_random_graph(size, rng.uniform(0.3, 0.9), seed=int(rng.integers(10**6)))
    graph.add_edge(0, 1)
    weights = rng.choice([[1, 1, 1], [1, 2, 3], [0.5, 1, 2.5]])
    nx.set_edge_attributes(
        graph, {edge: rng.choice(weights).item() for edge in graph.edges}, "weight"
    )
    names = [range(size), range(1, size + 1), [f"n{n}" for n in range(size)]][rng.integers(3)]
    return nx.relabel_nodes(graph, dict(enumerate(map(str, names))))


@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.slow
def test_a_random_graph_reads_back_or_is_refused(read, writer):
    refused = 0
    for seed in range(120):
        graph = random_graph(np.random.default_rng(seed))
        try:
            loaded = read("edges", WRITERS[writer](graph), quiet=True)
        except jb.InputError:
            refused += 1
            formats = [name for name in ("edgelist", "adjlist", "matrix") if name in writer]
            loaded = read("edges", WRITERS[writer](graph), graph_format=formats[0], comments=True)
        rewards = jb.Bernoulli(dict.fromkeys(graph, 0.5))
        expected = nx.to_numpy_array(graph) + np.eye(len(graph)) > 0
        assert (jb.Problem(rewards, graph=loaded).graph.dense == expected).all(), seed
    assert refused < (80 if writer == "adjlist" else 20)


PIECES = [
    *(
        "arm",
        "reward",
        "name",
        "mean",
        "source",
        "target",
        "weight",
        "Total",
        "day",
        "NA",
        "a",
        "b",
    ),
    *(
        "0",
        "1",
        "2",
        "0.5",
        "1,250",
        "1e999",
        "50%",
        "-",
        "²",
        "٣",
        "# ",
        "#",
        "%",
        '"',
        "sep=",
        "```",
    ),
    *(",", ",", ";", "\t", " ", "|", "\n", "\n", "\n", "\r", "\x00", "\ufeff", " {'weight': 0}"),
    *(
        "*Vertices 2\n",
        "*Edges\n",
        "graph [",
        "]",
        "node [ id 1 ]",
        "<graphml>",
        "<graph/>",
        "</graphml>",
    ),
    "%%MatrixMarket matrix coordinate real general\n",
]
TEXT = st.lists(st.sampled_from(PIECES), max_size=30).map(lambda pieces: "".join(pieces).encode())
START = st.sampled_from([b"", b"", b"arm,reward\n", b"\x1f\x8b", b"PK\x03\x04", b"\xff\xfe"])


@pytest.mark.parametrize("kind", ["means", "table", "log", "edges"])
@settings(max_examples=int(os.environ.get("JBANDIT_FUZZ_EXAMPLES", 500)))
@given(start=START, content=TEXT | st.binary(max_size=40))
@pytest.mark.slow
def test_any_bytes_give_a_result_or_an_input_error(read, kind, start, content):
    with contextlib.suppress(jb.InputError):
        loaded = read(kind, start + content, quiet=True)
        assert kind == "edges" or ((loaded.means >= 0) & (loaded.means <= 1)).all()


READ_AND_WEIGH = """
import json, sys, jbandit as jb
log = jb.read_log(sys.argv[1], arm_column="arm", reward_column="reward")
peak = int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) / 2**20
print(json.dumps([peak, log.means.tolist(), int(log.rows_before[-1])]))
"""


@pytest.mark.slow
def test_ten_million_rows_fit_in_memory(tmp_path):
    rng, totals = np.random.default_rng(0), np.zeros(2)
    with (tmp_path / "log.csv").open("w") as file:
        file.write("when,arm,reward\n")
        for _ in range(10):
            rewards = rng.random(10**6) * np.tile([1, 0.5], 500_000)
            totals += rewards.reshape(-1, 2).sum(axis=0)
            file.writelines(
                f"2024-01-01,{'ab'[n % 2]},{x:.9f}\n" for n, x in enumerate(rewards.tolist())
            )
    output = subprocess.check_output([sys.executable, "-c", READ_AND_WEIGH, tmp_path / "log.csv"])
    gibibytes, means, rows = json.loads(output)
    assert (rows, means) == (10**7, pytest.approx(totals / 5e6))
    assert gibibytes < 1.5
