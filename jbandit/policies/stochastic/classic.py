"""The classic policies without privacy: those of Hu (2021), chapter 2, and two built on kl."""

import dataclasses
import functools

import jax.numpy as jnp
from jax import Array

from jbandit._jax.branching import when, when_any
from jbandit.core.abilities import Abilities
from jbandit.core.policy import Policy
from jbandit.core.setting import Observation, Setting, Support
from jbandit.core.spaces import BY_SCORES, OneArm
from jbandit.numerics.divergences import just_under_kl_upper, kl, kl_upper
from jbandit.numerics.logarithms import ln, log2
from jbandit.policies.bases.epochs import EliminationPolicy, Epoch
from jbandit.policies.bases.tally import IndexPolicy, Tally
from jbandit.policies.leaps.safe import LeadingTotal, MonotoneIndex
from jbandit.policies.leaps.thinning import BetaThinning
from jbandit.random.beta import beta
from jbandit.random.streams import Rng


class UCB1(IndexPolicy):
    """Pull the highest μ̂ + √(2 ln t / n).

    Auer, Cesa-Bianchi and Fischer (2002); Hu (2021), Algorithm 1.
    """

    name, title = "ucb1", "UCB1"
    accepts = Support.UNBOUNDED
    leaps_by = MonotoneIndex()

    def index(self, state: Tally, t: Array) -> Array:
        return state.means + jnp.sqrt(2 * ln(t)) * jnp.sqrt(1 / state.counts)


def posterior(policy: Policy, state: Tally, t: Array) -> tuple[Array, Array]:
    return state.sums + 1, state.counts - state.sums + 1


class Thompson(Policy):
    """Pull the highest draw from Beta(successes + 1, failures + 1).

    A reward r between 0 and 1 counts as a success with probability r. Hu (2021), Algorithm 2.
    """

    name, title = "thompson", "Thompson sampling"
    action_spaces = BY_SCORES
    leaps_by = BetaThinning(posterior)

    def init(self, setting: Setting, rng: Rng) -> Tally:
        return Tally.start(setting, rng)

    def select(self, state: Tally, t: Array, rng: Rng) -> Array:
        return state.highest(beta(rng.draws, *posterior(self, state, t)))

    def update(self, state: Tally, observation: Observation, rng: Rng) -> Tally:
        def toss(rewards: Array) -> Array:
            return (rng.draws.uniform(len(rewards)) < rewards).astype(float)

        rewards = observation.sums
        successes = when(((rewards > 0) & (rewards < 1)).any(), toss, rewards)
        return state.add(observation.counts, successes)

    def _abilities(self) -> Abilities:
        return dataclasses.replace(super()._abilities(), off_policy=True)


class Elimination(EliminationPolicy):
    """Epoch r pulls each survivor 2·log₂(KT)·4^r times, and drops those 2·2^−r below the best.

    Hu (2021), Algorithm 3.
    """

    name, title = "elimination", "Elimination"
    accepts = Support.UNBOUNDED

    def epoch_length(self, number: Array, survivors: Array, setting: Setting) -> Array:
        return 2 * log2(float(setting.arms) * setting.horizon) * 4.0**number

    def survivors(self, epoch: Epoch, setting: Setting, rng: Rng) -> Array:
        return epoch.within(2 * epoch.width, epoch.sums)


class FTL(IndexPolicy):
    """Follow the leader: with full information, pull the highest total so far.

    Hu (2021), Algorithm 4.
    """

    name, title = "ftl", "FTL"
    accepts = Support.UNBOUNDED
    feedback = "full"
    leaps_by = LeadingTotal()

    def index(self, state: Tally, t: Array) -> Array:
        return state.sums


class KLUCB(IndexPolicy):
    """Pull the highest q with n·kl(μ̂, q) ≤ ln t.

    Garivier and Cappé (2011).
    """

    name, title = "kl-ucb", "KL-UCB"
    leaps_by = MonotoneIndex(effort=0.2)

    def index(self, state: Tally, t: Array) -> Array:
        return kl_upper(state.means, ln(t) / state.counts)

    def select(self, state: Tally, t: Array, rng: Rng) -> Array:
        """If just one arm's index reaches some bar, that arm leads, and no index need be solved."""
        solved = functools.partial(super().select, state, t, rng)
        if type(self).index is not KLUCB.index or state.setting._space:
            return solved()
        usual = state.counts.argmax()
        bar = just_under_kl_upper(state.means[usual], ln(t) / state.counts[usual])
        reach = ~((state.means < bar) & (state.counts * kl(state.means, bar) > ln(t)))
        return when_any(reach.sum() != 1, lambda _: solved(), reach.argmax())


class IMED(IndexPolicy):
    """Pull the lowest n·kl(μ̂, max μ̂) + ln n.

    Honda and Takemura (2015).
    """

    name, title = "imed", "IMED"
    action_spaces = (OneArm,)  # since it measures every arm against the one best
    # A leader that loses only helps its rivals, so its worst corner is their best.
    leaps_by = MonotoneIndex(effort=0.3)

    def index(self, state: Tally, t: Array) -> Array:
        return -(state.counts * kl(state.means, state.means.max()) + ln(state.counts))
