"""Paired comparisons: differences, ratios and tests."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from jbandit.errors import InputError, suggestion
from jbandit.results.statistics import interval
from jbandit.results.tables import flat, stacked
from jbandit.results.unseen import Unseen

_TINY = 1e-300


class Side(NamedTuple):
    values: xr.DataArray  # a number for each run
    unseen: Unseen


def compared(
    firsts: Mapping[str, Side],
    second: Side,
    confidence: float,
    pool: Sequence[str],
) -> pd.DataFrame:
    """All the rows are one family for the correction."""
    frames = {}
    for label, first in firsts.items():
        frames[label] = flat(columns := _columns(label, first, second, confidence, pool))
    table = stacked(frames, list(columns))
    return table.assign(p_holm=holm(table["p"].to_numpy()))


def _columns(
    label: str, one: Side, other: Side, confidence: float, pool: Sequence[str]
) -> dict[str, Any]:
    """The ratio's interval is the delta method's, on its logarithm.

    A run's influences are averaged over what is pooled, since one seed serves every problem.
    """
    from scipy.stats import ttest_1samp  # slow to import

    first, second = xr.align(one.values.astype(float), other.values.astype(float), join="inner")
    if not (difference := first - second).size:
        raise InputError(f"{label} shares no runs or no parameter values with its rival")
    axes = [str(dim) for dim in difference.dims if dim != "run"]
    if unknown := [name for name in pool if name not in axes]:
        raise InputError(f"there is no axis {unknown[0]!r} to pool; {suggestion(unknown[0], axes)}")
    ours, theirs = (
        side.mean("run", skipna=False).where(lambda x: x > 0) for side in (first, second)
    )
    influence = np.log(ours / theirs) + first / ours - second / theirs
    difference, influence = (x.mean(pool, skipna=False) for x in (difference, influence))
    ratio, tested = interval(influence, confidence), influence if pool else difference
    found = interval(difference, confidence)
    with warnings.catch_warnings(action="ignore"):  # of runs that are all alike
        p = ttest_1samp(tested.transpose(*found.mean.dims, "run").values, 0, axis=-1).pvalue
    # Unseen runs move a ratio or a difference furthest if they move its two sides apart.
    (less, more), (fewer, further) = ((x.fillna(0) for x in side.unseen) for side in (one, other))
    down, up = less + further, more + fewer
    shrink: Any = np.log((1 + further / theirs) / (1 - less / ours).clip(_TINY))
    grow: Any = np.log((1 + more / ours) / (1 - fewer / theirs).clip(_TINY))
    down, up, shrink, grow = (x.mean(pool, skipna=False) for x in (down, up, shrink, grow))
    middle: Any = np.exp(ratio.mean)
    return {
        **found._replace(low=found.low - down, high=found.high + up)._asdict(),
        "ratio": middle,
        "ratio_se": middle * ratio.se,
        "ratio_low": np.exp(ratio.low - shrink),
        "ratio_high": np.exp(ratio.high + grow),
        "p": found.mean.copy(data=p).where((tested != 0).any("run"), 1.0),
    }


def holm(p: np.ndarray) -> np.ndarray:
    """Holm's (1979) correction, which holds however the tests depend on each other.

    Examples:
        >>> holm(np.array([0.04, 0.01, 0.03]))
        array([0.06, 0.03, 0.06])
    """
    order, adjusted = np.argsort(p), np.empty(len(p))  # NaN is sorted last, and stays NaN
    tests = np.isfinite(p).sum() - np.arange(len(p))
    adjusted[order] = np.maximum.accumulate(p[order] * tests).clip(max=1)
    return adjusted
