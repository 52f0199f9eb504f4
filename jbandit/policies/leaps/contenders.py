"""Finding the highest of many costly indices, by solving only those that can win."""

from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from jbandit._jax.branching import when_any
from jbandit._jax.haste import loop
from jbandit.core.plan import Memo, OwnPlan, Plan
from jbandit.core.policy import Policy
from jbandit.policies.bases.blocks import Blocks, EpisodicPolicy
from jbandit.pytree import Record
from jbandit.random.order import Order
from jbandit.random.streams import Rng

_FROM_ARMS = 512
_PLANS_AHEAD = 48
_PASSES = 4


class Ceilings(Record):
    values: Array  # each arm's index in round `until`
    until: Array
    pulled: Array  # the arm whose ceiling is out of date


class Contenders(OwnPlan):
    """For an episodic policy in which an arm's index rests on that arm alone, and rises with t.

    An index of a later round is then a ceiling until the arm is pulled. An arm whose true index
    beats every other arm's ceiling is the leader, so this finds the policy's own plan.
    """

    def start(self, policy: Policy, state: Blocks) -> Ceilings | None:
        zero = jnp.zeros((), int)
        return Ceilings(state.sums, zero, zero) if state.setting.arms >= _FROM_ARMS else None

    def plan(
        self, policy: EpisodicPolicy, state: Blocks, memo: Memo, t: Array, rng: Rng
    ) -> tuple[Plan, Memo]:
        if memo is None:
            return super().plan(policy, state, memo, t, rng)
        arms = state.setting.arms

        def index(some: Array | slice, t: Array) -> Array:
            part = jax.tree.map(lambda x: x[some], state.replace(setting=None))
            return jnp.where(part.counts > 0, policy.index(part, t), jnp.inf)

        def renew(old: Ceilings) -> Ceilings:
            until = t + _PLANS_AHEAD * (1 + t // arms)
            return old.replace(values=index(slice(None), until), until=until)

        def solve_finalists(carry: Any) -> Any:
            passes, values, solved, _, _ = carry
            values = values.at[solved].set(index(solved, t))
            finalists = state.order.finalists(values)
            leader = Order(state.order.tickets[finalists]).best(values[finalists])
            return passes + 1, values, finalists, leader, (solved == leader).any()

        ceilings = memo.values.at[memo.pulled].set(index(memo.pulled, memo.until))
        memo = when_any(t > memo.until, renew, memo.replace(values=ceilings))
        start = 0 * t, memo.values, state.order.finalists(memo.values), 0 * t, t < 0
        *_, leader, sure = loop(
            lambda carry: (carry[0] < _PASSES) & ~carry[-1], solve_finalists, start, passes=_PASSES
        )
        leader = when_any(~sure, lambda _: state.order.best(index(slice(None), t)), leader)
        return Plan.repeat(leader, state.room(leader)), memo.replace(pulled=leader)
