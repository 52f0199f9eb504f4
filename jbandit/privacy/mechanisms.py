"""Mechanisms that release one answer."""

from typing import Any

import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from jbandit.core.numerics import once
from jbandit.core.order import Order
from jbandit.core.streams import Stream
from jbandit.core.watcher import Release


def laplace(
    value: ArrayLike, epsilon: ArrayLike, noise: Stream, *, sensitivity: ArrayLike = 1.0
) -> Array:
    """Add Laplace noise of scale sensitivity/ε to each element of `value`.

    This is ε-DP when one person moves the elements by at most `sensitivity` in all. A stream
    with one address is spread over the elements; one with an address for each is used as it is.

    >>> import jax
    >>> with jax.enable_x64(True):
    ...     float(laplace(3.0, float("inf"), Stream.from_seed(0)))
    3.0
    """
    value, noise = _enter("laplace", value, noise)
    return value + jnp.divide(sensitivity, epsilon) * noise.laplace()


def report_noisy_max(
    values: Array,
    epsilon: ArrayLike,
    noise: Stream,
    *,
    monotone: bool = False,
    order: Order | None = None,
    among: Array | None = None,
) -> Array:
    """The index, and nothing else, of the highest value after Laplace noise of scale 2/ε.

    This is ε-DP when one person moves each value by at most 1. `monotone` halves the noise, and
    is right only if all values always move the same way. `order` breaks ties at ε = ∞, and
    `among` marks the candidates.
    """
    noisy = laplace(values, epsilon, noise, sensitivity=1 if monotone else 2)
    return (order or Order.listed(len(values))).best(noisy, among)


def randomised_response(reward: ArrayLike, epsilon: ArrayLike, noise: Stream) -> Array:
    """Report 1 with probability (r·e^ε + 1 − r)/(1 + e^ε), else 0: ε-DP for r in [0, 1]."""
    reward, _ = _enter("response", reward, noise)
    chance = response_probability(reward, epsilon)
    return once((noise.covering(chance.shape).uniform() < chance).astype(float))


def response_probability(reward: ArrayLike, epsilon: ArrayLike) -> Array:
    """The chance that randomised response reports 1."""
    reward, lie = jnp.asarray(reward, float), jnp.exp(-jnp.asarray(epsilon, float))
    return (reward + (1 - reward) * lie) / (1 + lie)


def _enter(mechanism: Any, value: ArrayLike, noise: Stream) -> tuple[Array, Stream]:
    value = jnp.asarray(value, float)
    noise = noise.covering(value.shape)
    return noise.watcher.released(
        Release(mechanism, value, noise)
    ) if noise.watcher else value, noise
