"""Reading the axes of one policy's Dataset, and keeping some of their values."""

import itertools
import json
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import xarray as xr

from jbandit.errors import InputError, listing, suggestion, warn
from jbandit.results.outputs import TIMED_REGRETS


def parameters(data: xr.Dataset) -> list[str]:
    """The names of a policy's numeric parameters, swept or not."""
    return json.loads(data.attrs["parameters"])


def swept(data: xr.Dataset) -> list[str]:
    """The dimensions before the runs: problems, horizons and parameters."""
    return [str(dim) for dim in data["regret"].dims[:-2]]


def axis_of(data: xr.Dataset, name: str) -> str:
    """The dimension along which a coordinate varies, or else its own name."""
    return str(data[name].dims[0]) if name in data.coords and data[name].ndim else name


def points(data: xr.Dataset, keep: str | None = None) -> Iterator[dict[str, Any]]:
    """Every combination of values along the swept dimensions, but for `keep`."""
    dims = [dim for dim in swept(data) if dim != keep]
    for point in itertools.product(*(data[dim].values.tolist() for dim in dims)):
        yield dict(zip(dims, point, strict=True))


def has_axis(data: xr.Dataset, name: str) -> bool:
    """Whether the experiment has this coordinate. A policy's parameter may share the name."""
    return name in data.coords and name not in parameters(data)


def at_horizon(data: xr.Dataset, variable: str = "regret") -> xr.DataArray:
    """A variable after the last round, which differs along a sweep of horizons."""
    values = data[variable]
    if "round" not in values.dims:
        return values
    if not has_axis(data, "horizon"):
        return values.isel(round=-1, drop=True)
    final = values.sel(round=data["horizon"].variable).drop_vars("round")
    return final.transpose(*(dim for dim in values.dims if dim != "round"))


def exists(values: xr.DataArray, data: xr.Dataset) -> xr.DataArray:
    """Which entries are not padding, for arms that a problem lacks or rounds past a horizon."""
    real = xr.ones_like(values, bool)
    if "arm_position" in values.coords:
        real &= data["arm_position"] >= 0
    if "group" in values.dims:
        real &= (data["arm_group"] == data["group"]).any("arm")
    if has_axis(data, "horizon"):
        for clock in {"round", "step"} & set(values.dims):
            real &= data[clock] <= data["horizon"]
    return real


def engine_name(leaps: np.ndarray) -> str:
    """The engine of all these points, or "fastest" if the faster one differs among them."""
    return "leap" if leaps.all() else "fastest" if leaps.any() else "rounds"


def engines(data: xr.Dataset) -> xr.DataArray:
    """The name of the engine at each point."""
    names = xr.where(data["leaps"], "leap", "rounds") if "leaps" in data else data.attrs["engine"]
    return xr.DataArray(names).broadcast_like(data["guarantee_epsilon"])


def chosen_measure(datasets: Mapping[str, xr.Dataset], wanted: str | None = None) -> str:
    """A variable with one number for each run. By default, the regret that fits the problem."""
    shared = [
        str(name)
        for name, values in next(iter(datasets.values())).data_vars.items()
        if values.dims[-2:] == ("run", "round") or values.dims[-1:] == ("run",)
        if values.dtype.kind in "biuf" and all(name in data for data in datasets.values())
    ]
    if wanted is None:
        return next(name for name in (*TIMED_REGRETS, "regret") if name in shared)
    if wanted not in shared:
        raise InputError(f"not every policy has a measure {wanted!r}; {suggestion(wanted, shared)}")
    return wanted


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
