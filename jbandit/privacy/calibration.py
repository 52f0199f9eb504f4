"""The exact privacy of Gaussian noise (Balle and Wang 2018).

If one person moves a release by at most μ standard deviations, it is (ε, δ)-private just when
δ ≥ Φ(μ/2 − ε/μ) − e^ε·Φ(−μ/2 − ε/μ). Its ρ is μ²/2, and the ρ of several such releases add.
"""

import functools
import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.typing import ArrayLike

from jbandit._jax.settings import is_traced, own_settings

_HALVINGS = 64


def gaussian_rho(epsilon: ArrayLike, delta: ArrayLike) -> Any:
    """The largest ρ at which Gaussian noise is (ε, δ)-private; NaN unless ε > 0 and 0 < δ < 1.

    Examples:
        >>> round(float(2 * gaussian_rho(1, 1e-6)) ** -0.5, 4)  # the noise for a sensitivity of 1
        4.2247
    """
    xp: Any = jnp if is_traced((epsilon, delta)) else np
    with own_settings(), np.errstate(all="ignore"):
        epsilon, delta = xp.broadcast_arrays(xp.asarray(epsilon, float), xp.asarray(delta, float))
        mu = _edge(lambda mu: _delta(xp, epsilon, mu) <= delta, 0 * delta + 1e-16, 0 * delta + 1e16)
        rho = xp.where(epsilon == math.inf, math.inf, mu * mu / 2)
        return xp.where((epsilon > 0) & (delta > 0) & (delta < 1), rho, math.nan)[()]


def gaussian_epsilon(rho: float, delta: float) -> float:
    """The least ε at this δ, for Gaussian noise of this ρ."""
    if not (delta and rho < math.inf):
        return math.inf
    with np.errstate(all="ignore"):
        mu = np.sqrt(2 * rho)
        found = _edge(lambda epsilon: _delta(np, epsilon, mu) <= delta, rho + 50 * mu + 1, 1e-300)
    return float(found) if found > 1e-200 else 0.0


def _delta(xp: Any, epsilon: Any, mu: Any) -> Any:
    from scipy import special  # slow to import

    log_cdf: Any = special.log_ndtr if xp is np else jax.scipy.special.log_ndtr
    first, second = log_cdf(mu / 2 - epsilon / mu), log_cdf(-mu / 2 - epsilon / mu)
    return -xp.exp(first) * xp.expm1(xp.minimum(epsilon + second - first, 0))


def _edge(holds: Callable[[Any], Any], safe: Any, unsafe: Any) -> Any:
    """The last number for which it holds, by bisection on a logarithmic scale."""
    xp: Any = jnp if is_traced(safe) else np

    def halve(_: object, ends: tuple[Any, Any]) -> tuple[Any, Any]:
        fine = holds(middle := xp.sqrt(ends[0]) * xp.sqrt(ends[1]))
        return xp.where(fine, middle, ends[0]), xp.where(fine, ends[1], middle)

    if xp is jnp:
        return lax.fori_loop(0, _HALVINGS, halve, (safe, unsafe))[0]
    return functools.reduce(lambda ends, n: halve(n, ends), range(_HALVINGS), (safe, unsafe))[0]
