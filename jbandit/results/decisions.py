"""What a trial's planner reads: how it ends, how large it is, and how good its estimates are."""

import json
from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd
import xarray as xr

from jbandit.core.errors import InputError
from jbandit.results.axes import parameters, points
from jbandit.results.selection import trimmed
from jbandit.results.statistics import Estimate, mean_of, quantile_of, share_of
from jbandit.results.tables import stacked

COLUMNS = ["quantity", "of", "value", "low", "high"]
_QUANTILES = {"q05": 0.05, "q25": 0.25, "median": 0.5, "q75": 0.75, "q95": 0.95}


def decisions(datasets: Mapping[str, xr.Dataset], confidence: float) -> pd.DataFrame:
    if not any("reason" in data for data in datasets.values()):
        raise InputError(
            "no policy in this result can stop; see summary(), or simulate one such as "
            "BayesianTrial, DPTopTwo or DPSE with a risk"
        )
    frames = {}
    for label, data in datasets.items():
        fixed = {k: data[k].item() for k in parameters(data) if k == "epsilon" and not data[k].ndim}
        frames[label] = pd.DataFrame(
            point | fixed | dict(zip(COLUMNS, (quantity, of, *found), strict=True))
            for point in points(data)
            for quantity, of, found in _at_one_point(trimmed(data.sel(point)), confidence)
        )
    return stacked(frames, COLUMNS)


def _at_one_point(data: xr.Dataset, confidence: float) -> Iterator[tuple[str, str, Estimate]]:
    arms, pulls = data["arm"].values.tolist(), data["pulls"].values
    if "reason" in data:
        for reason in json.loads(data.attrs["reasons"]):
            yield "reason", reason, share_of(data["reason"].values == reason, confidence)
        for place, arm in enumerate(arms):
            yield "chosen", arm, share_of(data["chosen"].values == place, confidence)
    yield "size", "mean", mean_of(pulls.sum(axis=1), confidence)
    for name, share in _QUANTILES.items():
        yield "size", name, quantile_of(pulls.sum(axis=1), share, confidence)
    by_arm = {"patients": pulls}
    if "reason" in data:
        errors = (data["final_estimate"] - data["means"]).transpose("run", "arm").values
        by_arm |= {"successes": data["successes"].values}
        by_arm |= {} if np.isnan(errors).all() else {"bias": errors, "rmse": errors**2}
    for quantity, values in by_arm.items():
        for arm, column in zip(arms, values.T, strict=True):
            found = mean_of(column, confidence)
            yield (
                quantity,
                arm,
                Estimate(*np.sqrt(np.clip(found, 0, None))) if quantity == "rmse" else found,
            )


def values_at_one_point(data: xr.Dataset) -> dict[str, dict[str, float]]:
    """The estimates without their intervals, by quantity and then by what each is of."""
    values: dict[str, dict[str, float]] = {}
    for quantity, of, estimate in _at_one_point(data, confidence=0.95):
        values.setdefault(quantity, {})[of] = estimate.value
    return values
