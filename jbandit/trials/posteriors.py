"""What is believed of each arm's mean outcome."""

import abc

import jax.numpy as jnp
from jax import Array

from jbandit._jax.fusion import stored
from jbandit.numerics.logarithms import ln
from jbandit.pytree import Record


class Posterior(Record, abc.ABC):
    """Independent beliefs about the arms' means, each with one peak.

    A subclass gives a `mean` and a `deviation` for each arm, and a `log_density`.
    """

    mean: Array
    deviation: Array

    @abc.abstractmethod
    def log_density(self, x: Array) -> Array:
        """Each arm's at these points, as arm × point, but for a constant that leaves it near 0.

        It is −∞ where the mean cannot lie.
        """

    def cuts(self) -> Array:
        """Four rising points for each arm, as 4 × arm. The outer two hold nearly all its mass."""
        return self.mean + self.deviation * jnp.array([[-6], [-1.5], [1.5], [6]])

    def mirrored(self) -> "Posterior":
        """The belief about a constant less the mean, for a trial in which lower is better."""
        return _Mirrored(-self.mean, self.deviation, self)


class _Mirrored(Posterior):
    original: Posterior

    def log_density(self, x: Array) -> Array:
        return self.original.log_density(-x)

    def cuts(self) -> Array:
        return -self.original.cuts()[::-1]


class NormalPosterior(Posterior):
    """A normal belief about each arm's mean.

    Attributes:
        mean: for each arm.
        deviation: its standard deviation.
    """

    def log_density(self, x: Array) -> Array:
        return -0.5 * ((x - self.mean[:, None]) / self.deviation[:, None]) ** 2


class BetaPosterior(Posterior):
    """A Beta(a, b) belief about each arm's rate.

    Attributes:
        mean: a/(a + b).
        deviation: its standard deviation.
        a: for each arm, at least 1.
        b: likewise.
    """

    a: Array
    b: Array

    def __init__(self, a: Array, b: Array) -> None:
        mean = a / (a + b)
        self.assign(a=a, b=b, mean=mean, deviation=jnp.sqrt(mean * (1 - mean) / (a + b + 1)))

    def log_density(self, x: Array) -> Array:
        ups, downs, mean = self.a[:, None] - 1, self.b[:, None] - 1, self.mean[:, None]
        logs = (
            ups * stored(ln(x))
            + downs * stored(ln(1 - x))
            - (ups * ln(mean) + downs * ln(1 - mean))
        )
        return jnp.where((x > 0) & (x < 1), logs, -jnp.inf)

    def cuts(self) -> Array:
        mean, deviation, n = self.mean, self.deviation, self.a + self.b
        low, high = (
            mean - 5.5 * deviation - 10 * mean / n,
            mean + 5.5 * deviation + 10 * (1 - mean) / n,
        )
        return jnp.stack([low, mean - 1.5 * deviation, mean + 1.5 * deviation, high]).clip(0, 1)

    def mirrored(self) -> "BetaPosterior":
        return BetaPosterior(self.b, self.a)
