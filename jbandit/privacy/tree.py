"""The binary-tree counter (Dwork et al. 2010; Chan, Shi and Song 2011)."""

from collections.abc import Callable
from typing import Self

import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike

from jbandit._jax.fusion import stored
from jbandit.privacy.mechanisms import Mechanism, as_mechanism
from jbandit.pytree import Record
from jbandit.random.streams import Stream

_LEVELS = 33


class TreeNoise(Record):
    """The noise on several tree counters of up to 2³² items, updated in constant time.

    The sum of the first p items is read through one node for each binary digit 1 of p. Only the
    node of the lowest digit is new at p, so a stack of running totals holds all the rest.

    Attributes:
        stacks: for each counter, entry d is the noise on the d highest nodes now in use.
    """

    stacks: Array

    @classmethod
    def start(cls, counters: int, shape: tuple[int, ...] = ()) -> Self:
        """So many counters, whose items have this shape."""
        return cls(jnp.zeros((counters, _LEVELS, *shape)))

    def advance(self, counter: ArrayLike, position: Array, node: ArrayLike) -> tuple[Self, Array]:
        """Move a counter to its next position, given the new node's noise; return its total.

        Position 0 starts a new tree, and its `node` is added to every later total.
        """
        depth, total = lax.population_count(position), stored(self.before(counter, position) + node)
        return self.replace(stacks=self.stacks.at[counter, depth].set(total)), total

    def before(self, counter: ArrayLike, position: Array) -> Array:
        """The total of the nodes that come before the new node of the next position."""
        return self.stacks[counter, jnp.maximum(lax.population_count(position) - 1, 0)]


def through_tree(
    truth: TreeNoise,
    tree: TreeNoise,
    place: tuple[ArrayLike, Array],
    total: Array,
    error: Callable[[Array], Array],
) -> tuple[TreeNoise, TreeNoise, Array]:
    """Release the node that ends at a counter's next position, where its true sum is `total`.

    `truth` holds the nodes' true sums as `tree` holds their noise, and `error` is the mechanism's.
    Return both, and the noise on the total.
    """
    node = total - truth.before(*place)
    return truth.advance(*place, node)[0], *tree.advance(*place, stored(error(node)))


def tree_counter(values: Array, epsilon: ArrayLike | Mechanism, noise: Stream) -> Array:
    """Release every running sum of values in [0, 1], ε-DP in all.

    Each of n values lies under at most ⌊log₂ n⌋ + 1 nodes, which sets the nodes' scale. In
    place of ε, `GaussianMechanism(rho)` makes the whole ρ-zCDP.

    Examples:
        >>> import jax
        >>> with jax.enable_x64(True):
        ...     print(tree_counter(jnp.array([1.0, 0, 1]), float("inf"), Stream.from_seed(0)))
        [1. 1. 2.]
    """
    mechanism = as_mechanism(epsilon)
    positions = jnp.arange(1, len(values) + 1)
    running = jnp.cumsum(jnp.pad(jnp.asarray(values, float), (1, 0)))
    sums = running[positions] - running[positions & (positions - 1)]
    nodes = mechanism(sums, noise.take().spread(len(values)), shared_by=len(values).bit_length())
    return lax.scan(lambda tree, x: tree.advance(0, *x), TreeNoise.start(1), (positions, nodes))[1]
