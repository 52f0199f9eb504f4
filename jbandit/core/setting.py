"""What a policy may know: the setting of a problem, never its means, and what it is shown."""

import enum
from typing import TYPE_CHECKING, Any, Self, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jbandit._jax.tracing import Code
from jbandit.core.parameters import Numbers
from jbandit.core.spaces import OneArm, Space
from jbandit.pytree import Record, static

if TYPE_CHECKING:
    import scipy.sparse

_DENSE_UP_TO = 4096
Form: TypeAlias = tuple[Any, tuple[jax.ShapeDtypeStruct, ...]] | None  # a structure and shapes


class Support(enum.IntEnum):
    """Each kind includes those before it, and `UNIT` is the default.

    A reward model or an environment declares its own as `support`, and a policy declares the
    widest that it is valid on as `accepts`. A subclass that changes the rule or the draw must say
    so again.

    Attributes:
        COINS: rewards of 0 or 1.
        UNIT: rewards from 0 to 1.
        UNBOUNDED: any number. Most rules that accept it count on tails as light as a Gaussian's.
    """

    COINS = 0
    UNIT = 1
    UNBOUNDED = 2

    def __str__(self) -> str:
        return ("0 or 1", "in [0, 1]", "unbounded")[self]

    def holds(self, rewards: Array, count: Array | int = 1) -> Array:
        """Whether each number could be the sum of `count` such rewards."""
        if self is Support.UNBOUNDED:
            return jnp.isfinite(rewards)
        inside = (rewards >= 0) & (rewards <= count)
        return inside & (rewards % 1 == 0) if self is Support.COINS else inside


def declared_support(owner: object, name: str) -> Support:
    value = getattr(owner, name, None)
    return value if isinstance(value, Support) else Support.UNIT


class Graph(Record):
    """An undirected feedback graph. An arm's neighbourhood is the arm and its neighbours.

    Attributes:
        starts: where each arm's neighbourhood starts in `members`.
        members: the arms of every neighbourhood, one after another.
        sizes: the size of each arm's neighbourhood.
        crowds: for each arm, the size of the largest neighbourhood that holds it.
        dense: the neighbourhoods as rows of booleans, which are faster to read; None past 4,096
            arms.
        widest: the size of the largest neighbourhood.
    """

    starts: Numbers
    members: Numbers
    sizes: Numbers
    crowds: Numbers
    dense: Numbers | None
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
    """A split of the arms into the groups of a bi-level problem, or into cliques.

    Attributes:
        part: each arm's group or clique, from 0.
        sizes: the number of arms in each.
    """

    part: Numbers
    sizes: Numbers

    @classmethod
    def of(cls, part: np.ndarray) -> Self:
        return cls(part.astype(np.int64), np.bincount(part))

    @property
    def count(self) -> int:
        """How many groups or cliques there are."""
        return len(self.sizes)

    def beside(self, arm: Array) -> Array:
        """Which arms share a group or clique with `arm`, as booleans."""
        return self.part == self.part[arm]

    def sum(self, values: Array) -> Array:
        """The sum of the arms' values in each group or clique."""
        return jax.ops.segment_sum(values, self.part, self.count)

    def max(self, values: Array) -> Array:
        """The highest of the arms' values in each."""
        return jax.ops.segment_max(values, self.part, self.count)


class Setting(Record):
    """The arms, the horizon and the structure among the arms.

    A policy's state may keep the setting: the engines hold it once, not once a run.

    Attributes:
        names: the arms' names.
        horizon: the number of rounds in the run.
        graph: a `Graph`, for a policy with graph feedback.
        groups: a `Partition`, for a policy with groups.
        cliques: a `Partition` into cliques, if the policy's `prepare` made one.
        control: the position of a control arm, if the policy's `prepare` set one.
        features: a row for each arm, if they never change and the policy plans from them.
        context_form: the structure and shapes of a round's context; see `blank_context`.
        details_form: likewise, of any `details` in a round's feedback.
        silos: how many silos hold the data.
        disjoint: whether each arm is to have its own model, even if it shows its own features.
    """

    names: tuple[str, ...] = static()
    horizon: Array | np.int64
    graph: Any = None
    groups: Any = None
    cliques: Any = None
    control: Any = None
    features: Any = None
    context_form: Form = static(default=None)
    details_form: Form = static(default=None)
    silos: int = static(default=1)
    disjoint: bool = False
    _log: Any = None  # the actions, rewards and contexts that the policy starts from
    _space: Space | None = None  # unless an action is one arm
    _code: dict[str, Code] | None = None  # of a user's "policy", "environment" and "records"

    def with_contexts_like(self, example: Any) -> Self:
        return self.replace(context_form=form_of(example))

    def blank_context(self, *rounds: int) -> Any:
        """Zeros in the form of a round's context, or of so many; None if rounds show nothing."""
        return _zeros(self.context_form, rounds)

    @property
    def action_space(self) -> Any:
        """What an action can be, as a `Space`."""
        return self._space or OneArm(self.arms)

    @property
    def arms(self) -> int:
        """The number of arms, as a plain integer."""
        return len(self.names)


def form_of(example: Any) -> Form:
    leaves, structure = jax.tree.flatten(example)
    shapes = tuple(jax.ShapeDtypeStruct(x.shape, x.dtype) for x in leaves)
    return None if example is None else (structure, shapes)


def _zeros(form: Form, rounds: tuple[int, ...] = ()) -> Any:
    if form is None:
        return None
    zeros = (np.broadcast_to(np.zeros((), x.dtype), (*rounds, *x.shape)) for x in form[1])
    return jax.tree.unflatten(form[0], zeros)


class Observation(Record):
    """What a policy saw in one round, or in all the rounds of a plan.

    Attributes:
        t: the last round that it covers.
        rounds: how many rounds it covers.
        arm: the action, or the first arm of a plan.
        reward: what the pulls earned in all.
        counts: for each arm, how many of its rewards were seen.
        sums: for each arm, the sum of those rewards.
        chance: for an outcome that comes late, the chance that a sampling policy gave its pull.
        context: what the round showed, for a policy that takes contexts.
        details: whatever else the environment's `Feedback` holds.
    """

    t: Array
    rounds: Array
    arm: Array
    reward: Array
    counts: Array
    sums: Array
    chance: Array | None = None
    context: Any = None
    details: Any = None

    @classmethod
    def blank(cls, setting: Setting) -> Self:
        """Zeros in the form of one round's."""
        one, sums = np.ones((), int), np.zeros(setting.arms)
        numbers: Any = one, one, setting.action_space.example(), sums[0], sums.astype(int), sums
        blanks = {"context": setting.blank_context(), "details": _zeros(setting.details_form)}
        return cls(*numbers, **blanks)

    @classmethod
    def of_pull(cls, t: Array, arm: Array, reward: Array, arms: int) -> Self:
        """The observation of one arm's reward in round t, among so many arms."""
        pulled = (jnp.arange(arms) == arm).astype(int)
        return cls(t, jnp.ones((), int), arm, reward, pulled, jnp.where(pulled, reward, 0))
