"""Private successive elimination."""

import jax.numpy as jnp
from jax import Array

from jbandit.core.numerics import ln
from jbandit.core.parameters import Param
from jbandit.core.setting import Setting
from jbandit.core.streams import Rng
from jbandit.policies.bases.epochs import EliminationPolicy, Epoch
from jbandit.privacy import laplace


class DPSE(EliminationPolicy):
    """Successive elimination on each epoch's sums plus Lap(1/ε).

    In epoch e with survivors S, let w = 2^−e, a = ln(8|S|e²T) and b = ln(4|S|e²T). Each gets
    R = ⌈max(32a/w², 8b/(εw)) + 1⌉ pulls, and goes if its noisy mean is more than
    2√(a/2R) + 2b/(Rε) below the best. Sajed and Sheffet (2019), with β = 1/T.
    """

    epsilon: Param

    name = "dp-se"

    def epoch_length(self, number: Array, survivors: Array, setting: Setting) -> Array:
        a, b = _confidences(number, survivors, setting)
        return jnp.maximum(32 * a * 4.0**number, 8 * b * 2.0**number / self.epsilon) + 1

    def release(self, epoch: Epoch, rng: Rng) -> Array:
        """The noisy sums of a finished epoch."""
        return laplace(epoch.sums, self.epsilon, rng.noise(epoch.number))

    def survivors(self, epoch: Epoch, setting: Setting, rng: Rng) -> Array:
        a, b = _confidences(epoch.number, epoch.size, setting)
        margin = 2 * jnp.sqrt(a / (2 * epoch.length)) + 2 * b / (epoch.length * self.epsilon)
        return epoch.within(margin, self.release(epoch, rng))


def _confidences(number: Array, survivors: Array, setting: Setting) -> tuple[Array, Array]:
    events = 1.0 * survivors * number**2 * setting.horizon
    return ln(8 * events), ln(4 * events)
