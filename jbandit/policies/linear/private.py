"""Our own linear policies that hide contexts and rewards. docs/private-contexts.md proves that."""

import math
from dataclasses import KW_ONLY

import jax.numpy as jnp
from jax import Array

from jbandit._jax.branching import rarely
from jbandit.core.parameters import Param
from jbandit.core.plan import FOREVER
from jbandit.core.setting import Observation, Setting
from jbandit.limits import check_at_least
from jbandit.numerics.matrices import inverse_root, positive_part
from jbandit.policies.bases.linear import FLOOR, Regression, solved
from jbandit.policies.linear.moments import SENSITIVITY, Counted, HidesContexts, Packing
from jbandit.privacy import SquareRootCounter, gaussian
from jbandit.privacy.counters import LocalCounter
from jbandit.privacy.guarantee import Notion
from jbandit.random.streams import Rng

_PACKING = Packing()


class PrivateLinUCB(HidesContexts):
    """LinUCB on the square-root counter, with a ridge that follows the noise.

    With e the noise on an entry of Σxy times √(2d), the ridge is 1 + 1.5e, and the width is
    1 + ½√ridge. Its privacy is proved, and its regret is not.

    Attributes:
        delta: by default 10⁻⁶.
        local: let each person add the noise to their own report, so that nobody need be trusted.
        width: a factor on that width.
        feature_bound: features are clipped to this length.
        reward_bound: rewards are clipped to this size.

    Examples:
        >>> import jbandit as jb
        >>> print(jb.Agent(PrivateLinUCB(1, 1e-6), arms=2, horizon=100).guarantee)
        joint ε = 1, δ = 1e-06, with contexts
    """

    local: bool = False
    _: KW_ONLY
    width: Param = 1

    name, title = "dp-linucb", "DP-LinUCB"

    @property
    def label(self) -> str:
        return self.name + "-local" * self.local

    @property
    def _notion(self) -> Notion:
        return "local" if self.local else "joint"

    def init(self, setting: Setting, rng: Rng) -> Counted:
        kind, shape = (
            LocalCounter if self.local else SquareRootCounter,
            _PACKING.zeros(setting).shape,
        )
        counter = kind.start(shape, setting.horizon, self.rho, sensitivity=SENSITIVITY)
        return Counted.start(setting, rng, counter=counter)

    def score(self, state: Counted, features: Array, t: Array, rng: Rng) -> Array:
        width = self.width * (1 + jnp.sqrt(_ridge(state)) / 2)
        return state.means(features) + width * state.errors(features)

    def update(self, state: Counted, observation: Observation, rng: Rng) -> Counted:
        state = state.adding(_PACKING.packed(*self._person(state, observation)), rng)
        return solved(state, *_PACKING.unpacked(state.counter.total), _ridge(state))

    def check(self) -> None:
        super().check()
        check_at_least("width", self.width, 0)


def _ridge(state: Counted) -> Array:
    return 1 + 1.5 * math.sqrt(2 * state.theta.shape[-1]) * state.counter.deviation


class Batched(Regression):
    """A posterior from the batches so far, and the open batch."""

    precision: Array
    evidence: Array
    secret: Array  # the open batch's sum of (xxᵀ, xy)
    count: Array
    closes: Array  # at this count


class PrivateLinTS(HidesContexts):
    """Thompson sampling on a posterior that knows the noise, which each batch's sums get once.

    With s the noise on an entry, the batch after t rounds has ⌈max(1, 2·s·d·√(2d), t/4)⌉. Where
    the noisy Gram matrix has the eigenvalue λ, its evidence is trusted by λ/(λ + 2s²). Its privacy
    is proved, and its regret is not.

    Attributes:
        delta: by default 10⁻⁶.
        width: a factor on the spread of its draws.
        feature_bound: features are clipped to this length.
        reward_bound: rewards are clipped to this size.
    """

    _: KW_ONLY
    width: Param = 1

    name, title = "dp-lin-ts", "DP-LinTS"

    def init(self, setting: Setting, rng: Rng) -> Batched:
        prior, zero = Regression.start(setting, rng), jnp.zeros((), int)
        sums, closes = _PACKING.zeros(setting), self._batch_after(zero, prior)
        return Batched(
            **vars(prior),
            precision=prior.root,
            evidence=prior.theta,
            secret=sums,
            count=zero,
            closes=closes,
        )

    def score(self, state: Batched, features: Array, t: Array, rng: Rng) -> Array:
        return state.sampled_means(features, rng.draws, self.width)

    def update(self, state: Batched, observation: Observation, rng: Rng) -> Batched:
        state = self._with_person(state, observation)
        return rarely(
            state.count == state.closes,
            lambda state: self._after_batch(state, self._released(state, state.count, rng)),
            state,
        )

    def _with_person(self, state: Batched, observation: Observation) -> Batched:
        secret = state.secret + _PACKING.packed(*self._person(state, observation))
        return state.replace(secret=secret, count=state.count + 1)

    def _released(self, state: Batched, t: Array, rng: Rng) -> Array:
        return gaussian(state.secret, self.rho, rng.noise(t), sensitivity=SENSITIVITY)

    def _noise(self, setting: Setting) -> Array:
        """On an entry of a batch's sums."""
        return SENSITIVITY * self._unit_noise

    def _after_batch(self, state: Batched, released: Array) -> Batched:
        gram, moments = _PACKING.unpacked(released)
        gram = positive_part(gram)
        # Without noise, this keeps rounding in the null space from counting as evidence.
        doubt = jnp.maximum(2 * self._noise(state.setting) ** 2, 1e-9 * state.count)
        root = inverse_root(gram / doubt + jnp.eye(gram.shape[-1]), FLOOR)
        trust = jnp.eye(gram.shape[-1]) - root.mT @ root
        precision = state.precision + trust @ gram
        evidence = state.evidence + (trust * moments[..., None, :]).sum(axis=-1)
        return solved(state, precision, evidence, 0).replace(
            precision=precision,
            evidence=evidence,
            secret=0 * state.secret,
            closes=state.count + self._batch_after(state.count, state),
        )

    def _batch_after(self, count: Array, state: Regression) -> Array:
        d = state.theta.shape[-1]
        least = 2 * self._noise(state.setting) * d * math.sqrt(2 * d)
        return jnp.ceil(jnp.clip(jnp.maximum(least, count / 4), 1, FOREVER)).astype(int)

    def check(self) -> None:
        super().check()
        check_at_least("width", self.width, 0)
