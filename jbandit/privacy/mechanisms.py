"""Mechanisms that release one answer.

Give a mechanism what is to be released and nothing more: the ledger counts all that enters one.
"""

import abc
import math
from collections.abc import Callable
from typing import ClassVar, Self

import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from jbandit.numerics.logarithms import ln
from jbandit.pytree import Record
from jbandit.random.order import Order
from jbandit.random.streams import Kind, Release, Stream


def laplace(
    value: ArrayLike,
    epsilon: ArrayLike,
    noise: Stream,
    *,
    sensitivity: ArrayLike = 1.0,
    among: Array | None = None,
) -> Array:
    """Add Laplace noise of scale sensitivity/ε to each element of `value`.

    This is ε-DP when one person moves the elements by at most `sensitivity` in all. A stream
    with one address is spread over the elements; one with an address for each is used as it is.
    If `among` marks some elements, the others are not released, and come back as −∞.

    Examples:
        >>> import jax
        >>> with jax.enable_x64(True):
        ...     float(laplace(3.0, float("inf"), Stream.from_seed(0)))
        3.0
    """
    scale = jnp.divide(sensitivity, epsilon)
    return _with_noise("Laplace", value, scale, noise, among, Stream.laplace)


def discrete_laplace(
    value: ArrayLike, epsilon: ArrayLike, noise: Stream, *, sensitivity: ArrayLike = 1.0
) -> Array:
    """Round each element to a whole number, and add k with a chance ∝ e^(−ε|k|/sensitivity).

    This is ε-DP when one person moves the rounded elements by at most `sensitivity` in all
    (Ghosh, Roughgarden and Sundararajan 2009). The noise is the difference of two geometric draws.
    """
    scale = jnp.divide(sensitivity, epsilon)
    value, scale, noise = _enter("Laplace", jnp.round(value), scale, noise, None)
    up, down = (jnp.floor(-scale * ln(noise.uniform(attempt=side))) for side in (0, 1))
    return value + (up - down)


def gaussian(
    value: ArrayLike,
    rho: ArrayLike,
    noise: Stream,
    *,
    sensitivity: ArrayLike = 1.0,
    among: Array | None = None,
) -> Array:
    """Add normal noise of variance sensitivity²/(2ρ) to each element of `value`.

    This is ρ-zCDP when one person moves the elements by at most `sensitivity` in Euclidean
    length (Bun and Steinke 2016). The rest is as for `laplace`.
    """
    deviation = jnp.divide(sensitivity, jnp.sqrt(2 * jnp.asarray(rho, float)))
    return _with_noise("Gaussian", value, deviation, noise, among, Stream.normal)


def report_noisy_max(
    values: Array,
    epsilon: ArrayLike,
    noise: Stream,
    *,
    monotone: bool = False,
    order: Order | None = None,
    among: Array | None = None,
    one_sided: bool = False,
) -> Array:
    """The index, and nothing else, of the highest value after Laplace noise of scale 2/ε.

    This is ε-DP when one person moves each value by at most 1. `monotone` halves the noise, and
    is right only if all values always move the same way. `order` breaks ties at ε = ∞, and
    `among` marks the candidates. `one_sided` adds exponential noise of the same scale, which is as
    private and less noisy (Ding et al. 2021).
    """
    scale = jnp.divide(1 if monotone else 2, epsilon)
    draw = _exponential if one_sided else Stream.laplace
    noisy = _with_noise("Report Noisy Max", values, scale, noise, among, draw)
    return (order or Order.listed(len(values))).best(noisy)


def randomised_response(reward: ArrayLike, epsilon: ArrayLike, noise: Stream) -> Array:
    """Report 1 with probability (r·e^ε + 1 − r)/(1 + e^ε), else 0: ε-DP for r in [0, 1]."""
    reward, epsilon = jnp.broadcast_arrays(reward, epsilon)
    reward, epsilon, noise = _enter("randomised response", reward, epsilon, noise, None)
    return (noise.uniform() < response_probability(reward, epsilon)).astype(float)


def hemisphere(vector: Array, epsilon: ArrayLike, noise: Stream, directions: Stream) -> Array:
    """An ε-DP report of a vector of length at most 1, with that vector as its mean.

    It lies on a sphere (Duchi, Jordan and Wainwright 2018). A line is drawn from `directions`,
    which may be public, and randomised response picks one of its ends. A longer vector is clipped.
    """
    line, length = directions.normal(vector.shape), jnp.sqrt((vector * vector).sum())
    toward = jnp.minimum(length, 1) * jnp.sign((vector * line).sum())
    end = 2 * randomised_response((1 + toward) / 2, epsilon, noise) - 1
    halves = math.lgamma(vector.size / 2) - math.lgamma((vector.size + 1) / 2)
    mean_cosine = math.exp(halves) / math.sqrt(math.pi)
    radius = 1 / (mean_cosine * (1 - 2 * response_probability(0, epsilon)))
    return line * (end * radius / jnp.sqrt((line * line).sum()))


def response_probability(reward: ArrayLike, epsilon: ArrayLike) -> Array:
    """The chance that randomised response reports 1."""
    reward, lie = jnp.asarray(reward, float), jnp.exp(-jnp.asarray(epsilon, float))
    return (reward + (1 - reward) * lie) / (1 + lie)


def _exponential(noise: Stream) -> Array:
    return -ln(noise.uniform())


def _with_noise(
    kind: Kind,
    value: ArrayLike,
    scale: Array,
    noise: Stream,
    among: Array | None,
    draw: Callable[[Stream], Array],
) -> Array:
    value, scale, noise = _enter(kind, value, scale, noise, among)
    noisy = value + scale * draw(noise)
    return noisy if among is None else jnp.where(among, noisy, -jnp.inf)


def _enter(
    kind: Kind, value: ArrayLike, scale: Array, noise: Stream, among: Array | None
) -> tuple[Array, Array, Stream]:
    """Give each element its name, and show the release to any watcher."""
    value = jnp.asarray(value, float)
    noise = noise.take().covering(value.shape)
    if watcher := noise.watcher:
        noise = noise.replace(watcher=None)
        value, scale, among = jnp.broadcast_arrays(value, scale, True if among is None else among)
        value, scale = watcher.released(Release(kind, value, scale.astype(float), among, noise))
    return value, scale, noise


class Mechanism(Record, abc.ABC):
    _kind: ClassVar[Kind]

    def __call__(self, value: ArrayLike, noise: Stream, *, shared_by: ArrayLike = 1.0) -> Array:
        """Release sums of rewards in [0, 1], each reward of which enters `shared_by` releases."""
        return _with_noise(self._kind, value, self._scale(shared_by), noise, None, self._draw)

    def error(self, value: ArrayLike, noise: Stream, *, shared_by: ArrayLike = 1.0) -> Array:
        """That release less the value, with none of the rounding that a large value would bring."""
        answer, scale, noise = _enter(self._kind, value, self._scale(shared_by), noise, None)
        return (answer - value) + scale * self._draw(noise)

    @abc.abstractmethod
    def deviation(self, shared_by: ArrayLike = 1.0) -> Array:
        """The standard deviation of the noise."""

    @abc.abstractmethod
    def for_sensitivity(self, sensitivity: ArrayLike) -> Self:
        """The same privacy, for a value that one person moves by this much instead of by 1."""

    @abc.abstractmethod
    def _scale(self, shared_by: ArrayLike) -> Array: ...

    @abc.abstractmethod
    def _draw(self, noise: Stream) -> Array: ...


class LaplaceMechanism(Mechanism):
    """Laplace noise, for a part such as `TreeCounter` that works with either kind.

    Attributes:
        epsilon: the budget for all the releases that one reward enters.
    """

    epsilon: ArrayLike

    _kind = "Laplace"

    def deviation(self, shared_by: ArrayLike = 1.0) -> Array:
        return math.sqrt(2) * self._scale(shared_by)

    def for_sensitivity(self, sensitivity: ArrayLike) -> Self:
        return self.replace(epsilon=jnp.divide(self.epsilon, sensitivity))

    def _scale(self, shared_by: ArrayLike) -> Array:
        return jnp.divide(shared_by, self.epsilon)

    def _draw(self, noise: Stream) -> Array:
        return noise.laplace()


class GaussianMechanism(Mechanism):
    """Gaussian noise, for a part such as `TreeCounter` that works with either kind.

    Attributes:
        rho: the budget for all the releases that one reward enters.
    """

    rho: ArrayLike

    _kind = "Gaussian"

    def deviation(self, shared_by: ArrayLike = 1.0) -> Array:
        return self._scale(shared_by)

    def for_sensitivity(self, sensitivity: ArrayLike) -> Self:
        return self.replace(rho=jnp.divide(self.rho, jnp.square(sensitivity)))

    def _scale(self, shared_by: ArrayLike) -> Array:
        return jnp.divide(jnp.sqrt(1.0 * shared_by), jnp.sqrt(2 * jnp.asarray(self.rho, float)))

    def _draw(self, noise: Stream) -> Array:
        return noise.normal()


def as_mechanism(epsilon: ArrayLike | Mechanism) -> Mechanism:
    return epsilon if isinstance(epsilon, Mechanism) else LaplaceMechanism(epsilon)
