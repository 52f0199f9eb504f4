"""Private linear policies from the literature.

Each has a factor `width` on its printed width, and the first two a factor `shift` on Υ. Neither
bears on privacy. Where ε is so large that the printed noise would not meet it, they add more.
"""

import math
from collections.abc import Callable
from dataclasses import KW_ONLY

import jax.numpy as jnp
from jax import Array, lax

from jbandit._jax.haste import counted
from jbandit.core.parameters import Param
from jbandit.core.setting import Observation, Setting
from jbandit.limits import check_at_least, check_risk
from jbandit.numerics.logarithms import ln
from jbandit.numerics.matrices import log_det_of_root
from jbandit.policies.bases.linear import features_in, inverse_times, solved
from jbandit.policies.linear.classic import Frozen
from jbandit.policies.linear.moments import (
    SENSITIVITY,
    ClippedPolicy,
    Counted,
    HidesContexts,
    Packing,
    within,
)
from jbandit.privacy import TreeCounter, gaussian
from jbandit.privacy.counters import LocalCounter
from jbandit.privacy.guarantee import Notion
from jbandit.privacy.mechanisms import GaussianMechanism
from jbandit.random.streams import Rng

_LEVELS = 33  # at the longest horizon


class _Shifted(HidesContexts):
    """LinUCB with V = the noisy Gram matrix + 2Υ·I, for a Υ that bounds the noise's norm."""

    _: KW_ONLY
    width: Param = 1
    shift: Param = 1

    def check(self) -> None:
        super().check()
        check_at_least("width", self.width, 0)
        check_at_least("shift", self.shift, 0)

    def _noise(self, exact: Array, printed: Callable[[Array, Array], Array]) -> Array:
        """The papers give no formula for a budget of zCDP."""
        return (
            exact
            if self.epsilon is None
            else jnp.maximum(exact, printed(self.epsilon, self._delta))
        )


class Padded(Counted):
    padding: Array  # row j has the sum of the draws for the unused levels from j up


class JointLinUCB(_Shifted):
    """Shariff and Sheffet's (2018) LinUCB on a tree counter, which hides contexts and rewards.

    The tree has m = 1 + ⌈log₂T⌉ levels, and its noise is always padded to m nodes: as in their
    code, the draw of level j holds still for 2^j rounds, whether or not a node of that level is in
    use. A node has σ = 8√m·ln(4/δ)/ε off the diagonal.

    Attributes:
        delta: by default 10⁻⁶.
        exact_noise: use the least σ that meets (ε, δ), and the narrower bounds that follow.
        width: a factor on the printed width.
        shift: a factor on the printed Υ.
        feature_bound: features are clipped to this length.
        reward_bound: rewards are clipped to this size.
    """

    exact_noise: bool = False

    name, title = "jdp-linucb", "JDP-LinUCB"
    _revision = 1
    _packing = Packing(vector=math.sqrt(2))  # one person moves that by √8

    @property
    def label(self) -> str:
        return self.name + "-exact-noise" * self.exact_noise

    def init(self, setting: Setting, rng: Rng) -> Padded:
        leaves = 1 << ((setting.horizon - 1) >> jnp.arange(63) > 0).sum()
        unit = self._unit_noise
        if not self.exact_noise:
            unit = self._noise(unit, lambda epsilon, delta: 4 * ln(4 / delta) / epsilon)
        mechanism, shape = GaussianMechanism(0.5 / unit**2), self._packing.zeros(setting).shape
        counter = TreeCounter.start(shape, leaves, mechanism, sensitivity=math.sqrt(8))
        padding = jnp.zeros((_LEVELS + 2, *shape))
        return self._solved(Padded.start(setting, rng, counter=counter, padding=padding), rng)

    def score(self, state: Counted, features: Array, t: Array, rng: Rng) -> Array:
        bound, bias = self._bounds(state)
        volume = log_det_of_root(state.root) - state.theta.size * ln(bound)
        width = jnp.sqrt(jnp.maximum(volume + 2 * ln(4.0 * state.setting.horizon), 0))
        width += jnp.sqrt(3 * bound) + bias
        return state.means(features) + self.width * width * state.errors(features)

    def update(self, state: Padded, observation: Observation, rng: Rng) -> Padded:
        item = self._packing.packed(*self._person(state, observation))
        return self._solved(state.adding(item, rng), rng)

    def _solved(self, state: Padded, rng: Rng) -> Padded:
        """The count's lowest binary digit 1 has the new node. The levels below it draw anew."""
        counter = state.counter
        lowest = jnp.minimum(
            lax.population_count(~counter.count & counter.count - 1), counter.levels
        )

        def draw(number: Array, padding: Array) -> Array:
            level = lowest - 1 - number
            noise = counter.node_deviation * rng.draws.at(level).normal(counter.total.shape)
            return padding.at[level].set(padding[level + 1] + noise)

        padding = state.padding.at[lowest].set(state.padding[lowest + 1])
        state = state.replace(padding=counted(lowest, draw, padding, passes=10))
        noisy = self._packing.unpacked(counter.total + state.padding[0])
        return solved(state, *noisy, 2 * self._bounds(state)[0])

    def _bounds(self, state: Counted) -> tuple[Array, Array]:
        """Υ, and γ, which bounds the noise on Σxy."""
        levels, d = 1.0 * state.counter.levels, state.theta.shape[-1]
        sigma = state.counter.node_deviation / math.sqrt(2)
        logs = ln(1.0 * state.setting.horizon) + levels * math.log(2)
        bound = jnp.maximum(
            self.shift * sigma * jnp.sqrt(2 * levels) * (4 * math.sqrt(d) + 2 * logs), 1
        )
        return bound, sigma * jnp.sqrt(levels / bound) * (
            math.sqrt(state.theta.size) + jnp.sqrt(2 * logs)
        )


class LocalLinUCB(_Shifted):
    """LinUCB on reports of xxᵀ and xy, to which each person adds noise of σ = 6√(2 ln(2.5/δ))/ε.

    After Zheng et al. (2020). In round t, Υ = σ√t·(4√d + 2 ln(2T/risk)), and the width is
    2σ√(d ln T) + (√(3Υ) + σ√(dt/Υ))·d ln T.

    Attributes:
        delta: by default 10⁻⁶.
        width: a factor on that width.
        shift: a factor on Υ.
        risk: the chance that Υ fails to bound the noise.
        feature_bound: features are clipped to this length.
        reward_bound: rewards are clipped to this size.
    """

    _: KW_ONLY
    risk: Param = 0.1

    name, title = "ldp-linucb", "LDP-LinUCB"
    _packing = Packing(off_diagonal=1)

    @property
    def _notion(self) -> Notion:
        return "local"

    def init(self, setting: Setting, rng: Rng) -> Counted:
        sigma = self._noise(
            SENSITIVITY * self._unit_noise,
            lambda epsilon, delta: 6 * jnp.sqrt(2 * ln(2.5 / delta)) / epsilon,
        )
        counter = LocalCounter.start(
            self._packing.zeros(setting).shape, setting.horizon, 0.5, sensitivity=sigma
        )
        return self._solved(Counted.start(setting, rng, counter=counter))

    def score(self, state: Counted, features: Array, t: Array, rng: Rng) -> Array:
        bound, sigma = self._bound(state), state.counter.report_deviation
        d, logs = state.theta.size, ln(1.0 * state.setting.horizon)
        width = jnp.sqrt(3 * bound) + sigma * jnp.sqrt(d * (state.counter.count + 1) / bound)
        width = 2 * sigma * jnp.sqrt(d * logs) + width * d * logs
        return state.means(features) + self.width * width * state.errors(features)

    def update(self, state: Counted, observation: Observation, rng: Rng) -> Counted:
        item = self._packing.packed(*self._person(state, observation))
        return self._solved(state.adding(item, rng))

    def _solved(self, state: Counted) -> Counted:
        return solved(state, *self._packing.unpacked(state.counter.total), 2 * self._bound(state))

    def _bound(self, state: Counted) -> Array:
        logs = 4 * math.sqrt(state.theta.shape[-1]) + 2 * ln(2 * state.setting.horizon / self.risk)
        noise = state.counter.report_deviation * jnp.sqrt(state.counter.count + 1.0)
        return jnp.maximum(self.shift * noise * logs, 1)

    def check(self) -> None:
        super().check()
        check_risk(self.risk)


class Episodes(Frozen):
    """Its live regression sees the features alone."""

    secret: Array  # the open episode's Σxy
    released: Array


class AdaCOFUL(ClippedPolicy):
    """Rarely switching OFUL that releases each episode's Σxy once. It hides the rewards alone.

    After Azize and Basu (2024). After ℓ releases its width is OFUL's plus √(2ℓf/(ρλ)), where f is
    d + 2√(d ln(T/risk)) + 2 ln(T/risk). They bound V's least eigenvalue λ from an assumption on the
    contexts, and we by 1/trace(V⁻¹).

    Attributes:
        delta: with an `epsilon` in the place of `rho`; by default 10⁻⁶.
        growth: an episode ends when det V has grown by more than this factor.
        ridge: of the regression.
        risk: the chance that a confidence bound ever fails; by default 1/T.
        width: a factor on that width.
        feature_bound: features are clipped to this length.
        reward_bound: rewards are clipped to this size.
    """

    rho: Param = None
    _: KW_ONLY
    epsilon: Param = None
    delta: Param = None
    growth: Param = 2
    ridge: Param = 1
    risk: Param = None
    width: Param = 1

    name, title = "adac-oful", "AdaC-OFUL"
    _revision = 1

    def init(self, setting: Setting, rng: Rng) -> Episodes:
        live = super().init(setting, rng)
        return Episodes(
            **vars(live),
            live=live,
            switches=jnp.zeros((), int),
            secret=live.theta,
            released=live.theta,
        )

    def score(self, state: Episodes, features: Array, t: Array, rng: Rng) -> Array:
        d, horizon = state.theta.size, 1.0 * state.setting.horizon
        logs = ln(horizon if self.risk is None else 1 / self.risk)
        ever = logs + ln(horizon)
        noise = 2 * state.switches / self.rho * (d + 2 * jnp.sqrt(d * ever) + 2 * ever)
        trace = (state.root * state.root).sum(axis=(-2, -1)).max()
        width = jnp.sqrt(state.log_det + 2 * logs) + jnp.sqrt(self.ridge) + jnp.sqrt(noise * trace)
        return state.means(features) + self.width * width * state.errors(features)

    def update(self, state: Episodes, observation: Observation, rng: Rng) -> Episodes:
        def release(state: Episodes) -> Episodes:
            sums = state.released + gaussian(
                state.secret, self.rho, rng.noise(state.switches), sensitivity=2
            )
            return state.replace(
                theta=inverse_times(state.root, sums), secret=0 * sums, released=sums
            )

        x, y = self._person(state, observation)
        features = within(self.feature_bound, features_in(observation.context))
        live = state.live.add(features, observation.arm, jnp.zeros(()))
        return state.replace(secret=state.secret + x * y).following(live, self.growth, release)

    def check(self) -> None:
        super().check()
        check_at_least("growth", self.growth, 1)
        check_at_least("width", self.width, 0)
        check_risk(self.risk)
