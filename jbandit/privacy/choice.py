"""A budget together with the noise that meets it, for parts that work with either kind."""

import abc
from typing import Any, cast

import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from jbandit.core.protocol import GaussianNoise, Policy
from jbandit.core.record import Record
from jbandit.core.streams import Stream
from jbandit.privacy.mechanisms import gaussian, laplace


class Mechanism(Record, abc.ABC):
    @abc.abstractmethod
    def __call__(self, value: ArrayLike, noise: Stream, *, shared_by: ArrayLike = 1.0) -> Array:
        """Release sums of rewards in [0, 1], each reward of which enters `shared_by` releases."""


class LaplaceMechanism(Mechanism):
    """Laplace noise, for a part such as `tree_counter` that works with either kind.

    Attributes:
        epsilon: the budget for all the releases that one reward enters.
    """

    epsilon: ArrayLike

    def __call__(self, value: ArrayLike, noise: Stream, *, shared_by: ArrayLike = 1.0) -> Array:
        return laplace(value, self.epsilon, noise, sensitivity=shared_by)


class GaussianMechanism(Mechanism):
    """Gaussian noise, for a part such as `tree_counter` that works with either kind.

    Attributes:
        rho: the budget for all the releases that one reward enters.
    """

    rho: ArrayLike

    def __call__(self, value: ArrayLike, noise: Stream, *, shared_by: ArrayLike = 1.0) -> Array:
        return gaussian(value, self.rho, noise, sensitivity=jnp.sqrt(1.0 * shared_by))


def mechanism_of(policy: Policy) -> Mechanism:
    """Gaussian noise at the policy's `rho` if it declares `GaussianNoise`, else Laplace noise."""
    if isinstance(policy, GaussianNoise):
        return GaussianMechanism(policy.rho)
    return LaplaceMechanism(cast(Any, policy).epsilon)
