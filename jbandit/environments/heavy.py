"""Rewards with heavy tails. Their sums have no sampler, so nothing leaps on them."""

from collections.abc import Iterable
from typing import Any

import jax.numpy as jnp
from jax import Array

from jbandit.core.parameters import as_numbers
from jbandit.core.setting import Support
from jbandit.environments.arms import check_means, for_each_arm, split_names
from jbandit.environments.rewards import Rewards
from jbandit.errors import InputError
from jbandit.numerics.logarithms import ln
from jbandit.random.streams import Stream


class Pareto(Rewards):
    """Each arm pays more than x with the chance (x₀/x)^`shape`, from the x₀ that gives its mean.

    Only the moments below `shape` are finite. It is one number above 1, or one for each arm.

    Examples:
        >>> Pareto([3, 6], shape=1.5).lowest
        array([1., 2.])
    """

    shape: Any

    support = Support.UNBOUNDED

    def __init__(self, means: Any, shape: Any, *, names: Iterable[Any] | None = None) -> None:
        means, names = split_names(means, names)
        means = as_numbers("the means", means)
        check_means(means, names, Support.UNBOUNDED)
        if not (means > 0).all():
            raise InputError(f"Pareto rewards need positive means, not {means.min():g}")
        self.assign(means=means, shape=for_each_arm("shape", shape, names, means, 1), names=names)

    @property
    def lowest(self) -> Any:
        """Each arm's x₀."""
        return self.means * (self.shape - 1) / self.shape

    def draw(self, arm: Array, t: Array, stream: Stream) -> Array:
        return self.lowest[arm] * jnp.exp(-ln(stream.uniform()) / self.shape[arm])


class Student(Rewards):
    """Each arm pays its mean, plus `scale` times a draw from Student's t distribution.

    Only the moments below `df`, the degrees of freedom, are finite. It must be above 1. Either
    parameter is one number, or one for each arm.

    Examples:
        >>> Student([0.5, 0], df=3).scale
        array([1., 1.])
    """

    df: Any
    scale: Any

    support = Support.UNBOUNDED

    def __init__(
        self, means: Any, df: Any, scale: Any = 1.0, *, names: Iterable[Any] | None = None
    ) -> None:
        means, names = split_names(means, names)
        means = as_numbers("the means", means, traceable=True)
        check_means(means, names, Support.UNBOUNDED)
        self.assign(means=means, names=names, df=for_each_arm("df", df, names, means, 1))
        self.assign(scale=for_each_arm("scale", scale, names, means, 0))

    def draw(self, arm: Array, t: Array, stream: Stream) -> Array:
        """Bailey's (1994) polar method, which is Box and Muller's with another radius."""
        df, stream = self.df[arm], stream.take()
        radius = jnp.sqrt(df * (jnp.exp(-2 * ln(stream.uniform()) / df) - 1))
        return self.means[arm] + self.scale[arm] * radius * stream.cosine(attempt=1)
