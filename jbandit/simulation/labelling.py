"""Wrapping a request's output arrays as a labelled result that describes its experiment."""

import dataclasses
import json
import re
from typing import Any

import jax
import numpy as np
import xarray as xr

from jbandit import __version__
from jbandit.core.protocol import Policy
from jbandit.core.record import is_static
from jbandit.problems.problem import Problem
from jbandit.problems.rewards import Prior
from jbandit.results.result import Result
from jbandit.simulation.jobs import Arrays, World, output_layout
from jbandit.simulation.request import Entry, Request


def labelled(request: Request, worlds: list[World], outputs: list[Arrays]) -> Result:
    """A result whose variables are views of the outputs (problem × lane × …), one set an entry."""
    datasets = {
        entry.label: _dataset(request, entry, worlds, arrays)
        for entry, arrays in zip(request.entries, outputs, strict=True)
    }
    experiment = {"horizon": request.horizon, "seed": request.seed, "versions": _versions()}
    return Result(datasets, experiment, [_description(problem) for problem in request.problems])


def add_group_pulls(result: Result, problem: Problem) -> None:
    if problem.groups:
        by_group = np.argsort(problem.groups.part)
        starts = problem.groups.sizes.cumsum() - problem.groups.sizes
        for data in result.values():
            pulls = np.add.reduceat(data.pulls.values[..., by_group], starts, axis=-1)
            data["group_pulls"] = (*data.pulls.dims[:-1], "group"), pulls


def _versions() -> dict[str, str]:
    return {
        "jbandit": __version__,
        "jax": jax.__version__,
        "platform": jax.default_backend(),
    }


def _dataset(request: Request, entry: Entry, worlds: list[World], arrays: Arrays) -> xr.Dataset:
    sweep, problem, runs = entry.sweep, request.problems[0], len(request.runs)
    dims, shape = ("problem", *sweep.axes), (len(worlds), *sweep.shape)
    variables: dict[str, Any] = {
        name: ((*dims, "run", last), arrays[name].reshape(*shape, runs, length))
        for name, (last, length, _) in output_layout(request).items()
    }
    means = np.stack(np.broadcast_arrays(*(world.means for world in worlds)))
    variables["means"] = ("problem", "run", "arm") if means.ndim == 3 else ("problem", "arm"), means
    claims = [point.guarantee(setting) for setting in entry.settings for point in sweep]
    variables["guarantee_epsilon"] = dims, np.reshape([float(g.epsilon) for g in claims], shape)
    variables["guarantee_delta"] = dims, np.reshape([float(g.delta) for g in claims], shape)

    coords: dict[str, Any] = {"problem": request.problem_labels or [0], **sweep.values}
    coords |= {"run": request.runs, "round": request.checkpoints, "arm": list(problem.names)}
    if problem.groups:
        coords["group"] = list(problem.group_names)
        coords["arm_group"] = "arm", np.array(problem.group_names)[problem.groups.part]
    if request.record_pulls:
        coords["step"] = np.arange(1, request.horizon + 1)
    attributes = {
        "policy": sweep.policy.name,
        "parameters": json.dumps(list(sweep.values)),
        "options": json.dumps(_options(sweep.policy), default=_in_words),
        "engine": entry.engine,
        "notion": claims[0].notion,
    }
    data = xr.Dataset(variables, coords, attributes)
    return data if request.problem_labels else data.isel(problem=0, drop=True)


def _options(policy: Policy) -> dict[str, Any]:
    """The policy's fields that are not numeric parameters."""
    options = {}
    for field in dataclasses.fields(policy):  # type: ignore[arg-type]
        value = getattr(policy, field.name)
        if isinstance(value, Policy):
            options[field.name] = {"policy": value.name, "options": _options(value)}
        elif is_static(field):
            options[field.name] = value
    return options


def _in_words(value: object) -> str:
    """Name a function or an object in a way that is the same in every process."""
    if hasattr(value, "__qualname__"):
        return f"{value.__module__}.{value.__qualname__}"
    return re.sub(r" at 0x[0-9a-f]+", "", repr(value))


def _description(problem: Problem) -> xr.Dataset:
    """All that defines a problem. For a prior, the arrays are those of one fixed draw."""
    arrays: Arrays = {}
    attributes = {"rewards": type(problem.example).__name__, "feedback": problem.feedback}
    if isinstance(problem.rewards, Prior):
        attributes["prior"] = _in_words(problem.rewards.sample)
    for name, value in problem.example.describe().items():
        if isinstance(value, np.ndarray | np.number | float | int):
            arrays[name] = np.asarray(value)
        elif value != ():
            attributes[name] = json.dumps(value, default=_in_words)
    if problem.graph:
        first, second = problem.graph.matrix().nonzero()
        arrays["edges"] = np.stack([first, second], axis=1)[first < second].astype(np.int32)
    if problem.groups:
        arrays["group_of_arm"] = problem.groups.part
    variables = {
        name: ([f"{name}_{axis}" for axis in range(array.ndim)], array)
        for name, array in arrays.items()
    }
    return xr.Dataset(variables, attrs=attributes)
