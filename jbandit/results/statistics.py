"""Means over runs, with their uncertainty."""

from typing import NamedTuple

import numpy as np
import xarray as xr
from scipy.special import stdtrit

from jbandit.core.errors import InputError


class Interval(NamedTuple):
    mean: xr.DataArray
    se: xr.DataArray
    low: xr.DataArray
    high: xr.DataArray


def interval(values: xr.DataArray, confidence: float = 0.95) -> Interval:
    """The mean over runs, its standard error and Student's interval; NaN from a single run."""
    if not 0 < confidence < 1:
        raise InputError(f"confidence must lie between 0 and 1, not {confidence}")
    # Measured from the first run, equal values have no spread at all instead of a rounding error.
    runs, first = values.sizes["run"], values.isel(run=0, drop=True).astype(float)
    with np.errstate(invalid="ignore"):  # a recorded value may be infinite
        values = values - first
        mean = first + values.mean("run", skipna=False)
        spread = values.std("run", ddof=1, skipna=False) if runs > 1 else mean * np.nan
    error = spread / np.sqrt(runs)
    margin = error * stdtrit(max(runs - 1, 1), (1 + confidence) / 2)
    return Interval(mean, error, mean - margin, mean + margin)
