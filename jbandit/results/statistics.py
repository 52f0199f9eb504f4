"""Means over runs, with their uncertainty."""

import math
from typing import NamedTuple

import numpy as np
import xarray as xr
from scipy.special import bdtrik, betaincinv, stdtrit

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
        whole = all(x % 1 == 0 for x in self)
        decimals = 0 if whole else max(decimals_for((self.high - self.low) / 2, self.value), 0)
        return "{} ({} to {})".format(*(f"{x:,.{decimals}f}" for x in self))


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


def clopper_pearson(hits: int, runs: int, confidence: float) -> tuple[float, float]:
    low = betaincinv(hits, runs - hits + 1, tail_of(confidence)) if hits else 0
    high = betaincinv(hits + 1, runs - hits, 1 - tail_of(confidence)) if hits < runs else 1
    return float(low), float(high)


def quantile_of(values: np.ndarray, share: float, confidence: float = 0.95) -> Estimate:
    """With an interval between two order statistics, as far as there are runs for one."""
    tail, ordered = tail_of(confidence), np.sort(values)
    ranks = np.ceil(bdtrik([tail, 1 - tail], len(values), share)) - [1, 0]
    low, high = ordered[np.nan_to_num(ranks).clip(0, len(values) - 1).astype(int)].tolist()
    return Estimate(float(np.quantile(values, share, method="inverted_cdf")), low, high)


def tail_of(confidence: float) -> float:
    if not 0 < confidence < 1:
        raise InputError(f"confidence must lie between 0 and 1, not {confidence}")
    return (1 - confidence) / 2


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
