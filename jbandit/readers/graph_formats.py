"""Graph formats with a grammar of their own."""

import io
import itertools
import re
from collections.abc import Iterator
from typing import Any
from xml.etree import ElementTree

import networkx as nx

from jbandit.errors import InputError
from jbandit.limits import MAX_ARMS
from jbandit.readers.edges import Edges

# networkx lets whatever a malformed file causes escape.
_PARSE_ERRORS = (
    nx.NetworkXError,
    SyntaxError,
    ValueError,
    LookupError,
    TypeError,
    AttributeError,
    RecursionError,
)


def matrix_market(text: str, edges: Edges) -> Any:
    import scipy.io

    content = (text.rstrip() + "\n").encode()
    try:
        rows, columns, entries, *_ = scipy.io.mminfo(io.BytesIO(content))
        if (
            max(rows, columns) > MAX_ARMS
            or entries > 2 * len(content)
            or rows != columns
            or not rows
        ):
            raise ValueError(
                f"it declares {rows:,} rows, {columns:,} columns and {entries:,} entries"
            )
        matrix = scipy.io.mmread(io.BytesIO(content), spmatrix=False)
    except (ValueError, OverflowError, RuntimeError) as error:
        raise InputError(f"{edges.path} is not a usable Matrix Market file: {error}") from None
    return edges.matrix(matrix)


def graphml(text: str, edges: Edges) -> nx.Graph:
    try:
        root = ElementTree.fromstring(text)
        groups = root.findall(".//{*}node[@yfiles.foldertype='group']/{*}graph")  # networkx reads
        if (count := len(root.findall(".//{*}graph")) - len(groups)) > 1:
            raise ValueError(f"it holds {count} graphs, nested or side by side; save them as one")
        for key in root.iterfind("{*}key"):
            for default in key.findall("{*}default"):
                if not (default.text or "").strip():
                    key.remove(default)
        for element in root.iter():  # with or without the namespace, networkx wants it
            element.tag = (
                f"{{http://graphml.graphdrawing.org/xmlns}}{element.tag.rpartition('}')[2]}"
            )
        graph = nx.parse_graphml(ElementTree.tostring(root, "unicode"), force_multigraph=True)
    except _PARSE_ERRORS as error:
        raise InputError(f"{edges.path} is not valid GraphML: {error}") from None
    return _plain(graph, edges, graph.graph.get("edge_default", {}))


def gml(text: str, edges: Edges) -> nx.Graph:
    # networkx refuses a repeated edge unless the file says that it may have some.
    text = re.sub(
        r"\bgraph\s*\[",
        "graph [ multigraph 1 ",
        re.sub(r"(?m)^\s*multigraph\s+\d", "", text),
        count=1,
    )
    try:
        graph = nx.parse_gml(text, label=None)
        labels = {
            node: str(label) for node, label in graph.nodes(data="label") if label is not None
        }
    except _PARSE_ERRORS as error:
        raise InputError(f"{edges.path} is not valid GML: {error}") from None
    if len(set(labels.values())) == len(graph):
        graph = nx.relabel_nodes(graph, labels)
    elif labels:
        edges.notes.append("named the nodes by id, since their labels repeat or are missing")
    return _plain(graph, edges, {})


def _plain(graph: nx.Graph, edges: Edges, defaults: dict[str, object]) -> nx.Graph:
    def weight(data: dict[str, object]) -> object:
        return {str(name).lower(): value for name, value in (defaults | data).items()}.get("weight")

    if graph.is_directed():
        edges.directed()
    alone = ((str(node), None, None) for node in graph)
    joined = ((str(u), str(v), weight(data)) for u, v, data in graph.edges(data=True))
    plain = edges.graph(itertools.chain(alone, joined))
    nx.set_node_attributes(plain, dict(graph.nodes(data=True)))
    weights = {(u, v): data for u, v, data in graph.edges(data=True) if weight(data) != 0}
    nx.set_edge_attributes(plain, weights)
    return plain


def pajek(text: str, edges: Edges) -> nx.Graph:
    """networkx needs a line for each vertex, and misreads lists and a second section of lines."""
    names: dict[str, str] = {}
    links: list[tuple[str, str, object]] = []
    section = ""
    for number, words in _pajek_lines(text):
        where = f"{edges.path}, line {number}"
        if words[0].startswith("*"):
            section = words[0].lower()
            if (
                section == "*vertices"
                and not names
                and re.fullmatch(r"[0-9]{1,6}", "".join(words[1:2]))
            ):
                names = {str(n): str(n) for n in range(1, int(words[1]) + 1)}
            elif section not in ("*network", "*edges", "*arcs", "*edgeslist", "*arcslist"):
                raise InputError(
                    f"{where}: cannot read the section {' '.join(words)!r}; save the edges alone"
                )
            continue
        ends = words if section.endswith("list") else words[: 1 if section == "*vertices" else 2]
        if not all(end in names for end in ends) or (
            section in ("*edges", "*arcs") and len(ends) < 2
        ):
            raise InputError(f"{where}: expected numbers of vertices, from 1 to {len(names):,}")
        if section == "*vertices":
            names[words[0]] = words[1] if len(words) > 1 else words[0]
            continue
        if section.startswith("*arcs"):
            edges.directed(f", line {number}: this edge")
        weight = words[2] if len(words) > 2 and not section.endswith("list") else None
        links += [(ends[0], end, weight) for end in ends[1:]]
    if len(set(names.values())) < len(names):
        edges.notes.append("named the nodes by number, since their labels repeat")
        names = {number: number for number in names}
    alone = ((name, None, None) for name in names.values())
    return edges.graph(itertools.chain(alone, ((names[u], names[v], w) for u, v, w in links)))


def _pajek_lines(text: str) -> Iterator[tuple[int, list[str]]]:
    for number, line in enumerate(text.split("\n"), start=1):
        words = [quoted or bare for quoted, bare in re.findall(r'"([^"]+)"|(\S+)', line)]
        if words and not words[0].startswith("%"):
            yield number, words
