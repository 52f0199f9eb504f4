"""The logarithm of a Beta density, accurate for shapes from 1 to 2⁵⁰."""

import math

import jax.numpy as jnp
from jax import Array

from jbandit.core.divergences import kl
from jbandit.core.numerics import ln

_SHIFT = 8


def log_density(x: Array, a: Array, b: Array) -> Array:
    """In Stirling's form. The usual one subtracts terms of the size of a + b, and loses all."""
    errors = _stirling_error(jnp.stack([a + b, a, b]))
    return log_density_at_most(x, a, b) + errors[0] - errors[1] - errors[2]


def log_density_at_most(x: Array, a: Array, b: Array) -> Array:
    """A cheaper upper bound, too high by less than 1/(12a) + 1/(12b)."""
    n = a + b
    return ln(a * b / (2 * math.pi * n * (x * (1 - x)) ** 2)) / 2 - n * kl(a / n, x)


def log_slope(x: Array, a: Array, b: Array) -> Array:
    """The derivative of the log density."""
    return ((a - 1) - (a + b - 2) * x) / (x * (1 - x))


def _stirling_error(x: Array) -> Array:
    """ln Γ(x) less (x − ½)·ln x − x + ½·ln 2π. A small x is shifted up to suit the series."""
    small = jnp.minimum(x, _SHIFT)
    y = jnp.where(x < _SHIFT, x + _SHIFT, x)
    r = 1 / y**2
    series = (1 / 12 - r * (1 / 360 - r * (1 / 1260 - r * (1 / 1680 - r / 1188)))) / y
    ratio = (small + _SHIFT) ** _SHIFT / math.prod(small + step for step in range(_SHIFT))
    return series + jnp.where(
        x < _SHIFT, (small - 0.5) * ln(1 + _SHIFT / small) + ln(ratio) - _SHIFT, 0
    )
