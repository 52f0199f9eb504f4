"""Asymptotically optimal policies built on the Bernoulli divergence, without privacy."""

from jax import Array

from jbandit.core.divergences import kl, kl_upper
from jbandit.core.numerics import ln
from jbandit.policies.bases.index import IndexPolicy, Tally
from jbandit.policies.leaps.safe import MonotoneIndex


class KLUCB(IndexPolicy):
    """Pull the highest q with n·kl(μ̂, q) ≤ ln t.

    Garivier and Cappé (2011).
    """

    name = "kl-ucb"
    leaps_by = MonotoneIndex(effort=0.2)

    def index(self, state: Tally, t: Array) -> Array:
        return kl_upper(state.means, ln(t) / state.counts)


class IMED(IndexPolicy):
    """Pull the lowest n·kl(μ̂, max μ̂) + ln n.

    Honda and Takemura (2015).
    """

    name = "imed"
    # A leader that loses only helps its rivals, so its worst corner is their best.
    leaps_by = MonotoneIndex(effort=0.3)

    def index(self, state: Tally, t: Array) -> Array:
        return -(state.counts * kl(state.means, state.means.max()) + ln(state.counts))
