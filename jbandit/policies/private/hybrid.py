"""Private policies that forget nothing: full blocks, and a tree counter over the open one."""

import functools
import math
from dataclasses import KW_ONLY

import jax.numpy as jnp
from jax import Array, lax

from jbandit.core.budgets import mechanism_of
from jbandit.core.parameters import Param
from jbandit.core.setting import Observation, Setting
from jbandit.numerics.logarithms import log2
from jbandit.policies.bases.tally import IndexPolicy, Tally, best_posterior_draw
from jbandit.privacy import TreeNoise, laplace
from jbandit.privacy.guarantee import Guarantee
from jbandit.privacy.tree import through_tree
from jbandit.random.streams import Rng


class NoisyTally(Tally):
    """A tally whose `means` are private. Its `sums` are true, and an index must not read them.

    Attributes:
        tree: the noise on the nodes of each arm's tree counter.
        noise: the total noise on each arm's sum.
        truth: the same tree over the true sums.
    """

    tree: TreeNoise
    noise: Array
    truth: TreeNoise

    @property
    def means(self) -> Array:
        return (self.sums + self.noise) / self.counts.clip(min=1)


class HybridPolicy(IndexPolicy):
    """An index over a private mean of all of an arm's rewards.

    Block r holds 2^r rewards. A full block's sum carries Lap(2/ε), and the open block is a tree
    whose nodes carry Lap(2r/ε). The root is never released, so a reward lies under r nodes and
    each half of the budget is ε/2. With `GaussianNoise`, ρ is split in the same way.

    Attributes:
        epsilon: the privacy budget.
    """

    epsilon: Param

    def init(self, setting: Setting, rng: Rng) -> NoisyTally:
        tree, noise = TreeNoise.start(setting.arms), jnp.zeros(setting.arms)
        return NoisyTally.start(setting, rng, tree=tree, noise=noise, truth=tree)

    def update(self, state: NoisyTally, observation: Observation, rng: Rng) -> NoisyTally:
        arm = observation.arm
        pulls = (state.counts[arm] + 1).astype(int)
        block = _open_block(pulls)
        position = pulls + 1 - (1 << block)  # 0 when this pull filled the block before
        state = state.add(observation.counts, observation.sums)
        shares = 2.0 * jnp.where(position == 0, 1, block)
        error = functools.partial(
            mechanism_of(self).error, noise=rng.noise(pulls, arm), shared_by=shares
        )
        truth, tree, noise = through_tree(
            state.truth, state.tree, (arm, position), state.sums[arm], error
        )
        noise = jnp.where(observation.counts > 0, noise, state.noise)
        return state.replace(tree=tree, truth=truth, noise=noise)


def _open_block(pulls: Array) -> Array:
    """⌊log₂(pulls + 1)⌋."""
    return (lax.bitcast_convert_type(pulls + 1.0, jnp.int64) >> 52) - 1023


class HybridUCB(HybridPolicy):
    """Pull the highest μ̃ + √(3 log₂t / n) + 6√8·log₂t·⌊log₂(n + 1)⌋ / (εn).

    Hu (2021), Algorithm 9. `as_printed` reads a block that has just filled through its tree's
    root, as the thesis does, which is only 1.5ε-DP.
    """

    _: KW_ONLY
    as_printed: bool = False

    name, title = "hybrid-ucb", "Hybrid-UCB"

    def index(self, state: NoisyTally, t: Array) -> Array:
        privacy = 6 * math.sqrt(8) / self.epsilon * _open_block(state.counts) / state.counts
        return state.means + jnp.sqrt(3 * log2(t)) * jnp.sqrt(1 / state.counts) + privacy * log2(t)

    def update(self, state: NoisyTally, observation: Observation, rng: Rng) -> NoisyTally:
        after = super().update(state, observation, rng)
        if not self.as_printed:
            return after
        arm, start = observation.arm, jnp.zeros((), int)
        pulls = after.counts[arm].astype(int)
        filled = _open_block(pulls) - 1
        at_root = (pulls & (pulls + 1) == 0) & (filled > 0)  # block 0 has no tree
        block_sum = after.sums[arm] - state.truth.before(arm, start)
        name, scale = rng.noise(pulls, state.setting.arms + arm), 2.0 * jnp.maximum(filled, 1)
        root = laplace(block_sum, self.epsilon, name, sensitivity=scale, among=at_root) - block_sum
        through_root = (observation.counts > 0) & at_root
        return after.replace(
            noise=jnp.where(through_root, state.tree.before(arm, start) + root, after.noise)
        )

    def guarantee(self, setting: Setting) -> Guarantee:
        return Guarantee(
            "global", super().guarantee(setting).epsilon * (1.5 if self.as_printed else 1)
        )


class DPTS(HybridPolicy):
    """Thompson sampling around μ̃ + 6√8·log₂(n + 1)·log₂t / (εn), on Hybrid-UCB's mean.

    Hu and Hegde (2022).
    """

    name, title = "dp-ts", "DP-TS"

    def index(self, state: NoisyTally, t: Array) -> Array:
        privacy = 6 * math.sqrt(8) * log2(state.counts + 1) * log2(t)
        return state.means + privacy / (self.epsilon * state.counts)

    def select(self, state: NoisyTally, t: Array, rng: Rng) -> Array:
        return best_posterior_draw(state, self.index(state, t), rng)
