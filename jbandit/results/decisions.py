"""What a trial's planner reads: how it ends, how large it is, and how good its estimates are."""

import json
from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd
import xarray as xr

from jbandit.errors import InputError
from jbandit.results.axes import parameters, points, trimmed
from jbandit.results.outputs import TIMED_REGRETS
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
    if "control_arm" in data:
        yield "control", "beaten", share_of(control_beaten(data), confidence)
    yield "size", "mean", mean_of(pulls.sum(axis=1), confidence)
    for name, share in _QUANTILES.items():
        yield "size", name, quantile_of(pulls.sum(axis=1), share, confidence)
    by_arm = {"patients": pulls}
    if "reason" in data:
        by_arm |= {"successes": data["successes"].values}
        if (means := played_means(data)) is not None:
            errors = data["final_estimate"].values - means
            by_arm |= {} if np.isnan(errors).all() else {"bias": errors, "rmse": errors**2}
    for quantity, values in by_arm.items():
        for arm, column in zip(arms, values.T, strict=True):
            found = mean_of(column, confidence)
            yield (
                quantity,
                arm,
                Estimate(*np.sqrt(np.clip(found, 0, None))) if quantity == "rmse" else found,
            )
    for fate in json.loads(data["fate"].attrs["fates"]) if "fate" in data else ():
        for arm, column in zip(arms, data["fate"].values.T, strict=True):
            yield fate, arm, share_of(column == fate, confidence)


def control_beaten(data: xr.Dataset) -> np.ndarray:
    """Whether, in each run at one point, some treatment was declared better than the control."""
    return data["fate"].sel(arm=data["control_arm"].item()).values == "inferior"


def played_means(data: xr.Dataset) -> np.ndarray | None:
    """Run × arm, over the rounds that each run played. A result of release 0.2.0 may lack them."""
    if "played_means" not in data and not TIMED_REGRETS.keys().isdisjoint(data):
        return None
    return np.broadcast_to(data.get("played_means", data["means"]), data["pulls"].shape)


def values_at_one_point(data: xr.Dataset) -> dict[str, dict[str, float]]:
    """The estimates without their intervals, by quantity and then by what each is of."""
    values: dict[str, dict[str, float]] = {}
    for quantity, of, estimate in _at_one_point(data, confidence=0.95):
        values.setdefault(quantity, {})[of] = estimate.value
    return values
