"""An interval for the mean of bounded terms, by empirical likelihood.

As in Karampatziakis, Langford and Mineiro (2020), the likelihood may put mass on an end of the
terms' range that no row has reached. So a log with no click still allows that clicks happen.
"""

import math
from collections.abc import Callable

import numpy as np
from scipy import optimize, special

from jbandit.results.statistics import Estimate, tail_of

# For a trial value: terms that average 0 if it is the truth, and the least and most one can be.
Terms = Callable[[float], tuple[np.ndarray, float, float]]


def bounded_mean(values: np.ndarray, low: float, high: float, confidence: float) -> Estimate:
    """For values that can lie anywhere from low to high."""
    low, high = min(low, values.min()), max(high, values.max())
    return around(values.mean(), lambda x: (values - x, low - x, high - x), (low, high), confidence)


def around(value: float, terms: Terms, ends: tuple[float, float], confidence: float) -> Estimate:
    """All the trial values between these ends that the terms do not speak against."""
    limit = _limit(terms(value)[0], confidence)

    def excess(trial: float) -> float:
        return _evidence(*terms(trial)) - limit

    def towards(end: float) -> float:
        end += (value - end) * 1e-9  # where a term still has room on both sides
        return (
            end
            if end == value or excess(end) <= 0
            else optimize.brentq(excess, value, end, rtol=1e-7)
        )

    return Estimate(float(value), *(float(towards(end)) for end in ends))


def _limit(terms: np.ndarray, confidence: float) -> float:
    """Half of Student's t², on the degrees of freedom of the terms' variance (Satterthwaite).

    Those are few where a few rows hold the variance. The limit then stops at that which gives
    Clopper and Pearson's upper end for an event that never happened.
    """
    squares = (terms / (abs(terms).max() or 1)) ** 2
    freedom = 2 * squares.sum() ** 2 / ((squares**2).sum() or 1)
    most = -math.log(tail := tail_of(confidence))
    return min(special.stdtrit(max(freedom, 1), 1 - tail) ** 2 / 2, most)


def _evidence(terms: np.ndarray, least: float, most: float) -> float:
    """The log of the likelihood ratio against a mean of 0: the most that a steady bet could win."""
    if (total := terms.sum()) < 0:
        terms, least = -terms, -most
    if not total or least >= 0:
        return 0.0 if abs(total) < 1e-12 * len(terms) else math.inf
    terms = terms * ((1 - 1e-12) / -least)  # so that a bet of 1 stakes all

    def slope(bet: float) -> float:
        return float((terms / (1 + bet * terms)).sum())

    bet = 1.0 if slope(1.0) >= 0 else optimize.brentq(slope, 0, 1) if slope(0.0) > 0 else 0.0
    return float(np.log1p(bet * terms).sum())
