"""Joining results of one experiment, and the settings in which they must agree."""

import hashlib
import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import xarray as xr

from jbandit.errors import InputError, warn
from jbandit.results.axes import axis_of, engine_name, engines, has_axis, parameters
from jbandit.results.result import Result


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
    notes = joined_notes([result.experiment for result in results])
    return Result(datasets, first.experiment | notes, first.problems)


def joined_notes(notes: Iterable[Mapping[str, Any]]) -> dict[str, Any]:
    """How the parts of an experiment were played, in sum. Two backends are called "both"."""
    seconds, timings = Counter[str](), defaultdict[str, Counter[str]](Counter)
    backends: dict[str, str] = {}
    for part in notes:
        seconds.update(part.get("seconds", {}))
        for label, times in part.get("timings", {}).items():
            timings[label].update(times)
        for label, backend in part.get("backends", {}).items():
            backends[label] = backend if backends.get(label, backend) == backend else "both"
    by_policy = {label: dict(times) for label, times in timings.items()}
    return {"seconds": dict(seconds), "backends": backends, "timings": by_policy}


def _join(label: str, pieces: list[xr.Dataset]) -> xr.Dataset:
    _require_same([policy_settings(label, piece) for piece in pieces])
    # A result from an older release may lack a variable that the others have.
    if any(piece.attrs["engine"] != "none" for piece in pieces):
        pieces = [piece.assign(leaps=engines(piece) == "leap") for piece in pieces]
    pieces = [p.drop_vars([n for n in p if any(n not in q for q in pieces)]) for p in pieces]
    first = pieces[0]
    axes = {name: axis_of(first, name) for name in (*parameters(first), "run")}
    if any(axis_of(piece, name) != axes[name] for piece in pieces for name in axes):
        raise InputError(f"{label} has parameters that go Together in only some of the results")
    varying = dict.fromkeys(
        axes[name]
        for name in ("run", *parameters(first))
        if any(not np.array_equal(piece[name], first[name]) for piece in pieces)
    )
    if not varying:  # the same runs again, such as a baseline that came with each half of a sweep
        return first
    if len(varying) > 1:
        raise InputError(f"{label} differs in {' and '.join(varying)}; join along one at a time")
    (dim,) = varying
    if dim == "run":
        _require_same([{f"{label}'s engine": _engines(piece)} for piece in pieces])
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
    order = ["problem", *["horizon"] * has_axis(first, "horizon"), *dict.fromkeys(axes.values())]
    return joined.sortby(dim).transpose(*order, ..., missing_dims="ignore")


def _require_same(settings: list[dict[str, str]]) -> None:
    for other in settings[1:]:
        if found := difference(settings[0], other):
            raise InputError(f"these results cannot be joined: they differ in {found}")


def shared_settings(result: Result) -> dict[str, str]:
    """What all the policies of a result have in common, but for the runs."""
    first = next(iter(result.values()))
    settings = {
        "the horizon": str(result.experiment["horizon"]),
        "the seed": str(result.experiment["seed"]),
        "the checkpoints": _brief(first["round"].values),
        "the arms": _brief(first["arm"].values),
        "record_pulls": str("step" in first.coords),
        "the problems": _brief(first["problem"].values) if "problem" in first.coords else "one",
    }
    if "arm_position" in first.coords:
        settings["the arms of each problem"] = _brief(first["arm_position"].values)
    for number, problem in enumerate(result.problems):
        name = "the problem" if len(result.problems) == 1 else f"problem {number}"
        settings |= {
            f"{name}'s {key}": str(value)
            for key, value in problem.attrs.items()
            if key != "sources"
        }  # a file may move
        settings |= {
            f"{name}'s {key}": (digest if may_be_rows(str(key), x.values) else _brief)(x.values)
            for key, x in problem.items()
        }
    return settings


def policy_settings(label: str, data: xr.Dataset) -> dict[str, str]:
    """What a policy is, but for its parameters' values and the engine at each of them."""
    return {f"{label}'s {key}": str(value) for key, value in data.attrs.items() if key != "engine"}


def _engines(data: xr.Dataset) -> str:
    return (
        _brief(engines(data).values) if data.attrs["engine"] == "fastest" else data.attrs["engine"]
    )


def all_settings(result: Result) -> dict[str, str]:
    settings = shared_settings(result) | {"the policies": ", ".join(result)}
    for label, data in result.items():
        settings |= policy_settings(label, data) | {"the runs": _brief(data["run"].values)}
        settings[f"{label}'s engine"] = _engines(data)
        for name in parameters(data):
            in_step = " in step" * (axis_of(data, name) != name)
            settings[f"{label}'s {name}"] = _brief(data[name].values) + in_step
    return settings


def difference(old: dict[str, str], new: dict[str, str]) -> str | None:
    """The first setting that differs, in words."""
    unchecked = []
    for name in new | old:
        first, second = (without_layout(side.get(name, "none")) for side in (old, new))
        if first == second:
            continue
        if not name.endswith(" code"):
            return f"{name}: {first} against {second}"
        # It is "source: digests", and a file of format 1 has none. A selection keeps its sweep's.
        ours, theirs = set(first.split()), set(second.split())
        if first.partition(":")[0] != second.partition(":")[0]:
            unchecked.append(name)
        elif not (ours <= theirs or theirs <= ours):
            return f"{name}: a function, or a value that it reads, is not the same"
    if unchecked:
        warn(
            f"{' and '.join(unchecked)} could be compared by name only, since one side comes from "
            "another version of jbandit or JAX, or calls back into Python; make sure that it has "
            "not changed"
        )
    return None


def without_layout(text: str) -> str:
    """Drop the modules from the names of jbandit's own things, since those may move."""
    return re.sub(r"\bjbandit(\.[a-z_]\w*)*\.(?=\w)", "jbandit.", text)


def may_be_rows(name: str, values: np.ndarray) -> bool:
    """Whether an array of a problem could hold people's data. Every result has the means."""
    return values.ndim > 0 and not name.endswith("means")


def digest(values: np.ndarray) -> str:
    """What tells an array from any other, and shows none of its values."""
    is_text = values.dtype.kind in "OU"
    content = json.dumps(values.tolist()).encode() if is_text else values.astype(float).tobytes()
    return f"shape {values.shape}, digest {hashlib.sha256(content).hexdigest()[:16]}"


def _brief(values: np.ndarray) -> str:
    """Short values in full; long ones as their ends and a digest."""
    if values.size <= 12:
        return str(values.tolist())
    return f"values from {values.flat[0]} to {values.flat[-1]} ({digest(values)})"
