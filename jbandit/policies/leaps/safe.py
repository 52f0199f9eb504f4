"""Plans that hold even if the leader pays 0 every time, and every other arm in sight pays 1."""

import dataclasses
import math

import jax.numpy as jnp
import numpy as np
from jax import Array

from jbandit._jax.fusion import stored
from jbandit.core.plan import Leap, Memo, Plan
from jbandit.core.policy import Policy, shown_by
from jbandit.core.setting import Setting
from jbandit.policies.bases.tally import IndexPolicy, Tally
from jbandit.random.streams import Rng

# A lead must exceed this share of the leader's value, or else rounding could decide it.
_ROUNDING = 1e-13


@dataclasses.dataclass(frozen=True)
class MonotoneIndex(Leap[IndexPolicy]):
    """For an index that rises with an arm's mean and with t, and falls with its count.

    The index must accept an array of rounds for t, one for each arm.

    Attributes:
        then_nearby: whether the policy goes on to pull the highest mean in the leader's
            neighbourhood.
        effort: what leaping costs the policy, relative to its own rounds and to UCB1. It guides
            `engine="auto"`.
    """

    then_nearby: bool = False
    effort: float = 1.0

    def cost(self, policy: Policy, means: np.ndarray, setting: Setting) -> float:
        pulls = exploration((means.max() - means) ** 2 / 2, means, setting)  # as UCB1 explores
        plans = pulls * max(math.log(setting.horizon / pulls), 4) ** 2 / 2.5
        return (self.effort * plans + 500) * (12 if setting.graph else 6)

    def busy_share(self, policy: Policy) -> float:
        return 0.75

    def start(self, policy: Policy, state: Tally) -> Array:
        """For each arm, the rounds that last cost it a unit of lead, over its count."""
        return jnp.ones((1 + self.then_nearby, state.setting.arms))

    def plan(
        self, policy: IndexPolicy, state: Tally, memo: Array, t: Array, rng: Rng
    ) -> tuple[Plan, Array]:
        index = policy.index(state, t)
        leader = arm = state.best(index)
        if self.then_nearby:
            arm = jnp.where(
                state.counts.at[leader].get(mode="fill", fill_value=0) > 0,
                best_nearby(state, leader),
                leader,
            )
        leading, shown = jnp.arange(len(index)) == leader, shown_by(policy, state.setting, arm)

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

        # Guess the length from how fast the lead last shrank, and then verify the guess.
        now, count = stored(leads(index, jnp.zeros(()))), state.counts[leader]
        guess = (0.98 * now * count * memo[:, leader]).min()
        more = stored(jnp.floor(jnp.where(guess > 1, jnp.minimum(guess, t), 1)))
        after = stored(leads_after(more))
        safe = (after > 0).all() & (state.counts > 0).all()
        share = stored(jnp.where(now > after, more / (count * (now - after)), jnp.inf))
        return Plan.repeat(arm, 1 + jnp.where(safe, more, 0)), jnp.where(
            leading, share[:, None], memo
        )


class LeadingTotal(Leap[Policy]):
    """For a policy that pulls the highest total, which a rival gains on by at most 1 a round."""

    def cost(self, policy: Policy, means: np.ndarray, setting: Setting) -> float:
        gap = max(np.min(means.max() - means, initial=1, where=rivals(means)), 1e-30)
        plans = 2 / gap**2 + math.log(setting.horizon) / gap
        return 30 * min(plans, 6 * math.sqrt(setting.horizon))

    def plan(
        self, policy: Policy, state: Tally, memo: Memo, t: Array, rng: Rng
    ) -> tuple[Plan, Memo]:
        leader = state.best(state.sums)
        rounds = jnp.ceil(lead(state.sums, leader).clip(1, t))
        return Plan.repeat(leader, jnp.where((state.counts > 0).all(), rounds, 1)), None


def lead(values: Array, leader: Array, among: Array | bool = True) -> Array:
    """How far the leader's value is surely above all the others."""
    leading = jnp.arange(len(values)) == leader
    own = jnp.where(leading, values, -jnp.inf).max()
    return (
        own
        - jnp.where(leading | ~jnp.asarray(among), -jnp.inf, values).max()
        - _ROUNDING * abs(own)
    )


def best_nearby(state: Tally, arm: Array) -> Array:
    """The arm with the highest mean in this one's neighbourhood."""
    best = state.order.best(state.means, among=state.setting.graph.neighbourhood(arm))
    return jnp.where(arm < state.setting.arms, best, arm)  # do not hide a NaN index


def lead_nearby(state: Tally, centre: Array, best: Array, rounds: Array) -> Array:
    """The lead of `best_nearby(centre)`, after rounds in which it pays 0 and all others 1."""
    graph = state.setting.graph
    seen = rounds * graph.neighbourhood(best)
    won = jnp.where(jnp.arange(len(seen)) == best, 0, seen)
    return lead(state.add(seen, won).means, best, graph.neighbourhood(centre))


def rivals(means: np.ndarray) -> np.ndarray:
    """Which arms are not the first of the best."""
    return np.arange(len(means)) != means.argmax()


def exploration(evidence: np.ndarray, means: np.ndarray, setting: Setting) -> float:
    """The pulls of worse arms, if each needs ln T over its `evidence` observations."""
    pulls = np.log(setting.horizon + 1.0) / np.maximum(evidence, 1e-30) * rivals(means)
    shared_by = setting.graph.sizes if setting.graph else 1
    return float(max((pulls / shared_by).sum(), pulls.max())) + setting.arms
