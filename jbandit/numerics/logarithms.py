"""Logarithms that vectorise."""

import functools
import math
from collections.abc import Callable
from typing import Any, TypeAlias

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike

from jbandit._jax.settings import require_float64

Function: TypeAlias = Callable[[Any], Array]

_ROOT_HALF_BITS = 0x3FE6A09E667F3BCD


def _split(x: ArrayLike) -> tuple[Array, Array]:
    """Write x as 2^exponent · m with m in [√½, √2), and return the exponent and m."""
    bits = lax.bitcast_convert_type(x, jnp.int64)
    exponent = (bits - _ROOT_HALF_BITS) >> 52
    mantissa = lax.bitcast_convert_type(bits - (exponent << 52), jnp.float64)
    return exponent.astype(jnp.int32).astype(float), mantissa


def _twice_atanh(s: Array) -> Array:
    """ln((1 + s)/(1 − s)), to the last bit or two for |s| < 0.18."""
    series = 0.0 * s
    for power in range(21, 1, -2):
        series = (series + 2 / power) * (s * s)
    return 2 * s + s * series


def _at_the_ends(x: ArrayLike, value: Array) -> Array:
    x = jnp.asarray(x)
    end = jnp.where(x == 0, -jnp.inf, jnp.where(x > 0, jnp.inf, jnp.nan))
    return jnp.where((x > 0) & (x < jnp.inf), value, end)


def _as_float64(x: ArrayLike) -> Array:
    require_float64()
    return jnp.asarray(x, float)


def _with_slope(slope: Callable[[Array], Array]) -> Callable[[Function], Function]:
    """State a function's derivative, which JAX would take to be 0 through a cast to bits."""

    def decorate(function: Function) -> Function:
        exact = jax.custom_jvp(function)
        exact.defjvps(lambda change, _, x: change * slope(x))
        traced_once = jax.jit(exact)
        return functools.wraps(function)(lambda x: traced_once(_as_float64(x)))

    return decorate


@_with_slope(lambda x: 1 / x)
def ln(x: ArrayLike) -> Array:
    """The natural logarithm. XLA's own float64 logarithm handles one number at a time on CPU."""
    exponent, m = _split(x)
    return _at_the_ends(x, exponent * math.log(2) + _twice_atanh((m - 1) / (m + 1)))


@_with_slope(lambda x: 1 / (x * math.log(2)))
def log2(x: ArrayLike) -> Array:
    """The base-2 logarithm, exact at powers of two, so that its floor and ceiling are right."""
    exponent, m = _split(x)
    return _at_the_ends(x, exponent + _twice_atanh((m - 1) / (m + 1)) / math.log(2))


@_with_slope(lambda x: 1 / (1 + x))
def ln1p(x: ArrayLike) -> Array:
    """ln(1 + x), accurate for small x."""
    exponent, m = _split(1 + x)
    s = jnp.where(exponent == 0, x, m - 1) / jnp.where(exponent == 0, 2 + x, m + 1)
    return _at_the_ends(1 + x, exponent * math.log(2) + _twice_atanh(s))
