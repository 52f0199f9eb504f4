"""Means over runs, with their uncertainty."""

import numpy as np
import xarray as xr
from scipy.special import stdtrit

from jbandit.core.errors import InputError


def interval(values: xr.DataArray, confidence: float = 0.95) -> xr.Dataset:
    """The mean over runs, its standard error and Student's interval; NaN from a single run."""
    if not 0 < confidence < 1:
        raise InputError(f"confidence must lie between 0 and 1, not {confidence}")
    # Measured from the first run, equal values have no spread at all instead of a rounding error.
    runs, first = values.sizes["run"], values.isel(run=0, drop=True)
    values = values - first
    mean = first + values.mean("run", skipna=False)
    error = values.std("run", ddof=1, skipna=False) / np.sqrt(runs) if runs > 1 else mean * np.nan
    margin = error * stdtrit(max(runs - 1, 1), (1 + confidence) / 2)
    return xr.Dataset({"mean": mean, "se": error, "low": mean - margin, "high": mean + margin})
