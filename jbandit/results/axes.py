"""Reading the axes of one policy's Dataset."""

import itertools
import json
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import xarray as xr

from jbandit.core.errors import InputError, suggestion
from jbandit.results.outputs import TIMED_REGRETS


def parameters(data: xr.Dataset) -> list[str]:
    """The names of a policy's numeric parameters, swept or not."""
    return json.loads(data.attrs["parameters"])


def swept(data: xr.Dataset) -> list[str]:
    """The dimensions before the runs: problems, horizons and parameters."""
    return [str(dim) for dim in data["regret"].dims[:-2]]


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
    """The engine of all these points, or "fastest" if that chose differently among them."""
    return "leap" if leaps.all() else "fastest" if leaps.any() else "rounds"


def engines(data: xr.Dataset) -> xr.DataArray:
    """The name of the engine at each point."""
    leaps = data.get("leaps", data.attrs["engine"] == "leap")
    return xr.where(xr.ones_like(data["guarantee_epsilon"], bool) & leaps, "leap", "rounds")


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
