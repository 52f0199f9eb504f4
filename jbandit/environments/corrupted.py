"""Rewards of which some are replaced before the policy sees them."""

from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from jbandit.core.environment import Forwarding
from jbandit.core.parameters import as_numbers
from jbandit.core.plan import State
from jbandit.core.rounds import first_round
from jbandit.core.setting import Support
from jbandit.core.spaces import OneArm
from jbandit.core.traits import Traits
from jbandit.environments.arms import for_each_arm
from jbandit.environments.fixed import environment_of
from jbandit.environments.problem import Problem
from jbandit.environments.rewards import Model, Rewards, checked, support_of, trusted
from jbandit.errors import InputError
from jbandit.limits import MAX_HORIZON, whole_number
from jbandit.pytree import static
from jbandit.random.streams import Stream

_FAR = 2**31  # an address that the model inside has no cause to use


class Corrupted(Forwarding):
    """Any rewards, of which each is replaced with some chance: Huber's contamination.

    Regret stays that of the true means, and the other rewards are those of the clean model, draw
    for draw. Nothing leaps on it.

    Args:
        rewards: a reward model, or an environment.
        chance: that a reward is replaced.
        by: what takes its place: a number, one for each arm, or another reward model. By default
            a reward r in [0, 1] becomes 1 − r.
        until: the last round that can be corrupted, for an adversary with a budget.

    Examples:
        >>> from jbandit import Bernoulli
        >>> Problem(Corrupted(Bernoulli([0.7, 0.5]), 1, by=[0, 1], until=500))
        <Problem: 2 corrupted Bernoulli arms, bandit feedback>
    """

    chance: Any
    by: Any
    until: Any
    by_support: Support = static()
    layer: int = static()  # among wrappers of this kind, each of which needs coins of its own

    def __init__(
        self, rewards: Model, chance: float, by: Any = None, *, until: int | None = None
    ) -> None:
        if isinstance(rewards, Problem):
            raise InputError("corrupt the rewards, and give those to the Problem")
        inner = environment_of(rewards := checked(rewards))
        chance, first = as_numbers("chance", chance, 0), first_round(inner)
        if not isinstance(first.space, OneArm) or first.details is not None:
            raise InputError("only the bare reward of one arm can be corrupted")
        arms = np.zeros(first.space.arms)
        if not 0 <= chance <= 1:
            raise InputError(f"chance must lie in [0, 1], not {chance:g}")
        if isinstance(by, Rewards):
            support, by = support_of(by), checked(by)
            if len(by.means) != len(arms) or by.names not in ((), rewards.names):
                raise InputError("the corrupting model must have the same arms, in the same order")
        elif by is not None:
            by = for_each_arm("by", by, rewards.names, arms, -np.inf)
            unit = ((by >= 0) & (by <= 1)).all()
            support = Support.UNBOUNDED if not unit else Support(int((by % 1).any()))
        elif (support := inner.support) is Support.UNBOUNDED:
            raise InputError("unbounded rewards cannot be flipped; say what replaces them, as by=")
        until = whole_number("until", MAX_HORIZON if until is None else until, 0, MAX_HORIZON)
        self.assign(
            environment=inner, names=rewards.names, chance=chance, by=by, by_support=support
        )
        self.assign(until=np.int64(until), layer=inner.layer + 1 if type(inner) is Corrupted else 0)

    def step(
        self, state: State, t: Array, context: Any, action: Array, stream: Stream
    ) -> tuple[State, Array]:
        state, reward = self.environment.step(state, t, context, action, stream)
        own = stream.at(_FAR + self.layer)
        if isinstance(self.by, Rewards):
            false = self.by.draw(action, t, own.rekeyed().fresh())
        else:
            false = 1.0 - reward if self.by is None else self.by[action]
        return state, jnp.where((own.uniform() < self.chance) & (t <= self.until), false, reward)

    @property
    def support(self) -> Support:  # type: ignore[override]
        return max(self.environment.support, self.by_support)

    def _traits(self) -> Traits:
        has = super()._traits()
        return has.but(
            label=f"corrupted {has.label}",
            trusted=has.trusted and (not isinstance(self.by, Rewards) or trusted(self.by)),
            how_to_bound="clip the rewards inside it, and replace them by ones in [0, 1]",
        )
