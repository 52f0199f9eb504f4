"""Private elimination for rewards with heavy tails."""

import math
from dataclasses import KW_ONLY
from numbers import Real
from typing import Any

import jax.numpy as jnp
from jax import Array

from jbandit.core.parameters import Param
from jbandit.core.setting import Observation, Setting
from jbandit.errors import InputError
from jbandit.limits import check_at_least
from jbandit.numerics.logarithms import ln
from jbandit.policies.bases.epochs import EliminationPolicy, Epoch, Epochs
from jbandit.privacy import laplace
from jbandit.random.streams import Rng


class DPRobustSE(EliminationPolicy):
    """Successive elimination on truncated rewards, with each epoch's sums plus Lap(2B/ε).

    It counts on E|reward|^`order` ≤ `moment`, for an `order` above 1 and up to 2, but is private
    on any rewards. In epoch e with survivors S, let w = 2^−e and B = (24·moment/w)^(1/(order − 1)).
    A reward beyond ±B counts as 0. Each survivor gets ⌈24B·ln(4|S|e²T)/(w·min(ε, 1)) + 1⌉ pulls,
    and goes if its noisy mean is more than w/2 below the best. Tao et al. (2022).
    """

    epsilon: Param
    _: KW_ONLY
    order: Param = 2
    moment: Param = 1

    name, title = "dp-robust-se", "DP-Robust-SE"

    def check(self) -> None:
        if not 1 < self.order <= 2:
            raise InputError(f"order must be above 1 and at most 2, not {self.order:g}")
        check_at_least("moment", self.moment, 1e-12)

    @property
    def clips_to(self) -> tuple[float, float]:  # type: ignore[override]
        """In the first epoch. A sweep has no one range."""
        single = all(isinstance(x, Real) for x in (self.moment, self.order)) and self.order > 1
        return (-self._bound(1), self._bound(1)) if single else (-math.inf, math.inf)

    def select(self, state: Epochs, t: Array, rng: Rng) -> Array:
        """This voids the plan: a sum cannot be truncated reward by reward."""
        return state.epoch.plan().arms[0]

    def epoch_length(self, number: Array, survivors: Array, setting: Setting) -> Array:
        confidence = ln(4.0 * survivors * number**2 * setting.horizon)
        return (
            24 * self._bound(number) * confidence * 2.0**number / jnp.minimum(self.epsilon, 1) + 1
        )

    def update(self, state: Epochs, observation: Observation, rng: Rng) -> Epochs:
        sums = observation.sums
        kept = jnp.where(jnp.abs(sums) <= self._bound(state.epoch.number), sums, 0)
        return super().update(state, observation.replace(sums=kept), rng)

    def survivors(self, epoch: Epoch, setting: Setting, rng: Rng) -> Array:
        reach = 2 * self._bound(epoch.number)
        noisy = laplace(epoch.sums, self.epsilon, rng.noise(epoch.number), sensitivity=reach)
        return epoch.within(epoch.width / 2, noisy)

    def _bound(self, number: Any) -> Any:
        return (24 * self.moment * 2.0**number) ** (1 / (self.order - 1))
