"""A policy's promise about its coming pulls, and the ways to find such promises."""

import abc
import math
from typing import Any, Generic, TypeAlias, TypeVar, cast

import jax.numpy as jnp
import numpy as np
from jax import Array

from jbandit.core.setting import Observation, Setting, Support
from jbandit.pytree import Record
from jbandit.random.streams import Rng

FOREVER = 2**52  # a number of rounds that is past every horizon, and still exact as a float
State: TypeAlias = Any  # a pytree of arrays, whose form its owner chooses
P = TypeVar("P")  # the policies that a way of leaping serves
Memo: TypeAlias = State  # what a way of leaping keeps from one plan to the next


class Rounds(Record):
    """Some evenly spaced rounds.

    Attributes:
        first: the first of them.
        stride: the step from one to the next.
        count: how many there are.
    """

    first: Array
    stride: Array
    count: Array


class Plan(Record):
    """A promise to pull some arms in turn, whatever they pay.

    Attributes:
        arms: distinct arms, in the order of their turns. On `Sets`, it has one row, for one set.
        size: how many of them, from the first, take part.
        rounds: how long the promise holds.
    """

    arms: Array
    size: Array
    rounds: Array

    @classmethod
    def repeat(cls, arm: Array, rounds: Array) -> "Plan":
        """Pull one arm, or one set, for this many rounds."""
        return cls(jnp.asarray(arm)[None], jnp.asarray(1), jnp.asarray(rounds, int))

    def all_shares(self) -> Array:
        """How often each of `arms` is pulled in all."""
        return self.shares(self.rounds)

    def shares(self, rounds: Array) -> Array:
        """How often each of `arms` is pulled in the plan's first rounds."""
        if len(self.arms) == 1:
            return jnp.reshape(rounds, 1)
        turn = jnp.arange(len(self.arms))
        return jnp.where(turn < self.size, rounds // self.size + (turn < rounds % self.size), 0)

    def turns(self, t: Array, before: Array, after: Array) -> Rounds:
        """Each arm's rounds, between two counts of its pulls, if the plan starts in round t."""
        first = t + jnp.arange(len(self.arms)) + before * self.size
        return Rounds(first, jnp.broadcast_to(self.size, first.shape), after - before)

    def split(self, rounds: Array) -> tuple["Plan", "Plan"]:
        """The plan's first rounds, and the rest."""
        turn = jnp.arange(len(self.arms))
        later = self.arms[jnp.where(turn < self.size, (turn + rounds) % self.size, turn)]
        return self.replace(rounds=rounds), self.replace(arms=later, rounds=self.rounds - rounds)

    def per_arm(self, values: Array, arms: int) -> Array:
        """Move values from the order of `arms` to the order of the problem's arms.

        The value of an arm that does not exist is lost, which is how the engines notice it.
        """
        if self.arms.shape == (1,):
            return jnp.where(jnp.arange(arms) == self.arms[0], values[0], 0)
        places = jnp.zeros(arms, values.dtype).at[self.arms]
        return places.add(values, mode="drop", wrap_negative_indices=False)


class Leap(abc.ABC, Generic[P]):
    """An exact method for finding plans. A policy opts in with `leaps_by = Method()`.

    A subclass that overrides its rule does not inherit the line, and must repeat it.
    """

    # Whether on a table it pulls what the rounds engine pulls, or only as likely ones.
    same_pulls: bool = True
    accepts: Support = Support.UNIT  # the widest rewards on which it is exact
    needs_steady_rewards: bool = False  # which are alike in every round
    planned: bool = False  # whether the policy itself plans, which pays on most problems

    def of(self, policy: P) -> "Leap[P] | None":
        """The method as it serves this policy, if it does."""
        return self

    def cost(self, policy: P, means: np.ndarray, setting: Setting) -> float:
        """About how many rounds take as long as all the plans of a run.

        `engine="auto"` leaps if that is under the horizon.
        """
        return 10.0 * setting.arms * math.log2(setting.horizon + 1)

    def busy_share(self, policy: P) -> float:
        """A typical run's plans over the slowest run's. Only that share of lanes plays at once."""
        return 1.0

    def start(self, policy: P, state: State) -> Memo:
        return None

    @abc.abstractmethod
    def plan(self, policy: P, state: State, memo: Memo, t: Array, rng: Rng) -> tuple[Plan, Memo]:
        """The pulls from round t on, and the memo for the round after them."""

    def update(
        self, policy: P, state: State, observation: Observation, plan: Plan, rng: Rng
    ) -> State:
        return cast(Any, policy).update(state, observation, rng)


class OwnPlan(Leap[Any]):
    accepts = Support.UNBOUNDED
    planned = True

    def plan(self, policy: Any, state: State, memo: Memo, t: Array, rng: Rng) -> tuple[Plan, Memo]:
        return policy.plan(state, t), None
