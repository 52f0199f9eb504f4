"""From the forms that a graph comes in to neighbourhoods over a problem's arms."""

from collections.abc import Iterable
from typing import Any, Protocol, runtime_checkable

import numpy as np
import scipy.sparse

from jbandit.core.setting import Graph
from jbandit.environments.arms import whole_name
from jbandit.errors import InputError, listing

MAX_GRAPH_ENTRIES = 200_000_000
IN_ORDER = "jbandit: nodes in the order of the arms"  # marks a graph that was a matrix


@runtime_checkable
class NodeGraph(Protocol):
    """A networkx graph, known without the cost of importing networkx."""

    nodes: Iterable[object]
    graph: dict[str, object]

    def is_directed(self) -> bool: ...
    def edges(self, data: str) -> Iterable[tuple[object, object, object]]: ...


def graph_over(graph: Any, names: tuple[str, ...], arms: int) -> tuple[Graph, tuple[str, ...]]:
    """Match a networkx graph or an adjacency matrix to the arms. Also return the arms' names."""
    if isinstance(graph, Graph):
        return graph, names
    if isinstance(graph, NodeGraph):
        if graph.is_directed():
            raise InputError(
                "the graph is directed, but feedback goes both ways; "
                "pass graph.to_undirected(), or save the file as undirected"
            )
        nodes = [str(node) for node in graph.nodes]
        if len(set(nodes)) < len(nodes):
            raise InputError("two nodes of the graph have the same name as text, like 1 and '1'")
        if not names and graph.graph.get(IN_ORDER) and not all(map(whole_name, nodes)):
            names = tuple(nodes) if len(nodes) == arms else ()
        names = names or _numbered(nodes, arms)
        position = {whole_name(name) or name: arm for arm, name in enumerate(names)}
        position |= {name: arm for arm, name in enumerate(names)}
        if unknown := [node for node in nodes if node not in position]:
            raise InputError(
                f"the graph has nodes with no mean: {listing(unknown)}; "
                "give each a mean under that name, or remove it from the graph"
            )
        edges = graph.edges(data="weight")
        ends = [(position[str(u)], position[str(v)]) for u, v, weight in edges if weight != 0]
        first, second = np.array(ends, int).reshape(-1, 2).T
    else:
        first, second = _matrix_edges(graph, arms)
        # Arms that are named by number follow their numbers, whatever order they were listed in.
        if any(set(names) == set(_numbers(start, arms)) for start in (0, 1)):
            by_number = np.argsort([int(name) for name in names])
            first, second = by_number[first], by_number[second]
    every = np.arange(arms)
    where = np.concatenate([first, second, every]), np.concatenate([second, first, every])
    matrix = scipy.sparse.csr_array((np.ones(len(where[0]), bool), where), shape=(arms, arms))
    return Graph.of(matrix), names


def graph_of_cliques(clique: np.ndarray) -> Graph:
    """The graph that joins the arms of each clique, and no others."""
    if (entries := int((np.bincount(clique) ** 2).sum())) > MAX_GRAPH_ENTRIES:
        raise InputError(
            f"these cliques make {entries:,} pairs of arms, past the limit of "
            f"{MAX_GRAPH_ENTRIES:,}; use smaller cliques"
        )
    member = scipy.sparse.csr_array((np.ones(len(clique), bool), (np.arange(len(clique)), clique)))
    return Graph.of((member @ member.T).tocsr().sorted_indices())


def _numbers(start: int, arms: int) -> tuple[str, ...]:
    return tuple(map(str, range(start, start + arms)))


def _numbered(nodes: list[str], arms: int) -> tuple[str, ...]:
    """Names for a plain list of means: 0 to K − 1 or 1 to K, whichever the nodes use."""
    fits = [names for start in (0, 1) if set(nodes) <= set(names := _numbers(start, arms))]
    if len(fits) == 2 and nodes:
        raise InputError(
            f"the graph has neither node 0 nor node {arms}, so its numbers could start at 0 or 1; "
            "list its isolated nodes too, or give the means by node name"
        )
    if not fits:
        unknown = min(
            (sorted(set(nodes) - set(_numbers(start, arms))) for start in (0, 1)), key=len
        )
        raise InputError(
            f"the graph has nodes with no mean: {listing(unknown)}; a plain list of {arms} means "
            f"fits nodes 0 to {arms - 1} or 1 to {arms}, so add means or give them by node name"
        )
    return fits[0]


def _matrix_edges(matrix: Any, arms: int) -> tuple[np.ndarray, np.ndarray]:
    try:
        matrix = scipy.sparse.csr_array(
            matrix if scipy.sparse.issparse(matrix) else np.asarray(matrix, float)
        )
    except (TypeError, ValueError):
        raise InputError(
            "a graph must be a networkx graph or an adjacency matrix; "
            "for a file, use jbandit.read_graph(path)"
        ) from None
    if matrix.shape != (arms, arms):
        raise InputError(
            f"the adjacency matrix has shape {matrix.shape}, but there are {arms} arms"
        )
    if np.isnan(matrix.data).any():
        raise InputError("the adjacency matrix holds NaN; use 0 for no edge")
    joined = matrix != 0
    if (joined != joined.T).nnz:
        raise InputError(
            "the adjacency matrix is not symmetric, so the graph is directed, but feedback goes "
            "both ways; add the matrix to its transpose"
        )
    return joined.nonzero()
