"""A private bandit policy that sizes each batch to its arm's gap."""

from dataclasses import KW_ONLY

import jax.numpy as jnp
from jax import Array

from jbandit.core.divergences import d_epsilon
from jbandit.core.limits import check_at_least
from jbandit.core.numerics import ln, ln1p
from jbandit.core.observation import Observation
from jbandit.core.parameters import Param
from jbandit.core.streams import Rng
from jbandit.policies.bases.blocks import Blocks, EpisodicPolicy, whole_size


class PacedIMED(EpisodicPolicy):
    """IMED on evidence that allows for the noise, with batches sized to the gap.

    An arm has n pulls in k batches, whose noisy sums total S. Its mean is x = (S + 1)/(n + 2),
    clipped, its gap is g, and the noise adds the variance v = 2k/(εn)². The evidence against it is
    E = 1/(1/(n·d_ε(x, max x)) + v/g²). After ⌈8/ε⌉ pulls of each arm, the one with the lowest
    E + ½ ln(1 + E) + ln n plays ⌈max(n/10, 5/(ε(g + √(1/(4n) + v))))⌉ pulls.

    The rule is jbandit's own. Its privacy is proved, and no bound on its regret is.

    Args:
        caution: divide the evidence by this. Above 1, bad runs are rarer and the mean is higher.
    """

    _: KW_ONLY
    caution: Param = 1

    name = "paced-imed"
    forgets = False

    def check(self) -> None:
        check_at_least("caution", self.caution, 1)

    def block_size(self, number: Array) -> Array:
        return jnp.full(number.shape, 8 / self.epsilon)

    def index(self, state: Blocks, t: Array) -> Array:
        means, gaps, noise = self._estimates(state)
        plain = state.counts * d_epsilon(means, means.max(), self.epsilon)
        evidence = jnp.where(gaps > 0, 1 / (1 / plain + noise / gaps**2), 0) / self.caution
        return -(evidence + ln1p(evidence) / 2 + ln(state.counts))

    def update(self, state: Blocks, observation: Observation, rng: Rng) -> Blocks:
        state = super().update(state, observation, rng)
        _, gaps, noise = self._estimates(state)
        doubt = jnp.sqrt(1 / (4 * state.counts) + noise)
        paced = whole_size(jnp.maximum(state.counts / 10, 5 / (self.epsilon * (gaps + doubt))))
        return state.replace(size=jnp.where(state.counts > 0, paced, state.size))

    def _estimates(self, state: Blocks) -> tuple[Array, Array, Array]:
        """Each arm's mean, its gap, and the variance that the noise adds to its mean."""
        means = jnp.clip((state.sums + 1) / (state.counts + 2), 0, 1)
        return means, means.max() - means, 2 * state.number / (self.epsilon * state.counts) ** 2
