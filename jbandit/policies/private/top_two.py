"""Private best-arm identification."""

from collections.abc import Callable
from dataclasses import KW_ONLY

import jax.numpy as jnp
from jax import Array, lax

from jbandit._jax.branching import rarely
from jbandit.core.parameters import Param
from jbandit.core.policy import Stopping, Verdict
from jbandit.core.setting import Observation, Setting
from jbandit.core.spaces import NO_ARM
from jbandit.limits import check_risk
from jbandit.numerics.logarithms import ln, ln1p
from jbandit.policies.bases.blocks import Blocks, EpisodicPolicy
from jbandit.random.streams import Rng

_HALVINGS = 16  # both searches end at an optimum, where the error is of second order
_STEEPEST = 50


class TopTwoState(Blocks):
    margins: Array  # by how much the leader's evidence beats each arm's; ∞ for the leader


class DPTopTwo(Stopping, EpisodicPolicy):
    """Play the leader and its nearest rival in doubling batches, until every rival is beaten.

    It names a wrong arm with a chance of at most `risk`. Batches start at ⌈4/ε⌉ pulls, and each
    sum gets Lap(1/ε). A rival is beaten once Chernoff's exponents, which allow for the noise,
    rule out that it shares a mean with the leader. After DP-TT (Jourdan and Azize 2025), with a
    stopping rule of jbandit's own.
    """

    _: KW_ONLY
    risk: Param = 0.05

    name, title = "dp-top-two", "DP-Top-Two"
    reasons = ("identified",)
    forgets = False

    def check(self) -> None:
        check_risk(self.risk)

    def block_size(self, number: Array) -> Array:
        return jnp.maximum(jnp.ceil(4 / self.epsilon), 1) * (1 << number)

    def init(self, setting: Setting, rng: Rng) -> TopTwoState:
        return TopTwoState(**vars(super().init(setting, rng)), margins=jnp.zeros(setting.arms))

    def index(self, state: TopTwoState, t: Array) -> Array:
        """1 for the rival, or for the leader if that has no more pulls."""
        leader = state.best(state.means)
        nearness = -(state.margins + self._thresholds(state) + ln(state.counts))
        rival = state.order.best(nearness, among=state.margins <= 0)
        arm = jnp.where(state.counts[leader] <= state.counts[rival], leader, rival)
        return 1.0 * (jnp.arange(len(nearness)) == arm)

    def update(self, state: TopTwoState, observation: Observation, rng: Rng) -> TopTwoState:  # type: ignore[override]
        after = super().update(state, observation, rng)
        released = (after.number != state.number).any() & (after.counts > 0).all()
        state = state.replace(**vars(after))
        return rarely(released, lambda state: state.replace(margins=self._margins(state)), state)

    def verdict(self, state: TopTwoState) -> Verdict:
        done = (state.margins > 0).all()
        chosen = jnp.where(done, state.best(state.means), NO_ARM)
        return Verdict(done, chosen, estimates=jnp.where(state.counts > 0, state.means, jnp.nan))

    def _thresholds(self, state: Blocks) -> Array:
        return ln(state.setting.arms * state.number * (state.number + 1.0) / self.risk)

    def _margins(self, state: Blocks) -> Array:
        """For each rival, the least evidence against a shared mean, less both thresholds."""
        leader, arms = state.best(state.means), jnp.arange(state.setting.arms)
        pairs = jnp.stack([arms, jnp.full_like(arms, leader)])
        counts, batches = state.counts[pairs], state.number[pairs]
        # The leader's evidence against a low mean is that of its failures against a high one.
        sums = jnp.stack([state.sums, counts[1] - state.sums[leader]])

        def against(x: Array) -> tuple[Array, Array]:
            return _evidence(jnp.stack([x, 1 - x]), sums, counts, batches, self.epsilon)

        means = state.means.clip(0, 1)
        shared = _bisect(lambda x: jnp.less(*against(x)[1]), means, means[pairs[1]])
        margins = (against(shared)[0] - self._thresholds(state)[pairs]).sum(axis=0)
        return jnp.where(arms == leader, jnp.inf, margins)


def _evidence(
    x: Array, sums: Array, counts: Array, batches: Array, epsilon: Array
) -> tuple[Array, Array]:
    """Chernoff's exponent against a mean as high as x, and its slope in x.

    It is the greatest −λS − n·ln(1 − x + x·e^−λ) + k·ln(1 − λ²/ε²) over 0 ≤ λ < ε.
    """

    def still_rising(tilt: Array) -> Array:
        tilted = x * jnp.exp(-tilt)
        noise = 2 * batches * tilt / (epsilon**2 - tilt**2)
        return counts * tilted > (sums + noise) * (1 - x + tilted)

    mean = jnp.clip(sums / counts, 0, 1)
    without_noise = jnp.where(
        x > mean, ln(x * (1 - mean) / (mean * (1 - x))), _STEEPEST * (sums < 0)
    )
    tilt = _bisect(still_rising, 0 * x, jnp.minimum(without_noise, jnp.minimum(epsilon, _STEEPEST)))
    shrunk = jnp.expm1(-tilt)
    value = -tilt * sums - counts * ln1p(x * shrunk) + batches * ln1p(-((tilt / epsilon) ** 2))
    return value.clip(min=0), -counts * shrunk / (1 + x * shrunk)


def _bisect(is_low: Callable[[Array], Array], low: Array, high: Array) -> Array:
    def halve(_: Array, carry: tuple[Array, Array]) -> tuple[Array, Array]:
        middle, step = carry
        return jnp.where(is_low(middle), middle + step, middle - step), step / 2

    return lax.fori_loop(0, _HALVINGS, halve, ((low + high) / 2, (high - low) / 4))[0]
