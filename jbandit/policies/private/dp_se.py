"""Private successive elimination."""

import dataclasses
from dataclasses import KW_ONLY

import jax.numpy as jnp
from jax import Array

from jbandit.core.abilities import Abilities
from jbandit.core.parameters import Param
from jbandit.core.policy import Stopping, Verdict
from jbandit.core.setting import Setting
from jbandit.core.spaces import NO_ARM
from jbandit.limits import check_risk
from jbandit.numerics.logarithms import ln
from jbandit.policies.bases.epochs import EliminationPolicy, Epoch, Epochs
from jbandit.privacy import laplace
from jbandit.random.streams import Rng


class DPSE(Stopping, EliminationPolicy):
    """Successive elimination on each epoch's sums plus Lap(1/ε).

    In epoch e with survivors S, let w = 2^−e, a = ln(8|S|e²/β) and b = ln(4|S|e²/β). Each gets
    R = ⌈max(32a/w², 8b/(εw)) + 1⌉ pulls, and goes if its noisy mean is more than
    2√(a/2R) + 2b/(Rε) below the best. Sajed and Sheffet (2019), with β = 1/T. Given a `risk`,
    it uses that for β, and stops to name the last survivor.
    """

    epsilon: Param
    _: KW_ONLY
    risk: Param = None

    name, title = "dp-se", "DP-SE"
    reasons = ("identified",)

    def check(self) -> None:
        if self._has_risk:
            check_risk(self.risk)

    @property
    def _has_risk(self) -> bool:
        """A subclass from before `risk` existed may have a `risk` of its own."""
        ours = next(base for base in type(self).__mro__ if "risk" in vars(base)) is DPSE
        return ours and self.risk is not None

    def _abilities(self) -> Abilities:
        can = super()._abilities()
        return can if self._has_risk else dataclasses.replace(can, reasons=())

    def verdict(self, state: Epochs) -> Verdict:
        done = (state.epoch.size == 1) & (state.epoch.number > 1)
        return Verdict(done, jnp.where(done, state.epoch.lineup[0], NO_ARM))

    def epoch_length(self, number: Array, survivors: Array, setting: Setting) -> Array:
        a, b = self._confidences(number, survivors, setting)
        return jnp.maximum(32 * a * 4.0**number, 8 * b * 2.0**number / self.epsilon) + 1

    def release(self, epoch: Epoch, rng: Rng) -> Array:
        """The noisy sums of a finished epoch."""
        return laplace(epoch.sums, self.epsilon, rng.noise(epoch.number))

    def survivors(self, epoch: Epoch, setting: Setting, rng: Rng) -> Array:
        a, b = self._confidences(epoch.number, epoch.size, setting)
        margin = 2 * jnp.sqrt(a / (2 * epoch.length)) + 2 * b / (epoch.length * self.epsilon)
        return epoch.within(margin, self.release(epoch, rng))

    def _confidences(
        self, number: Array, survivors: Array, setting: Setting
    ) -> tuple[Array, Array]:
        events = (
            1.0 * survivors * number**2 * (1 / self.risk if self._has_risk else setting.horizon)
        )
        return ln(8 * events), ln(4 * events)
