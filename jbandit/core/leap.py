"""Ways to leap. A policy with a `plan` has one already, and any other can name one."""

import abc
import math
from typing import ClassVar, TypeAlias

import numpy as np
from jax import Array

from jbandit.core.abilities import RULE, keeps
from jbandit.core.observation import Observation
from jbandit.core.plan import Plan
from jbandit.core.protocol import Policy, State, plans
from jbandit.core.setting import Setting
from jbandit.core.streams import Rng
from jbandit.core.support import Support

Memo: TypeAlias = State  # what a way of leaping keeps from one plan to the next


class Leap(abc.ABC):
    """An exact method for finding plans. A policy opts in with `leaps_by = Method()`.

    A subclass that overrides its rule does not inherit the line, and must repeat it.
    """

    # Whether on a table it pulls what the rounds engine pulls, or only as likely ones.
    same_pulls: ClassVar[bool] = True
    accepts: ClassVar[Support] = Support.UNIT  # the widest rewards on which it is exact
    needs_steady_rewards: ClassVar[bool] = False  # which are alike in every round
    by_default: ClassVar[bool] = False  # whether `engine="auto"` uses it

    def of(self, policy: Policy) -> "Leap | None":
        """The method as it serves this policy, if it does."""
        return self

    def cost(self, policy: Policy, means: np.ndarray, setting: Setting) -> float:
        """About how many rounds take as long as all the plans of a run.

        `engine="fastest"` leaps if that is under the horizon. A seed's pulls rest on its choice,
        so a released estimate cannot change.
        """
        return 10.0 * setting.arms * math.log2(setting.horizon + 1)

    def busy_share(self, policy: Policy) -> float:
        """A typical run's plans over the slowest run's. Only that share of lanes plays at once."""
        return 1.0

    def start(self, policy: Policy, state: State) -> Memo:
        return None

    @abc.abstractmethod
    def plan(
        self, policy: Policy, state: State, memo: Memo, t: Array, rng: Rng
    ) -> tuple[Plan, Memo]:
        """The pulls from round t on, and the memo for the round after them."""

    def update(
        self, policy: Policy, state: State, observation: Observation, plan: Plan, rng: Rng
    ) -> State:
        return policy.update(state, observation, rng)


class OwnPlan(Leap):
    accepts = Support.UNBOUNDED
    by_default = True

    def plan(
        self, policy: Policy, state: State, memo: Memo, t: Array, rng: Rng
    ) -> tuple[Plan, Memo]:
        assert plans(policy)
        return policy.plan(state, t), None


def leap_of(policy: Policy) -> Leap | None:
    """How a policy can leap, if it can."""
    own = OwnPlan() if policy.leaps() else None
    declared = getattr(type(policy), "leaps_by", None)
    if isinstance(declared, Leap) and keeps(type(policy), "leaps_by", *RULE):
        return declared.of(policy) or own
    return own


def leaps_by_default(policy: Policy) -> bool:
    """Release 0.1.0 played the other policies by rounds, and its seeds must keep their pulls."""
    return (leap := leap_of(policy)) is not None and leap.by_default
