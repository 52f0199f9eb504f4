"""Means over runs, with their uncertainty."""

import functools
import math
from typing import NamedTuple

import numpy as np
import xarray as xr
from scipy.special import ndtri, stdtrit

from jbandit.errors import InputError


class Interval(NamedTuple):
    mean: xr.DataArray
    se: xr.DataArray
    low: xr.DataArray
    high: xr.DataArray


class Estimate(NamedTuple):
    """One number from simulated runs, and its confidence interval.

    Attributes:
        value: the estimate.
        low: the interval's lower end.
        high: its upper end.
    """

    value: float
    low: float
    high: float

    def __str__(self) -> str:
        whole = all(x % 1 == 0 or math.isinf(x) for x in self)
        decimals = 0 if whole else max(decimals_for((self.high - self.low) / 2, self.value), 0)
        return "{} ({} to {})".format(*(f"{x:,.{decimals}f}".replace("inf", "∞") for x in self))


def decimals_for(margin: float, value: float) -> int:
    """Enough to show two digits of the margin, or else four of a value that has none.

    Examples:
        >>> decimals_for(99.4, 31017), decimals_for(99.6, 31017)  # which rounds to 100
        (0, -1)
    """
    size = float(f"{margin:.2g}") if 0 < margin < math.inf else abs(value) / 100
    return 1 - math.floor(math.log10(size)) if 0 < size < math.inf else 0


def mean_of(values: np.ndarray, confidence: float = 0.95) -> Estimate:
    found = interval(xr.DataArray(values, dims="run"), confidence)
    return Estimate(float(found.mean), float(found.low), float(found.high))


def share_of(happened: np.ndarray, confidence: float = 0.95) -> Estimate:
    """With Clopper and Pearson's interval, which is right near 0 and 1."""
    hits, runs = int(happened.sum()), len(happened)
    return Estimate(hits / runs, *clopper_pearson(hits, runs, confidence))


@functools.lru_cache(maxsize=4096)
def clopper_pearson(hits: int, runs: int, confidence: float) -> tuple[float, float]:
    from scipy.stats import binomtest  # slow to import

    low, high = binomtest(hits, runs).proportion_ci(1 - 2 * tail_of(confidence))
    return float(low), float(high)


def quantile_of(values: np.ndarray, share: float, confidence: float = 0.95) -> Estimate:
    return Estimate(*quantiles_of(values, share, confidence).tolist())


def quantiles_of(values: np.ndarray, share: float, confidence: float) -> np.ndarray:
    """Along the last axis, a quantile and the two order statistics that bound it.

    Where there are too few runs for such a bound, it is infinite.
    """
    from scipy.stats import quantile_test  # slow to import

    ranks = np.arange(values.shape[-1])
    ends = quantile_test(ranks, p=share).confidence_interval(1 - 2 * tail_of(confidence))
    ordered, middle = (
        np.sort(values.astype(float)),
        np.quantile(ranks, share, method="inverted_cdf"),
    )
    found = [
        np.full(values.shape[:-1], absent) if np.isnan(rank) else ordered[..., int(rank)]
        for rank, absent in zip((middle, *ends), (np.nan, -np.inf, np.inf), strict=True)
    ]
    return np.where(np.isnan(values).any(axis=-1), np.nan, found)


def tail_of(confidence: float) -> float:
    if not 0 < confidence < 1:
        raise InputError(f"confidence must lie between 0 and 1, not {confidence}")
    return (1 - confidence) / 2


def errors_in(confidence: float) -> float:
    """How many standard errors a normal interval has on each side.

    Examples:
        >>> round(errors_in(0.95), 2)
        1.96
    """
    return float(ndtri(1 - tail_of(confidence)))


def band(values: xr.DataArray, confidence: float) -> Interval:
    """The mean, give or take so many standard errors. It makes no promise to cover."""
    found = interval(values)
    margin = errors_in(confidence) * found.se
    return found._replace(low=found.mean - margin, high=found.mean + margin)


def interval(values: xr.DataArray, confidence: float = 0.95) -> Interval:
    """The mean over runs, its standard error and Student's interval; NaN from a single run."""
    # Measured from the first run, equal values have no spread at all instead of a rounding error.
    runs, first = values.sizes["run"], values.isel(run=0, drop=True).astype(float)
    with np.errstate(invalid="ignore"):  # a recorded value may be infinite
        values = values - first
        mean = first + values.mean("run", skipna=False)
        spread = values.std("run", ddof=1, skipna=False) if runs > 1 else mean * np.nan
    error = spread / np.sqrt(runs)
    margin = error * stdtrit(max(runs - 1, 1), 1 - tail_of(confidence))
    return Interval(mean, error, mean - margin, mean + margin)
