"""Simple rules that others are measured against."""

from dataclasses import KW_ONLY

import jax.numpy as jnp
from jax import Array

from jbandit.core.parameters import Param
from jbandit.core.plan import FOREVER
from jbandit.core.setting import Observation, Setting, Support
from jbandit.core.spaces import BY_SCORES
from jbandit.errors import InputError
from jbandit.limits import check_at_least
from jbandit.numerics.logarithms import ln
from jbandit.policies.bases.epochs import EliminationPolicy, Epoch
from jbandit.policies.bases.tally import IndexPolicy, Tally
from jbandit.policies.leaps.safe import MonotoneIndex
from jbandit.random.streams import Rng


class EqualAllocation(EliminationPolicy):
    """Pull the arms in turn, in an order that is drawn once a run."""

    name, title = "equal-allocation", "Equal allocation"
    accepts = Support.UNBOUNDED

    def epoch_length(self, number: Array, survivors: Array, setting: Setting) -> Array:
        return jnp.asarray(FOREVER)

    def survivors(self, epoch: Epoch, setting: Setting, rng: Rng) -> Array:
        return epoch.playing


class MOSS(IndexPolicy):
    """Pull the highest μ̂ + √(max(0, ln(T/(Kn))) / n).

    Audibert and Bubeck (2009).
    """

    name, title = "moss", "MOSS"
    accepts = Support.UNBOUNDED
    leaps_by = MonotoneIndex()

    def index(self, state: Tally, t: Array) -> Array:
        share = state.setting.horizon / (state.setting.arms * state.counts)
        return state.means + jnp.sqrt(jnp.maximum(ln(share), 0) / state.counts)


class DiscountedUCB(IndexPolicy):
    """Shrink counts and sums by `discount` each round. Pull the highest μ̂ + 2√(ξ·ln(Σn) / n).

    The discount is 1 − 1/(4√T) by default, and ξ is `xi`. After Garivier and Moulines (2011).
    """

    _: KW_ONLY
    discount: Param = None
    xi: Param = 0.6

    name, title = "discounted-ucb", "Discounted-UCB"
    action_spaces = BY_SCORES
    accepts = Support.UNBOUNDED

    def check(self) -> None:
        check_at_least("xi", self.xi, 0)
        if self.discount is not None and not 0 < self.discount <= 1:
            raise InputError(f"discount must be above 0 and at most 1, not {self.discount:g}")

    def index(self, state: Tally, t: Array) -> Array:
        counts = state.counts  # which may be under 1, where `state.means` would round them up
        return state.sums / counts + 2 * jnp.sqrt(self.xi * ln(counts.sum()) / counts)

    def update(self, state: Tally, observation: Observation, rng: Rng) -> Tally:
        usual = 1 - 1 / (4 * jnp.sqrt(1.0 * state.setting.horizon))
        discount = usual if self.discount is None else self.discount
        faded = state.replace(counts=discount * state.counts, sums=discount * state.sums)
        return super().update(faded, observation, rng)


class GaussianThompson(IndexPolicy):
    """Try each arm, then pull the highest draw from Normal(μ̂, sd²/n).

    That is the posterior under a flat prior, for rewards whose standard deviation is `sd`.
    """

    _: KW_ONLY
    sd: Param = 1

    name, title = "gaussian-ts", "Gaussian Thompson sampling"
    accepts = Support.UNBOUNDED

    def check(self) -> None:
        check_at_least("sd", self.sd.min(), 0)

    def select(self, state: Tally, t: Array, rng: Rng) -> Array:
        noise = rng.draws.normal(state.setting.arms)
        return state.best(state.means + self.sd * noise / jnp.sqrt(state.counts))
