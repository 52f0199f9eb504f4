"""What is believed of each arm's mean outcome."""

import abc

import jax.numpy as jnp
from jax import Array

from jbandit._jax.fusion import stored
from jbandit.numerics.logarithms import ln
from jbandit.pytree import Record


class Posterior(Record, abc.ABC):
    """Independent beliefs about the arms' means, each with one peak.

    A subclass gives a `log_density`.

    Attributes:
        mean: for each arm.
        deviation: its standard deviation.
    """

    mean: Array
    deviation: Array

    @abc.abstractmethod
    def log_density(self, x: Array) -> Array:
        """Each arm's at these points, as arm × point, but for a constant that leaves it near 0.

        It is −∞ where the mean cannot lie.
        """

    def cuts(self) -> Array:
        """Where to cut the line, as point × arm. The outer two hold nearly all of an arm's mass."""
        return self.mean + self.deviation * jnp.array([[-6], [-1.5], [1.5], [6]])

    def mirrored(self) -> "Posterior":
        """The belief about a constant less the mean, for a trial in which lower is better."""
        return _Mirrored(-self.mean, self.deviation, self)


class _Mirrored(Posterior):
    original: Posterior

    def log_density(self, x: Array) -> Array:
        return self.original.log_density(-x)

    def cuts(self) -> Array:
        return -self.original.cuts()


class NormalPosterior(Posterior):
    """A normal belief about each arm's mean."""

    def log_density(self, x: Array) -> Array:
        return -0.5 * ((x - self.mean[:, None]) / self.deviation[:, None]) ** 2


class BetaPosterior(Posterior):
    """A Beta(a, b) belief about each arm's rate.

    Attributes:
        a: for each arm, at least 1.
        b: likewise.
        steep: whether they may be as low as ½, where the density has a pole.
    """

    a: Array
    b: Array
    steep: bool

    def __init__(self, a: Array, b: Array, steep: bool = False) -> None:
        self.assign(steep=steep)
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
        cuts = [low, mean - 1.5 * deviation, mean + 1.5 * deviation, high]
        for share in (1e-1, 1e-2, 1e-4, 1e-6) * self.steep:
            cuts += [share * mean, 1 - share * (1 - mean)]
        return jnp.stack(cuts).clip(0, 1)

    def mirrored(self) -> "BetaPosterior":
        return BetaPosterior(self.b, self.a, self.steep)
