"""Private policies that keep only each arm's last full block."""

import jax.numpy as jnp
from jax import Array

from jbandit.numerics.logarithms import ln, log2
from jbandit.policies.bases.blocks import BlockPolicy, Blocks, LazyPolicy
from jbandit.policies.bases.tally import best_posterior_draw, posterior_around
from jbandit.policies.leaps.thinning import BlockThinning
from jbandit.random.streams import Rng


class AnytimeLazyUCB(LazyPolicy):
    """Pull the highest μ̃ + √(3 ln t / λ) + 3 ln t / (ελ), over each arm's last block of size λ.

    Hu (2021), Algorithm 8.
    """

    name, title = "anytime-lazy-ucb", "Anytime-Lazy-UCB"

    def index(self, state: Blocks, t: Array) -> Array:
        return lazy_index(state, t, self.epsilon)


def lazy_index(state: Blocks, t: Array, epsilon: Array) -> Array:
    confidence = 3 * ln(t) / state.counts
    return state.means + jnp.sqrt(confidence) + confidence / epsilon


class LazyDPTS(BlockPolicy):
    """Thompson sampling over the last block, around μ̃ + 3 log₂t / (ελ).

    Hu and Hegde (2022).
    """

    name, title = "lazy-dp-ts", "Lazy-DP-TS"
    leaps_by = BlockThinning(lambda self, state, t: posterior_around(state, self.index(state, t)))

    def index(self, state: Blocks, t: Array) -> Array:
        return state.means + 3 * log2(t) / (self.epsilon * state.counts)

    def select(self, state: Blocks, t: Array, rng: Rng) -> Array:
        return best_posterior_draw(state, self.index(state, t), rng)
