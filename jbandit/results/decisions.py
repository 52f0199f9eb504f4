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
from jbandit.results.unseen import chance_of_unseen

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
    horizon = float(data["round"][-1])
    yield "size", "mean", _mean_up_to(horizon, pulls.sum(axis=1), confidence)
    for name, share in _QUANTILES.items():
        yield "size", name, quantile_of(pulls.sum(axis=1), share, confidence)
    for quantity, values in _by_arm(data).items():
        for arm, column in zip(arms, values.T, strict=True):
            if not (quantity.startswith("effect") and arm == data["control_arm"]):
                counted = quantity == "patients"
                found = (
                    _mean_up_to(horizon, column, confidence)
                    if counted
                    else mean_of(column, confidence)
                )
                rooted = Estimate(*np.sqrt(np.clip(found, 0, None)))
                yield quantity, arm, rooted if quantity.endswith("rmse") else found
    if "looks_analysed" in data:
        yield from _of_a_trial(data, confidence)
    for fate in json.loads(data["fate"].attrs["fates"]) if "fate" in data else ():
        for arm, column in zip(arms, data["fate"].values.T, strict=True):
            yield fate, arm, share_of(column == fate, confidence)


def _mean_up_to(most: float, values: np.ndarray, confidence: float) -> Estimate:
    """For values from 0 to `most`, with an interval that allows for unseen runs."""
    mean, low, high = mean_of(values, confidence)
    chance = chance_of_unseen(len(values), confidence)
    return Estimate(mean, low - chance * mean, high + chance * (most - mean))


def _by_arm(data: xr.Dataset) -> dict[str, np.ndarray]:
    """Each as run × arm. An arm's effect is its mean less the first control's."""
    found = {"patients": data["pulls"].values}
    if "reason" not in data:
        return found
    found["successes"], means = data["successes"].values, played_means(data)
    if means is None or np.isnan(errors := data["final_estimate"].values - means).all():
        return found
    found |= {"bias": errors, "rmse": errors**2}
    if "control_arm" in data:
        errors = errors - errors[:, (data["arm"] == data["control_arm"]).values]
        found |= {"effect bias": errors, "effect rmse": errors**2}
    return found


def _of_a_trial(data: xr.Dataset, confidence: float) -> Iterator[tuple[str, str, Estimate]]:
    looks, pulls, means = data["looks_analysed"].values, data["pulls"].values, played_means(data)
    yield "no arm", "chosen", share_of(data["chosen"].values < 0, confidence)
    if means is not None and not np.isnan(means).any():
        shares = (pulls * is_best(data, means)).sum(axis=1) / pulls.sum(axis=1)
        yield "best arm", "share", _mean_up_to(1, shares, confidence)
    for look in range(1, data.sizes.get("look_number", int(looks.max())) + 1):
        yield "last look", str(look), share_of(looks == look, confidence)


def is_best(data: xr.Dataset, means: np.ndarray) -> np.ndarray:
    """Which of the means along the last axis are the best, in the trial's own terms."""
    best = np.min if "lower_is_better" in data.attrs else np.max
    return means == best(means, axis=-1, keepdims=True)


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
