"""Linear policies without privacy. θ̂, V and ‖x‖ = √(xᵀV⁻¹x) are those of a `Regression`."""

from collections.abc import Callable
from typing import Self

import jax.numpy as jnp
from jax import Array

from jbandit._jax.branching import when
from jbandit.core.parameters import Param
from jbandit.core.setting import Observation, Setting
from jbandit.limits import check_at_least, check_risk
from jbandit.numerics.logarithms import ln
from jbandit.policies.bases.linear import LinearPolicy, Regression, features_in
from jbandit.policies.bases.tally import draw_arm
from jbandit.random.streams import Rng

_ROUNDING = 1e-9


class LinGreedy(LinearPolicy):
    """Pull the highest x·θ̂, from a regression with this `ridge`.

    It never explores, so it learns only where the contexts vary enough.
    """

    ridge: Param = 1

    name, title = "lin-greedy", "Greedy"

    def score(self, state: Regression, features: Array, t: Array, rng: Rng) -> Array:
        return state.means(features)


class _WithWidth(LinearPolicy):
    width: Param = 1
    ridge: Param = 1

    def check(self) -> None:
        super().check()
        check_at_least("width", self.width, 0)


class LinUCB(_WithWidth):
    """Pull the highest x·θ̂ + width·√(xᵀV⁻¹x), where V = ridge·I + Σxxᵀ.

    Li et al. (2010).

    Examples:
        >>> import jbandit as jb
        >>> result = jb.simulate(LinUCB([0.5, 1]), jb.Linear([0.6, 0.8], jb.Sphere(4)), horizon=100)
    """

    name, title = "linucb", "LinUCB"

    def score(self, state: Regression, features: Array, t: Array, rng: Rng) -> Array:
        return state.means(features) + self.width * state.errors(features)


class LinTS(_WithWidth):
    """Pull the highest x·θ for one θ from N(θ̂, width²·V⁻¹), where V = ridge·I + Σxxᵀ.

    Agrawal and Goyal (2013).
    """

    name, title = "lin-ts", "LinTS"

    def score(self, state: Regression, features: Array, t: Array, rng: Rng) -> Array:
        return state.sampled_means(features, rng.draws, self.width)


class OFUL(LinearPolicy):
    """LinUCB with the width sd·√(2 ln(1/risk) + ln(det V/ridge^d)) + norm·√ridge.

    Abbasi-Yadkori, Pál and Szepesvári (2011).

    Attributes:
        sd: the noise is no heavier than a Gaussian's of this standard deviation.
        norm: a bound on the length of θ.
        ridge: of the regression.
        risk: the chance that a confidence bound ever fails; by default 1/T.
    """

    sd: Param = 1
    norm: Param = 1
    ridge: Param = 1
    risk: Param = None

    name, title = "oful", "OFUL"

    def score(self, state: Regression, features: Array, t: Array, rng: Rng) -> Array:
        return state.means(features) + self._width(state) * state.errors(features)

    def _width(self, state: Regression) -> Array:
        risk = 1 / state.setting.horizon if self.risk is None else self.risk
        return self.sd * jnp.sqrt(state.log_det - 2 * ln(risk)) + self.norm * jnp.sqrt(self.ridge)

    def check(self) -> None:
        super().check()
        check_at_least("sd", self.sd, 0)
        check_at_least("norm", self.norm, 0)
        check_risk(self.risk)


class Frozen(Regression):
    """A regression as it was at the last switch."""

    live: Regression
    switches: Array

    def following(
        self, live: Regression, growth: Array, then: Callable[[Self], Self] = lambda x: x
    ) -> Self:
        """Keep the live regression, and switch to it if det V has grown by more than this."""

        def switch(old: Self) -> Self:
            return then(old.replace(**vars(live), switches=old.switches + 1))

        due = ~(live.log_det <= self.log_det + ln(growth) + _ROUNDING)
        return when(due, switch, self.replace(live=None)).replace(live=live)


class RarelySwitchingOFUL(OFUL):
    """OFUL on an estimate that is renewed only when det V has grown by more than `growth`.

    Abbasi-Yadkori, Pál and Szepesvári (2011). `sd`, `norm`, `ridge` and `risk` are as for `OFUL`.
    Its state counts its `switches`.
    """

    growth: Param = 2

    name, title = "rs-oful", "RS-OFUL"

    def init(self, setting: Setting, rng: Rng) -> Frozen:
        live = super().init(setting, rng)
        return Frozen(**vars(live), live=live, switches=jnp.zeros((), int))

    def update(self, state: Frozen, observation: Observation, rng: Rng) -> Frozen:
        return state.following(super().update(state.live, observation, rng), self.growth)

    def check(self) -> None:
        super().check()
        check_at_least("growth", self.growth, 1)


class SquareCB(LinearPolicy):
    """Pull an arm with the chance 1/(K + scale·√t·gap), and the leader with the rest.

    An arm's gap is how far its x·θ̂ is below the leader's, in a regression with this `ridge`.
    Foster and Rakhlin (2020).
    """

    scale: Param = 10
    ridge: Param = 1

    name, title = "square-cb", "SquareCB"

    def score(self, state: Regression, features: Array, t: Array, rng: Rng) -> Array:
        return state.means(features)

    def select_in(self, state: Regression, t: Array, context: Array, rng: Rng) -> Array:
        means = self.score(state, features_in(context), t, rng)
        leads = jnp.arange(len(means)) == state.best(means)
        others = ~leads / (len(means) + self.scale * jnp.sqrt(1.0 * t) * (means.max() - means))
        return draw_arm(jnp.where(leads, 1 - others.sum(), others), rng)

    def check(self) -> None:
        super().check()
        check_at_least("scale", self.scale, 0)
