"""Private elimination with no trusted server."""

import dataclasses
import math

import jax.numpy as jnp
from jax import Array

from jbandit.core.abilities import Abilities
from jbandit.core.parameters import Param
from jbandit.core.plan import OwnPlan
from jbandit.core.setting import Observation, Setting, Support
from jbandit.limits import check_at_least, check_risk
from jbandit.numerics.logarithms import ln
from jbandit.policies.bases.epochs import EliminationPolicy, Epoch, Epochs
from jbandit.privacy import discrete_laplace
from jbandit.privacy.guarantee import Guarantee
from jbandit.random.streams import Rng

_FINEST = 2.0**30  # grid, which stands for none at ε = ∞


class _OnCoins(OwnPlan):
    """Other rewards are rounded one by one, which their sum cannot show."""

    accepts = Support.COINS


class DistDPSE(EliminationPolicy):
    """Successive elimination on securely summed reports, each with a share of the noise.

    Batch b pulls each survivor n = growth^b times. A person rounds their reward at random to a
    multiple of 1/g, for g = ⌈ε√n⌉, adds the difference of two Pólya(1/n, e^(−ε/g)) draws, and sends
    that modulo m. The server sees only the sum, whose noise is discrete Laplace, so that is drawn
    in one step. With k = |S|b²/risk for survivors S, the modulus leaves room for noise of ln(2k)/ε
    on each side. An arm goes if it is more than twice √(ln(4k)/2n) + (√(2 ln 2k) + ln 2k)/(εn)
    below the best. Chowdhury and Zhou (2023), whose experiments have `risk=0.1` and `growth=4`.

    Attributes:
        risk: the chance that a confidence bound ever fails; by default 1/T.
        growth: how many times as long each batch is as the last.
    """

    epsilon: Param
    risk: Param = None
    growth: Param = 2

    name, title = "dist-dp-se", "Dist-DP-SE"
    _revision = 1

    def guarantee(self, setting: Setting) -> Guarantee:
        return dataclasses.replace(super().guarantee(setting), notion="shuffle")

    def _abilities(self) -> Abilities:
        can = super()._abilities()
        return dataclasses.replace(can, leap=can.leap and _OnCoins())

    def epoch_length(self, number: Array, survivors: Array, setting: Setting) -> Array:
        return jnp.round(self.growth**number)

    def update(self, state: Epochs, observation: Observation, rng: Rng) -> Epochs:
        steps = observation.sums * self._grid(state.epoch)
        rounded = jnp.floor(steps) + (rng.draws.uniform(len(steps)) < steps - jnp.floor(steps))
        return super().update(state, observation.replace(sums=rounded), rng)

    def survivors(self, epoch: Epoch, setting: Setting, rng: Rng) -> Array:
        grid, n = self._grid(epoch), epoch.length
        odds = setting.horizon if self.risk is None else 1 / self.risk
        logs = ln(2.0 * epoch.size * epoch.number**2 * odds)
        room = jnp.ceil(grid * logs / self.epsilon)
        noisy = discrete_laplace(
            epoch.sums, self.epsilon, rng.noise(epoch.number), sensitivity=grid
        )
        modulus = n * grid + 2 * room + 1
        decoded = noisy - modulus * jnp.floor((noisy + room) / modulus)
        privacy = (jnp.sqrt(2 * logs) + logs) / (self.epsilon * n)
        radius = jnp.sqrt((logs + math.log(2)) / (2 * n)) + privacy
        return epoch.within(2 * radius, decoded / grid)

    def check(self) -> None:
        check_risk(self.risk)
        check_at_least("growth", self.growth, 1.1)

    def _grid(self, epoch: Epoch) -> Array:
        return jnp.minimum(jnp.ceil(self.epsilon * jnp.sqrt(1.0 * epoch.length)), _FINEST)
