"""The settings that decide a result's numbers, in a form that can be compared and stored."""

import hashlib
import json

import numpy as np
import xarray as xr

from jbandit.core.errors import warn
from jbandit.results.axes import parameters
from jbandit.results.result import Result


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
        settings |= {f"{name}'s {key}": _brief(array.values) for key, array in problem.items()}
    return settings


def policy_settings(label: str, data: xr.Dataset) -> dict[str, str]:
    """What a policy is, but for its parameters' values."""
    attributes = data.attrs | ({"engine": "fastest"} if "leaps" in data else {})
    return {f"{label}'s {key}": str(value) for key, value in attributes.items()}


def all_settings(result: Result) -> dict[str, str]:
    settings = shared_settings(result) | {"the policies": ", ".join(result)}
    for label, data in result.items():
        settings |= policy_settings(label, data) | {"the runs": _brief(data["run"].values)}
        for name in parameters(data):
            settings[f"{label}'s {name}"] = _brief(data[name].values)
    return settings


def difference(old: dict[str, str], new: dict[str, str]) -> str | None:
    """The first setting that differs, in words."""
    unchecked = []
    for name in new | old:
        first, second = old.get(name, "none"), new.get(name, "none")
        if first == second:
            continue
        if not name.endswith(" code"):
            return f"{name}: {first} against {second}"
        # A fingerprint is "Python 3.x: digest", and a file of format 1 has none.
        if first.partition(":")[0] == second.partition(":")[0]:
            return f"{name}: a function, or a value that it reads, is not the same"
        unchecked.append(name)
    if unchecked:
        warn(
            f"{' and '.join(unchecked)} could be compared by name only, since one side comes from "
            "another version of jbandit or Python; make sure that it has not changed"
        )
    return None


def _brief(values: np.ndarray) -> str:
    """Short values in full; long ones as their ends and a digest."""
    flat = values.ravel()
    if flat.size <= 12:
        return str(values.tolist())
    is_text = values.dtype.kind in "OU"
    content = json.dumps(flat.tolist()).encode() if is_text else flat.astype(float).tobytes()
    digest = hashlib.sha256(content).hexdigest()[:16]
    return f"{flat.size:,} values from {flat[0]} to {flat[-1]} (digest {digest})"
