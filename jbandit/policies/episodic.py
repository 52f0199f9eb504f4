"""Private policies that commit to an arm for a whole episode."""

from dataclasses import KW_ONLY

import jax.numpy as jnp
from jax import Array

from jbandit.core.divergences import d_epsilon, d_epsilon_upper, kl_upper
from jbandit.core.limits import check_at_least
from jbandit.core.numerics import ln, once
from jbandit.core.parameters import Param
from jbandit.core.protocol import GaussianNoise
from jbandit.policies.bases.blocks import Blocks, EpisodicPolicy
from jbandit.policies.leaps.contenders import Contenders


class DoublingPolicy(EpisodicPolicy):
    """Episodes of 1, 1, 2, 4, … pulls, so that each doubles an arm's pulls."""

    def block_size(self, number: Array) -> Array:
        return 1 << jnp.maximum(number - 1, 0)


class AdaPUCB(DoublingPolicy):
    """Each episode doubles an arm's pulls. Pull the highest μ̃ + √(x/2) + x/ε, x = α ln t / n.

    μ̃ and n are those of the arm's last episode, and α is `alpha`. Azize and Basu (2022).
    """

    _: KW_ONLY
    alpha: Param = 3.1

    name = "adap-ucb"

    def check(self) -> None:
        check_at_least("alpha", self.alpha, 0)

    def index(self, state: Blocks, t: Array) -> Array:
        x = self.alpha * ln(t) / state.counts
        return state.means + jnp.sqrt(x / 2) + x / self.epsilon


class AdaPKLUCB(AdaPUCB):
    """AdaP-UCB's episodes. Pull the highest q with kl(μ̃ + x/ε, q) ≤ x.

    Here x = `alpha` · ln t / n. Azize and Basu (2022).
    """

    name = "adap-klucb"
    leaps_by = Contenders()

    def index(self, state: Blocks, t: Array) -> Array:
        x = self.alpha * ln(t) / state.counts
        return kl_upper(jnp.clip(state.means + x / self.epsilon, 0, 1), x)


class AdaCUCB(GaussianNoise, DoublingPolicy):
    """AdaP-UCB's episodes under ρ-zCDP. Pull the highest μ̃ + √((1/(2n) + 1/(ρn²))·β ln t).

    Azize and Basu (2024). β is `beta`, and their regret bound needs it to be above 3.
    """

    _: KW_ONLY
    beta: Param = 1

    name = "adac-ucb"

    def check(self) -> None:
        check_at_least("beta", self.beta, 0)

    def index(self, state: Blocks, t: Array) -> Array:
        variance = 1 / (2 * state.counts) + 1 / (self.rho * state.counts**2)
        return state.means + jnp.sqrt(variance * self.beta * ln(t))


class BatchPolicy(EpisodicPolicy):
    """Batches of ⌈first_batch · growth^m⌉ pulls, with every noisy sum kept."""

    _: KW_ONLY
    first_batch: Param = 1
    growth: Param = 2

    forgets = False

    def check(self) -> None:
        check_at_least("first_batch", self.first_batch, 1)
        check_at_least("growth", self.growth, 1)

    def block_size(self, number: Array) -> Array:
        return self.first_batch * self.growth ** number.astype(float)

    def _next_sizes(self, state: Blocks, pulled: Array) -> Array:
        """A power for every arm would cost more than the rest of a plan."""
        if self.feedback != "bandit":
            return super()._next_sizes(state, pulled)
        return once(self._sizes(state.number[pulled, None] + 1))


class DPKLUCB(BatchPolicy):
    """Give the next batch to the highest q with n·d_ε(μ̃, q) ≤ ln t.

    An arm's batch m, from 0, has ⌈`first_batch` · `growth`^m⌉ pulls. After Azize et al. (2025).
    """

    name = "dp-klucb"
    leaps_by = Contenders()

    def index(self, state: Blocks, t: Array) -> Array:
        return d_epsilon_upper(jnp.clip(state.means, 0, 1), ln(t) / state.counts, self.epsilon)


class DPIMED(BatchPolicy):
    """Give the next batch to the lowest n·d_ε(μ̃, max μ̃) + ln n.

    `first_batch` and `growth` size the batches, as for `DPKLUCB`. After Azize et al. (2025).
    """

    name = "dp-imed"

    def index(self, state: Blocks, t: Array) -> Array:
        means = jnp.clip(state.means, 0, 1)
        return -(state.counts * d_epsilon(means, means.max(), self.epsilon) + ln(state.counts))
