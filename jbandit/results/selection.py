"""Keeping some of a result's problems, horizons, runs or parameter values."""

from typing import Any

import numpy as np
import xarray as xr

from jbandit.core.errors import InputError, listing, warn
from jbandit.results.axes import has_axis


def select(datasets: dict[str, xr.Dataset], name: str, wanted: Any) -> dict[str, xr.Dataset]:
    """The policies' data at these values of one coordinate."""
    have = {label: data for label, data in datasets.items() if name in data.coords}
    if not have or any(
        {"round", "step", "arm", "group"} & set(d[name].dims) for d in have.values()
    ):
        raise InputError(f"sel takes policy, run, problem, horizon or a parameter, not {name!r}")
    tried = {x for data in have.values() for x in np.atleast_1d(data[name]).tolist()}
    if missing := [x for x in np.atleast_1d(wanted).tolist() if x not in tried]:
        raise InputError(f"no {name} is {listing(missing)}; it is {listing(sorted(tried))}")

    # Beside a sweep, a policy with a value of its own is a baseline. But a budget sets the task,
    # and a policy with another budget is no rival.
    keeps_baselines = name not in ("epsilon", "rho") and any(
        data[name].ndim for data in have.values()
    )
    chosen = dict(datasets)
    for label, data in have.items():
        kept = np.flatnonzero(np.isin(np.atleast_1d(data[name]), wanted))
        if kept.size and data[name].ndim:
            single = np.ndim(wanted) == 0 and kept.size == 1 and name != "run"
            chosen[label] = trimmed(data.isel({data[name].dims[0]: kept[0] if single else kept}))
        elif not kept.size and (data[name].ndim or not keeps_baselines):
            del chosen[label]
    if left_out := [label for label in datasets if label not in chosen]:
        warn(f"sel leaves out {listing(left_out)}, which never had {name} = {wanted}")
    return chosen


def trimmed(data: xr.Dataset) -> xr.Dataset:
    """Drop the arms, groups and rounds that belonged only to what was not chosen."""
    if "arm_position" in data.coords:
        position = data["arm_position"].values
        if position.ndim == 1:  # one problem is left, and its arms take their own order again
            arms = np.argsort(position)[np.count_nonzero(position < 0) :]
            data = data.drop_vars("arm_position").isel(arm=arms)
        else:
            data = data.isel(arm=(position >= 0).any(axis=0))
    if "group" in data.dims:
        data = data.isel(group=np.isin(data["group"], data["arm_group"]))
    if has_axis(data, "horizon"):
        rounds = slice(None, data["horizon"].values.max())
        data = data.sel(dict.fromkeys({"round", "step"} & set(data.dims), rounds))
    return data
