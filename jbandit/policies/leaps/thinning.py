"""Leaping for Thompson sampling, exact in distribution.

Put a bar between the leader and the rest. In a round where the leader draws above it and every
rival below, the leader wins, and no draw is needed. A Beta density is log-concave, so its tangent
exponential at the bar covers the wrong side. That envelope's mass, at the worst state of the
coming rounds, is the chance of an *alarm*; so the time to each arm's next alarm is geometric, and
the policy leaps to the first. There an alarmed arm proposes from its envelope, and keeps the
proposal with just the chance that makes it a draw from its true tail.
"""

import dataclasses
from collections.abc import Callable
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from jbandit._jax.haste import loop
from jbandit.core.plan import Leap, Plan
from jbandit.core.policy import Policy, shown_by
from jbandit.core.setting import Setting, Support
from jbandit.numerics.logarithms import ln, ln1p
from jbandit.policies.bases.blocks import BlockPolicy, Blocks
from jbandit.policies.bases.tally import Tally
from jbandit.policies.leaps.safe import best_nearby, exploration, lead, lead_nearby
from jbandit.pytree import Record
from jbandit.random.beta import beta, log_density, log_density_at_most, log_slope
from jbandit.random.streams import Rng, Stream


class Alarms(Record):
    """What is known about the draws of the coming round."""

    bar: Array
    side: Array  # for each arm, −1 if its wrong side is below the bar, and else 1
    chance: Array  # of an alarm; 1 for a plain arm, of whose draw nothing is known
    rang: Array


@dataclasses.dataclass(frozen=True)
class BetaThinning(Leap[Policy]):
    """For a policy that pulls the highest of independent Beta draws, on rewards of 0 and 1.

    Attributes:
        posterior: a function of (policy, state, t) that gives the arrays a and b, which are at
            least 1. A success may only add to a, and a failure to b. Time may only move weight from
            b to a, and t may be an array.
        then_nearby: whether the policy goes on to pull the highest mean near the winner.
    """

    posterior: Callable[[Any, Any, Array], tuple[Array, Array]]
    then_nearby: bool = False

    same_pulls = False
    accepts = Support.COINS

    def cost(self, policy: Policy, means: np.ndarray, setting: Setting) -> float:
        pulls = exploration(self.evidence(policy, means), means, setting)
        return 16 * (3 * pulls + 100 * setting.arms)

    def evidence(self, policy: Policy, means: np.ndarray) -> np.ndarray:
        """What one observation of each arm tells against it: its divergence, to second order."""
        middle = (means + means.max()) / 2
        return (means.max() - means) ** 2 / np.maximum(2 * middle * (1 - middle), 1e-30)

    def busy_share(self, policy: Policy) -> float:
        return 0.25

    def start(self, policy: Policy, state: Tally) -> Alarms:
        ones = jnp.ones(state.setting.arms)
        return Alarms(jnp.asarray(0.5, float), ones, ones, ones > 0)

    def plan(
        self, policy: Policy, state: Tally, memo: Alarms, t: Array, rng: Rng
    ) -> tuple[Plan, Alarms]:
        """Settle round t. If it goes to the leader, go on to the next alarm."""
        a, b = self.posterior(policy, state, t)
        stream, arms = rng.draws.take().rekeyed(), len(a)
        winner = self.winner(state, _draws(memo, a, b, stream))
        mean, weight = a / (a + b), a + b
        leader = state.order.best(mean - 2 * jnp.sqrt(mean * (1 - mean) / weight))
        arm, usual = (best_nearby(state, x) if self.then_nearby else x for x in (winner, leader))
        leading = jnp.arange(arms) == leader

        def of_leader(values: Array) -> Array:
            return jnp.where(leading, values, 0).sum()

        # Any cap and any bar are exact. These only save steps.
        n = of_leader(weight)
        cap = jnp.floor(0.03 * n * lead(mean, leader).clip(0, 1) + jnp.sqrt(n))
        cap = jnp.where(arm == usual, self.capped(state, leader, cap), 0)
        if self.then_nearby:
            cap = jnp.where(lead_nearby(state, leader, usual, cap) > 0, cap, 0)
        worst = self.worst(state, leading, cap * shown_by(policy, state.setting, usual))
        a, b = self.posterior(policy, worst, t + jnp.where(leading, 0, cap))
        low = of_leader(a / (a + b))
        bar = low - jnp.sqrt(2 * ln(cap + 1) * low * (1 - low) / n)

        side = jnp.where(leading, -1.0, 1.0)
        rate = -side * log_slope(bar, a, b)
        chance = jnp.exp(log_density_at_most(bar, a, b)) / rate
        # Past both the mode and the mean, the envelope's mass is highest at the worst state.
        covered = (rate > 0) & (side * (bar - a / (a + b)) > 0) & (bar > 0) & (chance <= 0.5)
        chance = jnp.where(covered, jnp.maximum(chance, 1e-300), 1)
        waits = jnp.floor(ln(stream.at(0).uniform(arms)) / ln1p(-chance))
        quiet = jnp.minimum(waits.min(), cap)
        alarms = Alarms(bar, side, jnp.where(quiet < cap, chance, 1), waits == quiet)
        return Plan.repeat(arm, 1 + quiet), alarms

    def winner(self, state: Tally, draws: Array) -> Array:
        return state.order.best(draws)

    def capped(self, state: Tally, leader: Array, cap: Array) -> Array:
        return cap

    def worst(self, state: Tally, leading: Array, seen: Array) -> Tally:
        """The state if the leader fails, and every rival succeeds, as often as each is seen."""
        return state.add(seen, jnp.where(leading, 0, seen))


class BlockThinning(BetaThinning):
    """The same over blocks, on any rewards. Posteriors move only with t until a block is full."""

    accepts = Support.UNIT

    def evidence(self, policy: Policy, means: np.ndarray) -> np.ndarray:
        assert isinstance(policy, BlockPolicy)
        private = min(float(policy.epsilon), 1e30) * (means.max() - means) / 16
        return np.minimum(super().evidence(policy, means) / 4, private)

    def winner(self, state: Tally, draws: Array) -> Array:
        return state.best(draws)

    def capped(self, state: Tally, leader: Array, cap: Array) -> Array:
        assert isinstance(state, Blocks)
        return jnp.where((state.counts > 0).all(), jnp.minimum(cap, state.room(leader) - 1), 0)

    def worst(self, state: Tally, leading: Array, seen: Array) -> Tally:
        return state


def _draws(alarms: Alarms, a: Array, b: Array, stream: Stream) -> Array:
    """This round's draws, given the alarms. A quiet rival's is left at −∞ if it cannot win."""
    bar, side = alarms.bar, alarms.side
    plain = alarms.chance == 1

    def wanted(draws: Array) -> Array:
        return (draws == -jnp.inf) & (plain | (side < 0) | ~(draws > bar).any())

    def draw_again(carry: tuple[Array, Array]) -> tuple[Array, Array]:
        attempt, draws = carry
        fresh = beta(stream.at(attempt), a, b)
        wrong_side = ~plain & (side * (fresh - bar) > 0)
        return attempt + 1, jnp.where((draws == -jnp.inf) & ~wrong_side, fresh, draws)

    # A quiet side holds at least half the mass, so only a false posterior could exhaust this.
    start = jnp.uint32(3), _tail_draws(alarms, a, b, stream)
    draws = loop(lambda c: wanted(c[1]).any() & (c[0] < 200), draw_again, start, passes=3)[1]
    return jnp.where(wanted(draws), jnp.nan, draws)


def _tail_draws(alarms: Alarms, a: Array, b: Array, stream: Stream) -> Array:
    """The draws of the arms that fall on their wrong side, and −∞ for the rest."""
    rate = -alarms.side * log_slope(alarms.bar, a, b)
    depth = -ln(stream.at(1).uniform(len(a)))
    proposal = alarms.bar + alarms.side * depth / rate
    proposed = alarms.rang & (alarms.chance < 1) & (proposal > 0) & (proposal < 1)
    density = alarms.chance * rate * jnp.exp(-depth)  # of ringing and then proposing this
    kept = proposed & _accepted(stream.at(2), jnp.exp(log_density(proposal, a, b)) / density)
    return jnp.where(kept, proposal, -jnp.inf)


def _accepted(stream: Stream, chance: Array) -> Array:
    return stream.uniform(len(chance)) < chance
