"""Partitions of a graph's arms into cliques."""

from typing import Any

import numpy as np

from jbandit.core.setting import Graph, Partition
from jbandit.environments.arms import partition
from jbandit.errors import InputError


def clique_partition(graph: Graph, names: tuple[str, ...], given: Any = None) -> Partition:
    """The user's partition, checked against the graph, or else the greedy one."""
    if given is None:
        return Partition.of(_greedy(graph, names))
    cliques = Partition.of(partition("clique", given, names)[0])
    for arm, clique in enumerate(cliques.part):
        near = _neighbourhood(graph, arm)
        if np.count_nonzero(cliques.part[near] == clique) < cliques.sizes[clique]:
            stranger = np.setdiff1d(np.flatnonzero(cliques.part == clique), near)[0]
            raise InputError(
                f"arms {names[arm]!r} and {names[stranger]!r} share a clique, but not an edge"
            )
    return cliques


def _greedy(graph: Graph, names: tuple[str, ...]) -> np.ndarray:
    """Visit the arms by rising degree, ties by name, and put each in the first clique it fits."""

    def precedence(arm: int) -> tuple[int, float, str]:
        name = names[arm]
        return int(graph.sizes[arm]), int(name) if name.isdecimal() else np.inf, name

    clique_of = np.full(len(names), -1)
    sizes = np.zeros(len(names), int)
    opened = 0
    for arm in sorted(range(len(names)), key=precedence):
        near = clique_of[_neighbourhood(graph, arm)]
        cliques, neighbours = np.unique(near[near >= 0], return_counts=True)
        fitting = cliques[neighbours == sizes[cliques]]
        clique_of[arm] = fitting[0] if fitting.size else opened
        sizes[clique_of[arm]] += 1
        opened += not fitting.size
    return clique_of


def _neighbourhood(graph: Graph, arm: int) -> np.ndarray:
    return np.asarray(graph.members[graph.starts[arm] : graph.starts[arm] + graph.sizes[arm]])
