"""Exact binomial draws for up to 2⁵⁰ trials.

`jax.random.binomial` needs `jax.random` keys and costs more than the rest of a leap together.
"""

import math

import jax.numpy as jnp
from jax import Array, lax

from jbandit.core.numerics import ln, ln1p
from jbandit.core.streams import Stream


def binomial(stream: Stream, trials: Array, p: Array) -> Array:
    """One Binomial(trials, p) draw, as a float. `vmap` it for more."""
    n, rarer = jnp.asarray(trials, float), jnp.minimum(p, 1 - p)
    # Under `vmap`, idle lanes may pass any numbers at all. They must not spin in a loop.
    few = ~(n * rarer >= 10)
    count = jnp.where(
        few,
        _by_inversion(stream, jnp.where(few & (rarer > 0), n, 0), rarer),
        _by_rejection(stream, n, rarer, few),
    )
    return jnp.where(p > 0.5, n - count, count)


def _by_inversion(stream: Stream, n: Array, p: Array) -> Array:
    """Walk up the distribution function from 0, which is quick when the mean is small."""
    odds = p / (1 - p)

    def further(carry: tuple[Array, Array, Array]) -> Array:
        k, mass, left = carry
        return (left > mass) & (k < n) & (mass > 0)

    def step(carry: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        k, mass, left = carry
        return k + 1, mass * odds * (n - k) / (k + 1), left - mass

    start = jnp.zeros_like(n), jnp.exp(n * ln1p(-p)), stream.uniform()
    return lax.while_loop(further, step, start)[0]


def _by_rejection(stream: Stream, n: Array, p: Array, skip: Array) -> Array:
    """Hörmann's transformed rejection (BTRS, 1993), for a mean of at least 10."""
    spread = jnp.sqrt(n * p * (1 - p))
    b = 1.15 + 2.53 * spread
    a = -0.0873 + 0.0248 * b + 0.01 * p
    mode = jnp.floor((n + 1) * p)
    slope = ln(p * (n - mode + 1) / ((1 - p) * (mode + 1)))
    at_mode = _stirling_error(mode) + _stirling_error(n - mode)

    def attempt(carry: tuple[Array, Array]) -> tuple[Array, Array]:
        number = carry[0]
        u = stream.uniform(attempt=number) - 0.5
        v = stream.uniform(attempt=number + 1)
        edge = 0.5 - jnp.abs(u)
        k = mode + jnp.floor((2 * a / edge + b) * u + (n * p - mode) + 0.5)
        # ln(mass at k / mass at the mode), arranged so that no large terms cancel.
        log_ratio = (
            (k - mode) * slope
            - (k + 0.5) * ln1p((k - mode) / (mode + 1))
            - (n - k + 0.5) * ln1p((mode - k) / (n - mode + 1))
            + (at_mode - _stirling_error(k) - _stirling_error(n - k))
        )
        height = v * (2.83 + 5.1 / b) * spread / (a / edge**2 + b)
        accepted = (k >= 0) & (k <= n) & (ln(height) <= log_ratio)
        return number + 2, jnp.where(accepted, k, -1.0)

    start = jnp.int32(1), jnp.where(skip, 0.0, -1.0)
    return lax.while_loop(lambda carry: carry[1] < 0, attempt, start)[1]


def _stirling_error(k: Array) -> Array:
    """ln k! less (k + ½)·ln(k + 1) − (k + 1) + ½·ln 2π."""
    x = 1 / (k + 1)
    error = x * (1 / 12 - x**2 * (1 / 360 - x**2 * (1 / 1260 - x**2 / 1680)))
    for small in range(10):
        formula = (small + 0.5) * math.log(small + 1) - (small + 1) + math.log(2 * math.pi) / 2
        error = jnp.where(k == small, math.lgamma(small + 1) - formula, error)
    return error
