"""The rules for edges that every graph format shares."""

import dataclasses
from collections.abc import Iterable
from typing import Any

import networkx as nx
import numpy as np
import scipy.sparse

from jbandit.environments.arms import whole_name
from jbandit.errors import InputError, counted, flag
from jbandit.readers.cells import gist, parse

Entry = tuple[str, str | None, object]  # two nodes and a weight, or a node and None if it is alone


@dataclasses.dataclass
class Edges:
    """Builds a file's graph, and keeps notes of what it leaves out or changes."""

    path: str
    undirected: bool  # whether a directed edge may be taken to go both ways
    notes: list[str] = dataclasses.field(default_factory=list)
    zeros: int = 0

    def directed(self, where: str = ": the graph") -> None:
        if not self.undirected:
            cause = f"{self.path}{where} is directed, but feedback goes both ways"
            raise InputError(f"{cause}; to read every edge so, give {flag('undirected')}")
        self.notes = list(dict.fromkeys([*self.notes, "took directed edges to go both ways"]))

    def graph(self, entries: Iterable[Entry], nodes: Iterable[str] = ()) -> nx.Graph:
        graph = nx.empty_graph(list(nodes))
        for first, second, weight in entries:
            graph.add_node(first)
            if second is not None and weight is not None and parse(str(weight).strip()) == 0:
                graph.add_node(second)
                self.zeros += 1
            elif second is not None:
                graph.add_edge(first, second)
        if not graph:
            raise InputError(f"{self.path} holds a graph with no nodes")
        numbers = {node: whole_name(node) for node in graph}
        odd = {node: number for node, number in numbers.items() if number != node}
        if odd and None not in odd.values():
            self.notes.append("read nodes such as {!r} as {}".format(*next(iter(odd.items()))))
            graph = nx.relabel_nodes(graph, odd)
        spellings: dict[str, str] = {}
        if twins := [(a, b) for b in graph if (a := spellings.setdefault(gist(b), b)) != b]:
            self.notes.append("kept nodes such as {!r} and {!r} apart".format(*twins[0]))
        return graph

    def matrix(self, weights: Any) -> scipy.sparse.csr_array:
        weights = scipy.sparse.csr_array(weights)
        if weights.shape[0] != weights.shape[1] or np.isnan(weights.data).any():
            raise InputError(f"{self.path}: an adjacency matrix must be square, with no NaN")
        self.zeros += int(np.count_nonzero(weights.data == 0))
        joined = weights != 0
        if (joined != joined.T).nnz:
            self.directed()
            return abs(weights) + abs(weights.T)
        return weights

    def summary(self, graph: Any, graph_format: str) -> tuple[str, dict[str, int]]:
        if scipy.sparse.issparse(graph):
            nodes, edges = graph.shape[0], int(scipy.sparse.triu(graph != 0, 1).sum())
        else:
            nodes, edges = len(graph), graph.number_of_edges() - nx.number_of_selfloops(graph)
        self.notes += [f"skipped {counted(self.zeros, 'edge')} of weight 0"] * bool(self.zeros)
        found = f"{counted(nodes, 'node')} and {counted(edges, 'edge')}, as {graph_format}"
        return found, {"nodes": nodes, "edges": edges}
