"""Graph formats with a grammar of their own."""

import io
import json
import re
from collections.abc import Callable
from typing import Any
from xml.etree import ElementTree

import networkx as nx

from jbandit.limits import MAX_ARMS
from jbandit.readers.edges import Edges

_PAJEK = re.compile(
    r"(\*network.*\n)?\*vertices\s+(?P<count>[0-9]{1,6}).*\n(?P<vertices>([^*].*\n)*+)"
    r"((?P<arcs>\*arcs\b.*\n([^*].*\n)++)|\*arcs\b.*\n)?"
    r"(?P<rest>(\*(edges|matrix)\b.*\n([^*].*\n)*+)?)",
    re.I,
)


def matrix_market(text: str, edges: Edges) -> Any:
    import scipy.io

    content = (text.rstrip() + "\n").encode()
    rows, columns, entries, *_ = scipy.io.mminfo(io.BytesIO(content))
    if not 0 < rows == columns <= MAX_ARMS or entries > 2 * len(content):
        raise ValueError(f"it declares {rows:,} rows, {columns:,} columns and {entries:,} entries")
    return edges.matrix(scipy.io.mmread(io.BytesIO(content), spmatrix=False))


def _one_graph(content: str | bytes) -> io.IOBase:
    """networkx would read the first graph alone, in silence. It does read yEd's groups."""
    root = ElementTree.fromstring(content)
    groups = root.findall(".//{*}node[@yfiles.foldertype='group']/{*}graph")
    if (count := len(root.findall(".//{*}graph")) - len(groups)) != 1:
        raise ValueError(f"it holds {count} graphs, nested or side by side; save just one")
    return io.BytesIO(content) if isinstance(content, bytes) else io.StringIO(content)


def graphml(content: str | bytes, edges: Edges) -> nx.Graph:
    graph = nx.read_graphml(_one_graph(content), force_multigraph=True)
    by_igraph = list(graph) == [f"n{number}" for number in range(len(graph))]
    return _plain(_named(graph, edges, *["name"] * by_igraph), edges)


def gexf(content: str | bytes, edges: Edges) -> nx.Graph:
    return _plain(_named(nx.read_gexf(_one_graph(content)), edges, "label"), edges)


def gml(text: str, edges: Edges) -> nx.Graph:
    # networkx refuses a repeated edge unless the file says that it may have some.
    text = re.sub(r"(?m)^\s*multigraph\s+\d", "", text)
    text = re.sub(r"\bgraph\s*\[", "graph [ multigraph 1 ", text, count=1)
    return _plain(_named(nx.parse_gml(text, label=None), edges, "label", "name"), edges)


def node_link(text: str, edges: Edges) -> nx.Graph:
    data = json.loads(text)
    if not isinstance(data, dict) or "nodes" not in data or not data.keys() & {"links", "edges"}:
        raise ValueError("it needs a list of 'nodes', and one of 'links' or 'edges'")
    graph = nx.node_link_graph(data, edges="links" if "links" in data else "edges")
    if len(graph) > len(data["nodes"]):
        raise ValueError("an end of some link is not the id of a node")
    numbered = all("id" not in node for node in data["nodes"])
    return _plain(_named(graph, edges, *["name"] * numbered), edges)


def _named(graph: nx.Graph, edges: Edges, *attributes: str) -> nx.Graph:
    """By the first of these attributes that the nodes have, if it tells them apart."""
    labels: Any = next(filter(None, (nx.get_node_attributes(graph, x) for x in attributes)), {})
    if len(set(map(str, labels.values()))) == len(graph):
        return nx.relabel_nodes(graph, {node: str(label) for node, label in labels.items()})
    if labels:
        edges.notes.append("named the nodes by id, since their labels repeat or are missing")
    return graph


def _plain(graph: nx.Graph, edges: Edges) -> nx.Graph:
    defaults = graph.graph.get("edge_default", {})

    def weight(data: dict[str, object]) -> object:
        return {str(name).lower(): value for name, value in (defaults | data).items()}.get("weight")

    if graph.is_directed():
        edges.directed()
    joined = ((str(u), str(v), weight(data)) for u, v, data in graph.edges(data=True))
    plain = edges.graph(joined, map(str, graph))
    nx.set_node_attributes(plain, dict(graph.nodes(data=True)))
    weights = {(u, v): data for u, v, data in graph.edges(data=True) if weight(data) != 0}
    nx.set_edge_attributes(plain, weights)
    return plain


def pajek(text: str, edges: Edges) -> nx.Graph:
    """networkx needs a line for each vertex, and knows one section of lines after those."""
    found = _PAJEK.fullmatch(re.sub(r"(?m)^(%.*|\s*)\n", "", f"{text}\n"))
    if not found:
        raise ValueError("jbandit reads vertices, arcs, edges or a matrix; save it as GraphML")
    count, vertices, arcs, rest = found.group("count", "vertices", "arcs", "rest")
    vertices = vertices or "".join(f"{n + 1} {n + 1}\n" for n in range(int(count)))
    graph = nx.parse_pajek(f"*vertices {count}\n{vertices}{arcs or ''}{rest}".splitlines())
    if len(graph) != int(count):
        raise ValueError(f"it needs {count} vertices with distinct labels, and no others")
    mutual = not arcs and all(graph.has_edge(v, u) for u, v in graph.edges())
    return _plain(graph.to_undirected() if mutual else graph, edges)


PARSERS: dict[str, tuple[str, Callable[[Any, Edges], Any]]] = {
    "mtx": ("Matrix Market", matrix_market),
    "graphml": ("GraphML", graphml),
    "gexf": ("GEXF", gexf),
    "gml": ("GML", gml),
    "pajek": ("Pajek", pajek),
    "json": ("node-link JSON", node_link),
}
