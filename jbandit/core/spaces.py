"""What an action can be, and what can come of it."""

import abc
import functools
import itertools
import math
from typing import Any, ClassVar

import jax.numpy as jnp
import numpy as np
from jax import Array

from jbandit.core.parameters import as_numbers
from jbandit.errors import InputError
from jbandit.limits import MAX_ARMS, whole_number
from jbandit.pytree import Record, static
from jbandit.random.order import FEW, Order, as_arms

NO_ARM = -1


class Feedback(Record):
    """What a step may return in the place of a bare reward. It reaches the policy's `Observation`.

    Attributes:
        reward: what the action earned in all.
        counts: for each arm, how many of its rewards were seen, if an action is not one arm.
        sums: for each arm, the sum of those rewards.
        details: anything else, as a pytree, such as an episode's path.
    """

    reward: Any
    counts: Any = None
    sums: Any = None
    details: Any = None

    @classmethod
    def of(cls, given: Any) -> "Feedback":
        return given if isinstance(given, Feedback) else cls(given)


class Space(Record, abc.ABC):
    """The actions of an environment. Each is one array, and counts as some pulls of its arms.

    All the fields of a space are static.

    Attributes:
        arms: how many arms there are.
    """

    arms: int = static()

    played_by: ClassVar[str] = "no built-in policy plays those"

    def __post_init__(self) -> None:
        self.assign(arms=whole_number("the number of arms", self.arms, 1, MAX_ARMS))

    @abc.abstractmethod
    def example(self) -> np.ndarray:
        """An action. All have its shape, and are whole numbers if it is."""

    @abc.abstractmethod
    def pulls(self, action: Array) -> Array:
        """What an action adds to each arm's pulls."""

    @property
    def pulls_a_round(self) -> int:
        """The most that an action adds in all; by default the number of its entries."""
        return math.prod(self.example().shape)

    def as_action(self, given: Any) -> Array:
        """In the example's type. Where that is whole numbers, a fraction becomes no arm."""
        kind = self.example().dtype
        return as_arms(jnp.asarray(given)) if kind.kind in "iu" else jnp.asarray(given, kind)

    def holds(self, action: Array) -> Array:
        """Whether an action is valid; by default, whether it adds all of a round's pulls."""
        return self.pulls(action).sum() == self.pulls_a_round

    def best(self, scores: Array, order: Order) -> Array:
        """The action with the highest scores, from one for each arm. The order breaks ties."""
        raise InputError(f"the arms' scores do not choose an action of {type(self).__name__}")

    def blank_outcome(self) -> Any:
        """Zeros in the form of what an action brings, as a `Learner` is told it."""
        return np.zeros(())

    def checked_outcome(self, given: Any) -> Any:
        """A caller's outcome as arrays, if it has that form."""
        outcome = as_numbers("the rewards", given, np.ndim(given), traceable=True)
        if outcome.shape != (shape := self.blank_outcome().shape):
            raise InputError(
                f"give a reward for each arm of the action, in its order: of shape {shape}, and "
                f"not {outcome.shape}"
            )
        return outcome

    def feedback(self, action: Array, outcome: Any) -> Feedback:
        """What a policy learns from that outcome."""
        return Feedback(outcome)


class OneArm(Space):
    """An action is the position of one arm. This is the default."""

    played_by = "ucb1 plays single arms, and dp-klucb does so privately"

    def example(self) -> np.ndarray:
        return np.zeros((), int)

    def pulls(self, action: Array) -> Array:
        return jnp.arange(self.arms) == action

    def best(self, scores: Array, order: Order) -> Array:
        return order.best(scores)


class ArmList(Space):
    """An action is a list of distinct arms, and its outcome has a reward for each, in that order.

    Attributes:
        size: the length of that list.
    """

    size: int = static()

    def __post_init__(self) -> None:
        super().__post_init__()
        self.assign(size=whole_number("the size of a set", self.size, 1, self.arms))

    def example(self) -> np.ndarray:
        return np.arange(self.size)

    def pulls(self, action: Array) -> Array:
        return self.by_arm(action, jnp.ones(self.size, int))

    def holds(self, action: Array) -> Array:
        return self._distinct(action) & (action != NO_ARM).all()

    def _distinct(self, action: Array) -> Array:
        """Whether the entries are distinct arms, but for any −1."""
        if self.size > FEW:
            return self.pulls(action).sum() == (action != NO_ARM).sum()
        fine = [(arm >= NO_ARM) & (arm < self.arms) for arm in action]
        fine += [(a != b) | (a == NO_ARM) for a, b in itertools.combinations(action, 2)]
        return functools.reduce(jnp.logical_and, fine)

    def by_arm(self, action: Array, values: Array) -> Array:
        """Values in the order of the list, moved to their arms' places. Other arms get 0."""
        if self.size <= FEW:  # since a scatter does not vectorise
            found = jnp.zeros(self.arms, values.dtype)
            for arm, value in zip(action, values, strict=True):
                found = jnp.where(np.arange(self.arms) == arm, value, found)
            return found
        places = jnp.zeros(self.arms, values.dtype).at[action]
        return places.set(values, mode="drop", wrap_negative_indices=False)

    def best(self, scores: Array, order: Order) -> Array:
        return order.top(scores, self.size)

    def highest(self, scores: Array) -> Array:
        """A list with the highest sum of these finite scores, whichever way ties go."""
        return Order.listed(self.arms).top(scores, self.size)

    def blank_outcome(self) -> np.ndarray:
        return np.zeros(self.size)


class ArmSet(ArmList):
    """An action is a list of `size` distinct arms. Each one's reward is seen, and they add up."""

    played_by = "ucb1 and thompson play sets, and dp-comb-klucb does so privately"

    def feedback(self, action: Array, outcome: Array) -> Feedback:
        rewards = jnp.where(action == NO_ARM, 0, jnp.asarray(outcome, float))
        return Feedback(rewards.sum(), self.pulls(action), self.by_arm(action, rewards))


class Ranking(ArmList):
    """An action is a list of `size` distinct arms, which is seen down to the first that pays 1."""

    played_by = "kl-ucb and thompson play cascades, and dp-cascade-klucb does so privately"

    def feedback(self, action: Array, outcome: Array) -> Feedback:
        clicked = outcome != 0
        seen = jnp.cumsum(clicked) == clicked
        views, clicks = seen.astype(int), jnp.where(seen, outcome, 0.0)
        return Feedback(clicks.sum(), self.by_arm(action, views), self.by_arm(action, clicks))


class ActionTable(Space):
    """An action is an array with an arm in each entry, such as one for each step and state.

    Attributes:
        shape: of that array. Each entry counts as a pull.
    """

    shape: tuple[int, ...] = static()

    def example(self) -> np.ndarray:
        return np.zeros(self.shape, int)

    def pulls(self, action: Array) -> Array:
        return (jnp.arange(self.arms) == action.reshape(-1, 1)).sum(axis=0)


BY_SCORES = OneArm, ArmSet, Ranking  # in which a score for each arm chooses an action


def address_of(action: Array) -> tuple[Array, ...]:
    """One arm has its own stream in each round, and all other actions share the round's."""
    return (action,) if not action.ndim and action.dtype.kind in "iu" else ()
