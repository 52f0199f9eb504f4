"""From patients' outcomes to a posterior for each arm."""

import abc
import dataclasses
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from jbandit.core.setting import Support
from jbandit.trials.posteriors import BetaPosterior, NormalPosterior, Posterior


@dataclasses.dataclass(frozen=True)
class OutcomeModel(abc.ABC):
    """How a trial learns from outcomes. Make a subclass a frozen dataclass, so that it is hashable.

    A trial adds up each patient's `statistics`, arm by arm, and at a look asks for a `posterior`.

    Examples:
        >>> from jbandit.parts import NormalPosterior
        >>> class KnownSpread(OutcomeModel):
        ...     def statistics(self, outcome):
        ...         return outcome
        ...     def posterior(self, patients, sums):
        ...         precision = 0.01 + patients
        ...         return NormalPosterior(sums / precision, precision**-0.5)
    """

    @abc.abstractmethod
    def statistics(self, outcome: Array) -> Array:
        """A number or an array, whose sums over an arm's patients are all that matters of them."""

    @abc.abstractmethod
    def posterior(self, patients: Array, sums: Array) -> Posterior:
        """From each arm's number of patients, which may be 0, and its sums."""

    @property
    def _accepts(self) -> Support:
        return Support.UNBOUNDED

    def _noisy_posterior(self, patients: Array, sums: Array, noise: Array) -> Posterior:
        """From sums that each carry noise of this variance.

        A model with this has statistics that one patient moves by at most 1 in all.
        """
        raise NotImplementedError


@dataclasses.dataclass(frozen=True)
class Binary(OutcomeModel):
    prior: Any = (1, 1)  # a and b, or those for each arm

    def statistics(self, outcome: Array) -> Array:
        return outcome

    def posterior(self, patients: Array, sums: Array) -> Posterior:
        a, b = np.transpose(self.prior)
        return BetaPosterior(a + sums, b + patients - sums, bool(np.min(self.prior) < 1))

    @property
    def _accepts(self) -> Support:
        return Support.COINS

    def _noisy_posterior(self, patients: Array, sums: Array, noise: Array) -> Posterior:
        """The patients count for as many as would give the same variance without the noise."""
        rate, noise = jnp.clip(sums / patients.clip(min=1), 0, 1), noise / patients.clip(min=1) ** 2
        edge = jnp.sqrt(noise).clip(1e-9, 0.5)  # a rate is never known to be nearer 0 or 1
        plausible = rate.clip(edge, 1 - edge)
        worth = patients / (1 + patients * noise / (plausible * (1 - plausible)))
        return self.posterior(worth, worth * rate)


@dataclasses.dataclass(frozen=True)
class Normal(OutcomeModel):
    """As in adaptr: the sample mean, and the sample's standard deviation over √(n − 1)."""

    def statistics(self, outcome: Array) -> Array:
        return jnp.stack([outcome, outcome * outcome])

    def posterior(self, patients: Array, sums: Array) -> Posterior:
        return _normal(patients, sums, 0.0, 0.0)


@dataclasses.dataclass(frozen=True)
class ClippedNormal(OutcomeModel):
    """With v the outcome mapped onto [−1, 1], the statistics are v/2 and v²/4.

    If v moves by d, they move by at most d/2 + d(2 − d)/4, which is at most 1. So the squares cost
    no privacy beyond what the mean does.
    """

    low: float
    high: float

    def statistics(self, outcome: Array) -> Array:
        half = jnp.clip((outcome - self.low) / (self.high - self.low), 0, 1) - 0.5
        return jnp.stack([half, half * half])

    def posterior(self, patients: Array, sums: Array) -> Posterior:
        return self._noisy_posterior(patients, sums, 0 * patients)

    def _noisy_posterior(self, patients: Array, sums: Array, noise: Array) -> Posterior:
        """The noise adds to the mean's variance. The spread is never known to be less than it."""
        noise, width = noise / patients.clip(min=1) ** 2, self.high - self.low
        found = _normal(patients, sums, jnp.sqrt(noise), noise, reach=0.5)
        return NormalPosterior(self.low + width * (0.5 + found.mean), width * found.deviation)


def _normal(
    patients: Array, sums: Array, least_spread: Any, noise: Any, reach: float = np.inf
) -> Posterior:
    """An arm with under two patients has everybody's mean, and a thousand times their spread."""

    def moments(n: Array, sums: Array) -> tuple[Array, Array]:
        mean = jnp.clip(sums[..., 0] / n.clip(min=1), -reach, reach)
        return mean, sums[..., 1] / n.clip(min=1) - mean * mean

    (mean, spread), (pooled, wide) = (
        moments(patients, sums),
        moments(patients.sum(), sums.sum(axis=0)),
    )
    spread = jnp.minimum(jnp.maximum(spread, least_spread), reach * reach)
    variance = spread * patients / (patients - 1) ** 2 + noise
    variance = jnp.where(
        patients > 1, variance, 1e6 * jnp.where(wide > 0, wide, 1 + pooled * pooled)
    )
    mean = jnp.where(patients > 1, mean, pooled)
    # Outcomes that are all alike would give a posterior too narrow to integrate.
    return NormalPosterior(
        mean, jnp.sqrt(jnp.maximum(variance, 1e-18 * (mean * mean + wide.clip(min=1e-100))))
    )
