"""Plans that hold even if the leader pays 0 every time, and every other arm in sight pays 1."""

import dataclasses

import jax.numpy as jnp
from jax import Array

from jbandit.core.leap import Leap, Memo
from jbandit.core.plan import Plan
from jbandit.core.protocol import Policy
from jbandit.core.streams import Rng
from jbandit.policies.bases.index import IndexPolicy, Tally
from jbandit.policies.leaps.corners import best_nearby, lead, lead_nearby, shown_by


@dataclasses.dataclass(frozen=True)
class MonotoneIndex(Leap):
    """For an index that rises with an arm's mean and with t, and falls with its count.

    The index must accept an array of rounds for t, one for each arm. `then_nearby` is for a policy
    that goes on to pull the highest mean in the leader's neighbourhood.
    """

    then_nearby: bool = False

    def plan(
        self, policy: Policy, state: Tally, memo: Memo, t: Array, rng: Rng
    ) -> tuple[Plan, Memo]:
        assert isinstance(policy, IndexPolicy)
        index = policy.index(state, t)
        leader = arm = state.best(index)
        if self.then_nearby:
            arm = jnp.where(
                state.counts.at[leader].get(mode="fill", fill_value=0) > 0,
                best_nearby(state, leader),
                leader,
            )
        leading, shown = jnp.arange(len(index)) == leader, shown_by(policy, state, arm)

        def leads(index: Array, more: Array) -> Array:
            nearby = [lead_nearby(state, leader, arm, more)] if self.then_nearby else []
            return jnp.stack([lead(index, leader), *nearby])

        def leads_after(more: Array) -> Array:
            """At worst. A rival keeps its count, since its mean could rise in fewer rounds too."""
            corner = state.replace(counts=state.counts + more * leading)
            if policy.feedback != "bandit":
                highest = state.counts * state.add(more, more).means
                corner = corner.replace(sums=jnp.where(shown & ~leading, highest, state.sums))
            return leads(policy.index(corner, t + jnp.where(leading, 0, more)), more)

        # Guess the length from the slope of the lead, and then verify the guess.
        now, step = leads(index, jnp.zeros(())), jnp.ceil(t / 4096)
        slope = (now - leads_after(step)) / step
        more = jnp.floor(jnp.where(slope > 0, 0.98 * now / slope, jnp.inf).min().clip(0, t))
        safe = (leads_after(more) > 0).all() & (state.counts > 0).all()
        return Plan.repeat(arm, 1 + jnp.where(safe, more, 0)), None


class LeadingTotal(Leap):
    """For a policy that pulls the highest total, which a rival gains on by at most 1 a round."""

    def plan(
        self, policy: Policy, state: Tally, memo: Memo, t: Array, rng: Rng
    ) -> tuple[Plan, Memo]:
        leader = state.best(state.sums)
        rounds = jnp.ceil(lead(state.sums, leader).clip(1, t))
        return Plan.repeat(leader, jnp.where((state.counts > 0).all(), rounds, 1)), None
