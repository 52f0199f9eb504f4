"""Policies for feedback graphs, without privacy (Hu 2021, chapter 3)."""

import jax.numpy as jnp
from jax import Array

from jbandit._jax.branching import when
from jbandit.core.policy import Policy
from jbandit.core.setting import Observation, Setting, Support
from jbandit.numerics.logarithms import log2
from jbandit.policies.bases.tally import Tally
from jbandit.policies.leaps.safe import MonotoneIndex, best_nearby
from jbandit.policies.leaps.thinning import BetaThinning
from jbandit.policies.stochastic.classic import UCB1, Thompson, posterior
from jbandit.pytree import Record
from jbandit.random.streams import Rng


class UCBN(UCB1):
    """UCB1, counting every observation.

    Caron et al. (2012).
    """

    name, title = "ucb-n", "UCB-N"
    accepts = Support.UNBOUNDED
    feedback = "graph"
    leaps_by = MonotoneIndex()


class UCBNE(UCBN):
    """Pull the highest μ̂ + √(2 ln(|N|^¼·t) / n), N being the arm's neighbourhood.

    Hu (2021), Algorithm 5.
    """

    name, title = "ucb-ne", "UCB-NE"
    accepts = Support.UNBOUNDED
    leaps_by = MonotoneIndex()

    def index(self, state: Tally, t: Array) -> Array:
        return super().index(state, jnp.sqrt(jnp.sqrt(1.0 * state.setting.graph.sizes)) * t)


class UCBMaxN(UCBN):
    """Find UCB-N's arm, and pull the highest mean in its neighbourhood.

    Caron et al. (2012).
    """

    name, title = "ucb-maxn", "UCB-MaxN"
    accepts = Support.UNBOUNDED
    leaps_by = MonotoneIndex(then_nearby=True)

    def select(self, state: Tally, t: Array, rng: Rng) -> Array:
        arm = super().select(state, t, rng)
        return jnp.where(state.counts[arm] > 0, best_nearby(state, arm), arm)


class TSN(Thompson):
    """Thompson sampling, counting every observation.

    Hu (2021), Algorithm 6.
    """

    name, title = "ts-n", "TS-N"
    feedback = "graph"
    leaps_by = BetaThinning(posterior)


class TSMaxN(TSN):
    """Find TS-N's arm, and pull the highest share of successes in its neighbourhood.

    Hu (2021), Algorithm 7.
    """

    name, title = "ts-maxn", "TS-MaxN"
    leaps_by = BetaThinning(posterior, then_nearby=True)

    def select(self, state: Tally, t: Array, rng: Rng) -> Array:
        return best_nearby(state, super().select(state, t, rng))


class Phase(Record):
    width: Array
    sweeps: Array  # how many are finished
    survivors: Array
    unseen: Array  # the survivors that this sweep has yet to see
    sums: Array


class Phases(Record):
    setting: Setting
    phase: Phase


class AlphaElimination(Policy):
    """Elimination whose sweeps pull random unseen survivors until each has been seen once.

    Phases with w = 1/4, 1/8, … take ⌈2·log₂(2KT)/w²⌉ sweeps and keep the arms within 2w of the
    best. Cohen, Hazan and Koren (2016).
    """

    name, title = "alpha-elimination", "α-Elimination"
    accepts = Support.UNBOUNDED
    feedback = "graph"

    def init(self, setting: Setting, rng: Rng) -> Phases:
        return Phases(setting, _phase(jnp.asarray(0.25), jnp.ones(setting.arms, bool)))

    def select(self, state: Phases, t: Array, rng: Rng) -> Array:
        return jnp.argmax(state.phase.unseen * rng.draws.uniform(state.setting.arms))

    def update(self, state: Phases, observation: Observation, rng: Rng) -> Phases:
        def following(phase: Phase) -> Phase:
            best = jnp.where(phase.survivors, phase.sums, -jnp.inf).max()
            close = best - phase.sums <= 2 * phase.width * phase.sweeps
            return _phase(phase.width / 2, phase.survivors & close)

        phase, setting = state.phase, state.setting
        unseen = phase.unseen & (observation.counts == 0)
        swept = ~unseen.any()
        phase = phase.replace(
            sweeps=phase.sweeps + swept,
            unseen=jnp.where(swept, phase.survivors, unseen),
            sums=phase.sums + phase.unseen * observation.sums,
        )
        needed = 2 * log2(2.0 * setting.arms * setting.horizon) / phase.width**2
        return state.replace(phase=when(phase.sweeps >= needed, following, phase))


def _phase(width: Array, survivors: Array) -> Phase:
    return Phase(width, jnp.zeros((), int), survivors, survivors, jnp.zeros(len(survivors)))
