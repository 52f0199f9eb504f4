"""Joining results of one experiment."""

from collections.abc import Iterable

import numpy as np
import xarray as xr

from jbandit.core.errors import InputError
from jbandit.results.axes import engine_name, has_axis, parameters
from jbandit.results.result import Result
from jbandit.results.settings import difference, policy_settings, shared_settings


def concat(results: Iterable[Result]) -> Result:
    """Join results that differ in their runs, their policies or one parameter's values.

    They must share the problem, the horizon, the checkpoints and the seed. To add runs, keep the
    seed and pass `runs=range(1000, 2000)` to `simulate`.
    """
    results = list(results)
    if not results or not all(isinstance(result, Result) for result in results):
        raise InputError("concat takes a list of one or more results")
    _require_same([shared_settings(result) for result in results])
    labels = dict.fromkeys(label for result in results for label in result)
    datasets = {label: _join(label, [r[label] for r in results if label in r]) for label in labels}
    first = results[0]
    seconds = {
        stage: sum(result.experiment["seconds"][stage] for result in results)
        for stage in first.experiment["seconds"]
    }
    return Result(datasets, first.experiment | {"seconds": seconds}, first.problems)


def _join(label: str, pieces: list[xr.Dataset]) -> xr.Dataset:
    _require_same([policy_settings(label, piece) for piece in pieces])
    # A result from an older release may lack a variable that the others have.
    pieces = [p.drop_vars([n for n in p if any(n not in q for q in pieces)]) for p in pieces]
    first = pieces[0]
    varying = [
        name
        for name in ("run", *parameters(first))
        if any(not np.array_equal(piece[name], first[name]) for piece in pieces)
    ]
    if not varying:  # the same runs again, such as a baseline that came with each half of a sweep
        return first
    if len(varying) > 1:
        raise InputError(f"{label} differs in {' and '.join(varying)}; join along one at a time")
    (dim,) = varying
    values = np.concatenate([np.atleast_1d(piece[dim]) for piece in pieces])
    if len(np.unique(values)) < len(values):
        raise InputError(f"{label} has a {dim} in two of the results, which would count it twice")
    # Means belong to the problem, and vary only by run; guarantees do not vary by run.
    along = [
        name
        for name, array in first.items()
        if (dim in array.dims if dim == "run" else name != "means")
    ]
    joined = xr.concat(
        pieces, dim, data_vars=along, coords="minimal", compat="override", join="exact"
    )
    if dim != "run":  # xarray repeats it along a parameter that had one value
        joined["means"] = first["means"].variable
    if "leaps" in joined:
        joined.attrs = joined.attrs | {"engine": engine_name(joined["leaps"].values)}
    order = ["problem", *["horizon"] * has_axis(first, "horizon"), *parameters(first), "run"]
    return joined.sortby(dim).transpose(*order, ..., missing_dims="ignore")


def _require_same(settings: list[dict[str, str]]) -> None:
    for other in settings[1:]:
        if found := difference(settings[0], other):
            raise InputError(f"these results cannot be joined: they differ in {found}")
