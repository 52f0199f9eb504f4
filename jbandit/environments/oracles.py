"""Families of sets, each with a way to find its best set that never lists the others."""

import abc
from collections.abc import Callable, Iterable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jbandit.core.spaces import NO_ARM, ArmSet
from jbandit.errors import InputError, listing
from jbandit.limits import MAX_LISTED, at_most, whole_number
from jbandit.pytree import require_shape, static
from jbandit.random.order import Order, as_arms, check_index

_TIE = 2.0**-40  # of the largest score


class SetFamily(ArmSet):
    """Only some sets are allowed. One with fewer than `size` arms is filled up with −1."""

    @abc.abstractmethod
    def highest(self, scores: Array) -> Array:
        """An allowed set with the highest sum of these finite scores."""

    def best(self, scores: Array, order: Order) -> Array:
        """An infinite score outweighs any sum, and a tiny random shift of each breaks ties."""
        check_index(scores, self.arms)
        scores = jnp.asarray(scores, float)
        largest = jnp.where(jnp.isfinite(scores), abs(scores), 0).max()
        largest = jnp.where(largest > 0, largest, 1)
        far = 4 * self.size * largest
        shifted = scores.clip(-far, far) + _TIE * largest * (0.5 - order.tickets * 2.0**-62)
        return jnp.where(jnp.isnan(scores).any(), self.arms, self.highest(shifted))

    def __repr__(self) -> str:
        return f"{type(self).__name__}(arms={self.arms}, size={self.size})"


class ListedSets(SetFamily):
    sets: tuple[tuple[int, ...], ...] = static()

    @classmethod
    def of(cls, allowed: Any, names: tuple[str, ...]) -> "ListedSets":
        """Members are given by name. Unnamed arms are named by their positions."""
        position, advice = {name: arm for arm, name in enumerate(names)}, "; give an oracle"

        def members(given: Any) -> list[int]:
            if isinstance(given, str) or not np.iterable(given) or not len(given := list(given)):
                raise InputError(f"each allowed set must be a list of some arms, not {given!r}")
            if unknown := [arm for arm in map(str, given) if arm not in position]:
                raise InputError(f"a set lists {unknown[0]!r}, but the arms are {listing(names)}")
            if len(set(arms := [position[str(arm)] for arm in given])) < len(arms):
                raise InputError(f"the allowed set {given} has an arm twice")
            return arms

        if not np.iterable(allowed):
            raise InputError(f"allowed must be a list of sets, not {allowed!r}")
        sets = list(map(members, at_most(MAX_LISTED, "allowed sets", allowed, advice)))
        size = max(map(len, sets), default=0)
        whole_number("the number of sets times their size", len(sets) * size, 1, MAX_LISTED, advice)
        return cls(len(names), size, tuple((*x, *[NO_ARM] * (size - len(x))) for x in sets))

    def highest(self, scores: Array) -> Array:
        return jnp.asarray(np.array(self.sets))[self._sums(scores).argmax()]

    def holds(self, action: Array) -> Array:
        pulled, sizes = self.pulls(action), (np.array(self.sets) != NO_ARM).sum(axis=1)
        matches = (self._sums(pulled) == sizes) & (sizes == pulled.sum())
        return self._distinct(action) & matches.any()

    def _sums(self, values: Array) -> Array:
        sets = np.array(self.sets)
        return jnp.where(sets == NO_ARM, 0, values[sets]).sum(axis=1)


class OwnOracle(SetFamily):
    oracle: Callable[[Array], Array] = static()

    def highest(self, scores: Array) -> Array:
        try:
            found = self.oracle(scores)
        except (jax.errors.JAXTypeError, jax.errors.JAXIndexError) as error:
            cause = str(error).partition("\n")[0]
            raise InputError(f"the oracle must be written in JAX, for `jit`: {cause}") from None
        demand = f"the oracle must return the positions of {self.size} arms"
        require_shape(found, (self.size,), demand)
        if (found := jnp.asarray(found)).dtype == bool:
            raise InputError(f"{demand}, and not a flag for each")
        return as_arms(found)


class OverEdges(SetFamily):
    """The arms are a graph's edges."""

    ends: tuple[tuple[int, int], ...] = static()  # of each edge, as positions among the nodes
    nodes: tuple[str, ...] = static()
    _spellings: tuple[tuple[str, ...], ...] = static()  # of each edge's name

    def _read(self, graph: Any, nodes: Iterable[Any]) -> None:
        place, edges = {node: n for n, node in enumerate(nodes)}, list(graph.edges)
        whole_number("the number of edges", len(edges), 1, MAX_LISTED)

        def spellings(edge: tuple[Any, ...]) -> tuple[str, ...]:
            ways = [edge] if graph.is_directed() else [edge, (*edge[1::-1], *edge[2:])]
            return *("-".join(map(str, way)) for way in ways), *map(str, ways)

        self.assign(arms=len(edges), ends=tuple((place[u], place[v]) for u, v, *_ in edges))
        self.assign(nodes=tuple(map(str, place)), _spellings=tuple(map(spellings, edges)))

    def named(self, names: tuple[str, ...]) -> tuple["OverEdges", tuple[str, ...]]:
        """The family with its edges in the order of these names, or else with names of its own."""
        if not names:
            return self, tuple(ways[0] for ways in self._spellings)
        edge = {name: n for n, ways in enumerate(self._spellings) for name in ways}
        if unknown := [name for name in names if name not in edge]:
            raise InputError(
                f"the arms {listing(unknown)} are no edges of the graph; name each by its ends, "
                f"as in {self._spellings[0][0]!r}, or list the means in the order of graph.edges"
            )
        if len(set(order := [edge[name] for name in names])) < len(order):
            raise InputError("two arms name the same edge of the graph")
        moved = {k: tuple(vars(self)[k][n] for n in order) for k in ("ends", "_spellings")}
        return self.replace(**moved), names


class SpanningTrees(OverEdges):
    """The spanning trees of a connected, undirected networkx graph, as an oracle for `Sets`.

    The arms are its edges. List their means in the order of `graph.edges`, or name them by their
    ends, as `("a", "b")` or "a-b".

    Examples:
        >>> import networkx as nx
        >>> SpanningTrees(nx.complete_graph(5))
        SpanningTrees(arms=10, size=4)
    """

    def __init__(self, graph: Any) -> None:
        import networkx as nx  # slow to import

        if not isinstance(graph, nx.Graph) or graph.is_directed():
            raise InputError("spanning trees need an undirected networkx graph")
        if len(graph) < 2 or not nx.is_connected(graph):
            raise InputError("spanning trees need a connected graph of two nodes or more")
        self._read(graph, graph)
        self.assign(size=len(graph) - 1)

    def highest(self, scores: Array) -> Array:
        """By Prim's method."""
        ends = np.array(self.ends)

        def grow(inside: Array, _: None) -> tuple[Array, Array]:
            edge = jnp.where(inside[ends[:, 0]] != inside[ends[:, 1]], scores, -jnp.inf).argmax()
            return inside.at[jnp.asarray(ends)[edge]].set(True), edge

        return lax.scan(grow, jnp.arange(len(self.nodes)) == 0, length=self.size)[1]

    def holds(self, action: Array) -> Array:
        pulled = self.pulls(action)
        return pulled[self.highest(pulled.astype(float))].all()

    __repr__ = SetFamily.__repr__


class Paths(OverEdges):
    """The paths from a source to a target in a directed networkx graph with no cycles.

    It is an oracle for `Sets`, whose arms are the edges, as for `SpanningTrees`. The best path has
    the highest sum, so for the quickest route give each edge its delay with a minus sign.

    Examples:
        >>> import networkx as nx
        >>> Paths(nx.DiGraph(["sa", "at", "st"]), "s", "t")
        Paths(arms=3, size=2)
    """

    source: int = static()
    target: int = static()

    def __init__(self, graph: Any, source: Any, target: Any) -> None:
        import networkx as nx  # slow to import

        if not isinstance(graph, nx.DiGraph):
            raise InputError("paths need a directed networkx graph")
        if not nx.is_directed_acyclic_graph(graph):
            cycle = listing(edge[0] for edge in nx.find_cycle(graph))
            raise InputError(f"paths need a graph with no cycles, and this has one through {cycle}")
        if missing := [node for node in (source, target) if node not in graph]:
            raise InputError(f"the graph has no node {missing[0]!r}")
        nodes, longest = list(nx.topological_sort(graph)), {source: 0}
        for node in nodes:
            for after in graph[node] if node in longest else ():
                longest[after] = max(longest.get(after, 0), longest[node] + 1)
        if not longest.get(target):
            raise InputError(f"no path leads from {source!r} to {target!r}")
        self._read(graph, nodes)
        self.assign(size=longest[target], source=nodes.index(source), target=nodes.index(target))

    def highest(self, scores: Array) -> Array:
        """Find each node's best way on, from the last node back, and then follow those."""
        tails, heads = np.array(self.ends).T
        edges = np.argsort(-tails, kind="stable")

        def relax(found: tuple[Array, Array], row: Any) -> Any:
            (values, ways), (edge, tail, head) = found, row
            value = scores[edge] + values[head]
            way = jnp.where(value > values[tail], edge, ways[tail])
            return (values.at[tail].max(value), ways.at[tail].set(way)), None

        def follow(node: Array, _: None) -> tuple[Array, Array]:
            return jnp.where(ways[node] == NO_ARM, node, jnp.asarray(heads)[ways[node]]), ways[node]

        values = jnp.where(jnp.arange(len(self.nodes)) == self.target, 0.0, -jnp.inf)
        rows = edges, tails[edges], heads[edges]
        (_, ways), _ = lax.scan(relax, (values, jnp.full(len(values), NO_ARM)), rows)
        return lax.scan(follow, jnp.asarray(self.source), length=self.size)[1]

    def holds(self, action: Array) -> Array:
        """With no cycles, a flow of 1 from the source to the target is one path."""
        (tails, heads), pulled = np.array(self.ends).T, self.pulls(action)
        due = np.zeros(len(self.nodes), int)
        due[[self.source, self.target]] = -1, 1
        left = jnp.asarray(due).at[tails].add(pulled).at[heads].add(-pulled)
        return self._distinct(action) & ~left.any()

    __repr__ = SetFamily.__repr__
