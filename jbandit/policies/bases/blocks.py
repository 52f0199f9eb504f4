"""Growing blocks of rewards, each released once with noise.

A reward enters one block's sum, and the policy sees nothing but the released sums. So the policy
is as private as one release.
"""

from typing import ClassVar, Self

import jax.numpy as jnp
from jax import Array

from jbandit._jax.branching import when
from jbandit._jax.haste import loop
from jbandit.core.budgets import mechanism_of
from jbandit.core.parameters import Param
from jbandit.core.plan import FOREVER, Plan
from jbandit.core.policy import PlanPolicy
from jbandit.core.setting import Observation, Setting
from jbandit.policies.bases.tally import IndexPolicy, Tally
from jbandit.random.streams import Rng


class Blocks(Tally):
    """A tally of what has been released, and each arm's open block.

    A block is a stretch of one arm's rewards whose sum is released once, with noise, when it is
    full. `counts`, `sums` and `means` hold only what was released. Every field is an array over the
    arms.

    Attributes:
        number: the position of the open block, from 0. It is also how many blocks were released.
        size: how many rewards the open block takes in all.
        filled: how many it holds so far.
        secret: their true sum. An index that reads it leaks, and only `release` may use it.
    """

    number: Array
    size: Array
    filled: Array
    secret: Array

    @property
    def full(self) -> Array:
        """Which arms' open blocks are full."""
        return self.filled == self.size

    def room(self, arm: Array) -> Array:
        """How many more rewards the arm's open block takes."""
        return self.size[arm] - self.filled[arm]

    def record(self, counts: Array, sums: Array) -> Self:
        """Add rewards to the open blocks."""
        return self.replace(filled=self.filled + counts, secret=self.secret + sums)


class BlockPolicy(IndexPolicy):
    """An index over blocks of 1, 2, 4, … rewards, whose sums get Laplace noise of scale 1/ε.

    Its state is `Blocks`. With `GaussianNoise` as a first base, the budget is `rho` and the noise
    is normal, of variance 1/(2ρ).

    Attributes:
        epsilon: the privacy budget.
        forgets: whether `state.counts` and `state.means` are the size and noisy mean of an arm's
            last full block alone, as by default, or of all its full blocks.
    """

    epsilon: Param
    forgets: ClassVar[bool] = True

    def block_size(self, number: Array) -> Array:
        """The sizes of the blocks with these numbers, from 0. They are rounded up."""
        return 1 << number

    def release(self, state: Blocks, arm: Array, rng: Rng) -> Array:
        """The noisy sum of the pulled arm's open block, or an array with one for each arm.

        It may be called in every round, but its value is kept only for a block that is full.
        Override it to use another mechanism, and name the noise by the block and the arm.
        """
        return mechanism_of(self)(state.secret[arm], rng.noise(state.number[arm], arm))

    def init(self, setting: Setting, rng: Rng) -> Blocks:
        zeros = jnp.zeros(setting.arms, int)
        return Blocks.start(
            setting, rng, number=zeros, size=self._sizes(zeros), filled=zeros, secret=zeros * 0.0
        )

    def update(self, state: Blocks, observation: Observation, rng: Rng) -> Blocks:
        state = state.record(observation.counts, observation.sums)
        full = state.full
        if self.feedback == "bandit" and not state.setting._space:
            noisy = self.release(state, observation.arm, rng)
        else:  # noise for all arms costs too much to draw in every round
            noisy = when(
                full.any(), lambda _: self.release(state, observation.arm, rng), state.secret
            )
        counts, sums = (0, 0) if self.forgets else (state.counts, state.sums)
        return state.replace(
            counts=jnp.where(full, counts + state.size, state.counts),
            sums=jnp.where(full, sums + noisy, state.sums),
            number=state.number + full,
            size=jnp.where(full, self._next_sizes(state, observation.arm), state.size),
            filled=jnp.where(full, 0, state.filled),
            secret=jnp.where(full, 0, state.secret),
        )

    def _next_sizes(self, state: Blocks, pulled: Array) -> Array:
        return self._sizes(state.number + 1)

    def _sizes(self, number: Array) -> Array:
        return whole_size(self.block_size(number))


def whole_size(size: Array) -> Array:
    return jnp.ceil(jnp.clip(size, 1, FOREVER)).astype(int)


class LazyPolicy(BlockPolicy):
    """A block policy that compares its indices in every round, and leaps by bisection.

    Between releases, the difference of any two indices must be monotone in t. A leader that has
    been overtaken then stays behind, so bisection finds the round in which that happens.
    """

    def plan(self, state: Blocks, t: Array) -> Plan:
        leader = state.best(self.index(state, t))

        def narrow(bounds: tuple[Array, Array]) -> tuple[Array, Array]:
            sure, most = bounds
            middle = (sure + most + 1) >> 1
            leads = state.best(self.index(state, t + middle - 1)) == leader
            return jnp.where(leads, middle, sure), jnp.where(leads, most, middle - 1)

        most = self.steady_rounds(state, leader, t)
        bounds = jnp.ones_like(most), most
        rounds, _ = loop(lambda b: b[0] < b[1], narrow, bounds, passes=FOREVER.bit_length())
        return Plan.repeat(leader, rounds)

    def steady_rounds(self, state: Blocks, leader: Array, t: Array) -> Array:
        """How long the leader can be pulled with the indices changing through t alone."""
        return state.room(leader)


class EpisodicPolicy(PlanPolicy, BlockPolicy):
    """A block policy that compares its indices only between blocks, and plays a whole block."""

    def plan(self, state: Blocks, t: Array) -> Plan:
        begun = state.filled > 0
        arm = jnp.where(begun.any(), begun.argmax(), state.best(self.index(state, t)))
        return Plan.repeat(arm, state.room(arm))
