"""K fixed arms as an environment, over any reward model.

Their regret is pulls times gaps. Two kinds also keep a regret that depends on when each pull was
made: dynamic regret under changing means, and external regret on a table.
"""

from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from jbandit.core.abilities import declared
from jbandit.core.environment import Environment
from jbandit.core.plan import Plan, Rounds, State
from jbandit.core.setting import Support
from jbandit.core.traits import Traits
from jbandit.environments.changing import Changing, Switching
from jbandit.environments.data import NO_RANGE, Log, Table
from jbandit.environments.rewards import Bernoulli, Complement, Rewards, support_of, trusted
from jbandit.random.streams import Stream


class FixedArms(Environment):
    rewards: Any

    def expected(self, state: State, t: Array, context: Any) -> Array:
        return self.rewards.means

    def step(
        self, state: State, t: Array, context: Any, action: Array, stream: Stream
    ) -> tuple[State, Array]:
        return state, self.rewards.draw(action, t, stream)

    def total(self, arm: Array, rounds: Rounds, stream: Stream) -> Array:
        return self.rewards.total(arm, rounds, stream)

    def totals_over(self, t: Array, plan: Plan, before: Array, after: Array) -> dict[str, Array]:
        return {}

    @property
    def support(self) -> Support:  # type: ignore[override]
        return support_of(self.rewards)

    @property
    def steady(self) -> bool:
        inner = self.rewards.rewards if type(self.rewards) is Complement else self.rewards
        return type(inner) in (Bernoulli, Log)

    @property
    def steps(self) -> int:
        return self.rewards._most_values() if isinstance(self.rewards, Log) else 1

    def _traits(self) -> Traits:
        model = self.rewards
        return (
            super()
            ._traits()
            .but(
                label=type(model).__name__,
                fixed_means=model,
                sums=self if declared(type(model)).total else None,
                rescaled=getattr(model, "reward_range", (0, 1)) not in ((0, 1), NO_RANGE),
                trusted=trusted(model),
                how_to_bound="use jbandit.Clipped(rewards, low, high) or --clip LOW,HIGH",
            )
        )


class _ChangingArms(FixedArms):
    def expected(self, state: State, t: Array, context: Any) -> Array:
        return self.rewards.means_at(t)

    def totals(
        self, state: State, t: Array, context: Any, action: Array, reward: Array
    ) -> dict[str, Array]:
        return {"dynamic_regret": self.regret(state, t, context, action)}

    def totals_over(self, t: Array, plan: Plan, before: Array, after: Array) -> dict[str, Array]:
        phases = self.rewards.phases
        counts = jax.vmap(self.rewards.counts)(plan.turns(t, before, after))
        return {"dynamic_regret": (counts * (phases.max(axis=1) - phases.T[plan.arms])).sum()}

    def _traits(self) -> Traits:
        has = super()._traits()
        return has if isinstance(self.rewards, Switching) else has.but(sums=None)


class _TableArms(FixedArms):
    def expected(self, state: State, t: Array, context: Any) -> Array:
        return self.rewards.running[t] - self.rewards.running[t - 1]

    def totals(
        self, state: State, t: Array, context: Any, action: Array, reward: Array
    ) -> dict[str, Array]:
        recorded = self.rewards.running[t, action] - self.rewards.running[t - 1, action]
        return {"external_regret": self._best_gains(t - 1, t) - recorded}

    def totals_over(self, t: Array, plan: Plan, before: Array, after: Array) -> dict[str, Array]:
        earned = jax.vmap(self.rewards._sum)(plan.arms, plan.turns(t, before, after)).sum()
        return {
            "external_regret": self._best_gains(t - 1 + before.sum(), t - 1 + after.sum()) - earned
        }

    def _best_gains(self, start: Array, end: Array) -> Array:
        """By how much the highest total of any column grows from one row to another."""
        return jnp.max(self.rewards.running[end]) - jnp.max(self.rewards.running[start])


def environment_of(model: Rewards | Environment) -> Environment:
    """What the engines play. A built-in model loses its names, so that others share its program."""
    if isinstance(model, Environment):
        return model
    if declared(type(model)).built_in:
        model = model.replace(**dict.fromkeys({"names", "groups"} & vars(model).keys(), ()))
    if isinstance(model, Changing):
        return _ChangingArms(model)
    as_recorded = isinstance(model, Table) and type(model).draw is Table.draw
    return _TableArms(model) if as_recorded else FixedArms(model)
