"""Private policies that forget nothing: full blocks, and a tree counter over the open one."""

import math

import jax.numpy as jnp
from jax import Array, lax

from jbandit.core.numerics import log2, once
from jbandit.core.observation import Observation
from jbandit.core.parameters import Param
from jbandit.core.setting import Setting
from jbandit.core.streams import Rng
from jbandit.policies.bases.index import IndexPolicy, Tally, best_posterior_draw
from jbandit.privacy import TreeNoise, laplace


class NoisyTally(Tally):
    """A tally whose means carry the noise of every node that they are read through."""

    tree: TreeNoise
    noise: Array

    @property
    def means(self) -> Array:
        return (self.sums + self.noise) / self.counts.clip(min=1)


class HybridPolicy(IndexPolicy):
    """An index over a private mean of all of an arm's rewards.

    Block r holds 2^r rewards. A full block's sum carries Lap(2/ε), and the open block is a tree
    whose nodes carry Lap(2r/ε). The root is never released, so a reward lies under r nodes and
    each half of the budget is ε/2.
    """

    epsilon: Param

    def init(self, setting: Setting, rng: Rng) -> NoisyTally:
        arms = setting.arms
        return NoisyTally.start(setting, rng, tree=TreeNoise.start(arms), noise=jnp.zeros(arms))

    def update(self, state: NoisyTally, observation: Observation, rng: Rng) -> NoisyTally:
        arm = observation.arm
        pulls = once(state.counts[arm] + 1).astype(int)
        block = _open_block(pulls)
        position = pulls + 1 - (1 << block)  # 0 when this pull filled the block before
        sensitivity = 2.0 * jnp.where(position == 0, 1, block)
        node = laplace(0.0, self.epsilon, rng.noise(pulls, arm), sensitivity=sensitivity)
        tree, noise = state.tree.advance(arm, position, once(node))
        return state.add(observation.counts, observation.sums).replace(
            tree=tree, noise=jnp.where(observation.counts > 0, noise, state.noise)
        )


def _open_block(pulls: Array) -> Array:
    """⌊log₂(pulls + 1)⌋."""
    return (lax.bitcast_convert_type(pulls + 1.0, jnp.int64) >> 52) - 1023


class HybridUCB(HybridPolicy):
    """Pull the highest μ̃ + √(3 log₂t / n) + 6√8·log₂t·⌊log₂(n + 1)⌋ / (εn).

    Hu (2021), Algorithm 9, with the correction in docs/privacy.md.
    """

    name = "hybrid-ucb"

    def index(self, state: NoisyTally, t: Array) -> Array:
        confidence = log2(t) / state.counts
        privacy = 6 * math.sqrt(8) / self.epsilon * _open_block(state.counts)
        return state.means + jnp.sqrt(3 * confidence) + privacy * confidence


class DPTS(HybridPolicy):
    """Thompson sampling around μ̃ + 6√8·log₂(n + 1)·log₂t / (εn), on Hybrid-UCB's mean.

    Hu and Hegde (2022).
    """

    name = "dp-ts"

    def index(self, state: NoisyTally, t: Array) -> Array:
        privacy = 6 * math.sqrt(8) * log2(state.counts + 1) * log2(t)
        return state.means + privacy / (self.epsilon * state.counts)

    def select(self, state: NoisyTally, t: Array, rng: Rng) -> Array:
        return best_posterior_draw(state, self.index(state, t), rng)
