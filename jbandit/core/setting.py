"""What a learner may know about a problem: never its means."""

from typing import TYPE_CHECKING, Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jbandit.core.parameters import Numbers
from jbandit.core.record import Record, static

if TYPE_CHECKING:
    import scipy.sparse

_DENSE_UP_TO = 4096


class Graph(Record):
    """An undirected feedback graph. An arm's neighbourhood is the arm and its neighbours."""

    starts: Numbers  # arm i's neighbourhood is members[starts[i] : starts[i] + sizes[i]]
    members: Numbers
    sizes: Numbers
    crowds: Numbers  # for each arm, the size of the largest neighbourhood that holds it
    dense: (
        Numbers | None
    )  # rows of booleans, which are faster to read, while they take little memory
    widest: int = static()

    @classmethod
    def of(cls, neighbourhoods: "scipy.sparse.csr_array") -> Self:
        """Build from a symmetric boolean matrix with a full diagonal."""
        sizes = np.diff(neighbourhoods.indptr).astype(np.int64)
        widest = int(sizes.max())
        return cls(
            starts=neighbourhoods.indptr[:-1].astype(np.int64),
            members=np.pad(neighbourhoods.indices.astype(np.int32), (0, widest)),
            sizes=sizes,
            crowds=np.maximum.reduceat(sizes[neighbourhoods.indices], neighbourhoods.indptr[:-1]),
            dense=neighbourhoods.toarray() if len(sizes) <= _DENSE_UP_TO else None,
            widest=widest,
        )

    def neighbourhood(self, arm: Array) -> Array:
        """Which arms a pull of `arm` shows, as booleans."""
        if self.dense is not None:
            return self.dense[arm]
        window = lax.dynamic_slice_in_dim(self.members, self.starts[arm], self.widest)
        window = jnp.where(jnp.arange(self.widest) < self.sizes[arm], window, arm)
        return jnp.zeros(len(self.sizes), bool).at[window].set(True)

    def matrix(self) -> "scipy.sparse.csr_array":
        """The neighbourhoods as a SciPy matrix, for work outside a compiled loop."""
        import scipy.sparse

        members = self.members[: -self.widest]
        pointers = np.append(self.starts, len(members))
        return scipy.sparse.csr_array((np.ones(len(members), bool), members, pointers))


class Partition(Record):
    """A split of the arms into the groups of a bi-level problem, or into cliques."""

    part: Numbers  # each arm's group or clique, from 0
    sizes: Numbers

    @classmethod
    def of(cls, part: np.ndarray) -> Self:
        return cls(part.astype(np.int64), np.bincount(part))

    @property
    def count(self) -> int:
        return len(self.sizes)

    def beside(self, arm: Array) -> Array:
        """Which arms share a group or clique with `arm`, as booleans."""
        return self.part == self.part[arm]

    def sum(self, values: Array) -> Array:
        return jax.ops.segment_sum(values, self.part, self.count)

    def max(self, values: Array) -> Array:
        return jax.ops.segment_max(values, self.part, self.count)


class Setting(Record):
    """The arms, the horizon and the structure among the arms.

    A policy's state may keep the setting: the engines hold it once, not once a run.
    """

    names: tuple[str, ...] = static()
    horizon: Array | np.int64
    graph: Any = None  # a Graph
    groups: Any = None  # a Partition
    cliques: Any = None  # a Partition, if the policy's `prepare` made one
    control: Any = None  # the position of a control arm, likewise

    @property
    def arms(self) -> int:
        return len(self.names)
