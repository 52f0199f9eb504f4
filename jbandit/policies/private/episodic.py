"""Private policies that commit to an arm for a whole episode."""

from dataclasses import KW_ONLY

import jax.numpy as jnp
from jax import Array

from jbandit.core.budgets import GaussianBudget
from jbandit.core.parameters import Param
from jbandit.core.setting import Observation
from jbandit.limits import check_at_least
from jbandit.numerics.divergences import d_epsilon, d_epsilon_upper, kl_upper
from jbandit.numerics.logarithms import ln, ln1p
from jbandit.policies.bases.blocks import Blocks, EpisodicPolicy, whole_size
from jbandit.policies.leaps.contenders import Contenders
from jbandit.random.streams import Rng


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

    name, title = "adap-ucb", "AdaP-UCB"

    def check(self) -> None:
        check_at_least("alpha", self.alpha, 0)

    def index(self, state: Blocks, t: Array) -> Array:
        x = self.alpha * ln(t) / state.counts
        return state.means + jnp.sqrt(x / 2) + x / self.epsilon


class AdaPKLUCB(AdaPUCB):
    """AdaP-UCB's episodes. Pull the highest q with kl(μ̃ + x/ε, q) ≤ x.

    Here x = `alpha` · ln t / n. Azize and Basu (2022).
    """

    name, title = "adap-klucb", "AdaP-KLUCB"
    leaps_by = Contenders()

    def index(self, state: Blocks, t: Array) -> Array:
        x = self.alpha * ln(t) / state.counts
        return kl_upper(jnp.clip(state.means + x / self.epsilon, 0, 1), x)


class AdaCUCB(GaussianBudget, DoublingPolicy):
    """AdaP-UCB's episodes under ρ-zCDP. Pull the highest μ̃ + √((1/(2n) + 1/(ρn²))·β ln t).

    Azize and Basu (2024). β is `beta`, and their regret bound needs it to be above 3. In the place
    of `rho` it takes `epsilon` and `delta`.
    """

    rho: Param = None
    _: KW_ONLY
    epsilon: Param = None
    delta: Param = None
    beta: Param = 1

    name, title = "adac-ucb", "AdaC-UCB"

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
        return self._sizes(state.number[pulled, None] + 1)


class DPKLUCB(BatchPolicy):
    """Give the next batch to the highest q with n·d_ε(μ̃, q) ≤ ln t.

    An arm's batch m, from 0, has ⌈`first_batch` · `growth`^m⌉ pulls. After Azize et al. (2025).
    """

    name, title = "dp-klucb", "DP-KLUCB"
    leaps_by = Contenders()

    def index(self, state: Blocks, t: Array) -> Array:
        return d_epsilon_upper(jnp.clip(state.means, 0, 1), ln(t) / state.counts, self.epsilon)


class DPIMED(BatchPolicy):
    """Give the next batch to the lowest n·d_ε(μ̃, max μ̃) + ln n.

    `first_batch` and `growth` size the batches, as for `DPKLUCB`. After Azize et al. (2025).
    """

    name, title = "dp-imed", "DP-IMED"

    def index(self, state: Blocks, t: Array) -> Array:
        means = jnp.clip(state.means, 0, 1)
        return -(state.counts * d_epsilon(means, means.max(), self.epsilon) + ln(state.counts))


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

    name, title = "paced-imed", "Paced-IMED"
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
