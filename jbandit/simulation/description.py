"""A request as a result with no outputs yet: all that a resume or a join must compare."""

import dataclasses
import json
import re
from typing import Any

import jax
import numpy as np
import xarray as xr

from jbandit import __version__
from jbandit._jax.tracing import Code
from jbandit.checks.claims import for_each_person, only_claimed
from jbandit.core.abilities import declared
from jbandit.core.environment import Environment
from jbandit.core.parameters import PerArm, PerLook
from jbandit.core.policy import Policy, abilities, with_inner
from jbandit.core.setting import Support
from jbandit.core.sweeps import SETTING, Sweep
from jbandit.core.traits import traits
from jbandit.environments.changing import Changing
from jbandit.environments.classification import DrawsRows
from jbandit.environments.data import Log, Table
from jbandit.environments.linear import Linear
from jbandit.environments.problem import Problem
from jbandit.environments.rewards import Prior, Rewards
from jbandit.pytree import Record, fields_of, is_static
from jbandit.results.axes import engine_name
from jbandit.results.join import digest, may_be_rows, without_layout
from jbandit.results.result import Result
from jbandit.results.titles import symbol
from jbandit.simulation.hardware import usable_devices
from jbandit.simulation.request import Entry, Request

_DRAWS_OF_A_PRIOR = 64


def described(request: Request) -> Result:
    grid = request.grid
    versions = {
        "jbandit": __version__,
        "jax": jax.__version__,
        "platform": "cpu" if request.backend == "native" else usable_devices()[0].platform,
    }
    horizon = grid.horizons if grid.sweeps_horizon else grid.horizons[0]
    means = _means(request)
    return Result(
        {entry.label: _policy(request, entry, means) for entry in request.entries},
        {"horizon": horizon, "seed": request.seed, "versions": versions},
        [_problem(problem, _problem_code(problem, request)) for problem in grid.problems],
    )


def _means(request: Request) -> xr.Variable:
    """They vary by run only under a prior, and by horizon only on a table."""
    grid, by_run = request.grid, any(scenario.by_run for scenario in request.scenarios)
    means = np.full((len(request.scenarios), *[len(request.runs)] * by_run, len(grid.arms)), np.nan)
    for row, scenario in zip(means, request.scenarios, strict=True):
        row[..., grid.places(scenario.problem)["arm"]] = scenario.means
    shape = *map(len, grid.swept.values()), *means.shape[1:]
    variable = xr.Variable((*grid.swept, *["run"] * by_run, "arm"), means.reshape(shape))
    if grid.sweeps_horizon and variable.broadcast_equals(first := variable.isel(horizon=0)):
        return first
    return variable


def _policy(request: Request, entry: Entry, means: xr.Variable) -> xr.Dataset:
    grid, sweep = request.grid, entry.sweep
    can = abilities(sweep.policy)
    dims, shape = (*grid.swept, *sweep.axes), (*map(len, grid.swept.values()), *sweep.shape)
    claims = [
        for_each_person(point, setting, scenario.census.rounds)
        for setting, scenario in zip(entry.settings, request.scenarios, strict=True)
        for point in sweep.points(setting.names)
    ]
    variables: dict[str, Any] = {
        "means": means,
        "leaps": (dims, entry.leaps.reshape(shape)),
        "guarantee_epsilon": (dims, np.reshape([float(claim.epsilon) for claim in claims], shape)),
        "guarantee_delta": (dims, np.reshape([float(claim.delta) for claim in claims], shape)),
    }
    if any(abilities(policy).budget == "rho" for policy in with_inner(sweep.policy)) or any(
        c.is_zcdp for c in claims
    ):
        variables["guarantee_rho"] = dims, np.reshape([claim.stated_rho for claim in claims], shape)
    if entry.settings[0].control is not None and can.reasons:
        names = np.array([s.names[s.control] for s in entry.settings], object)
        variables["control_arm"] = dims, names.repeat(sweep.size).reshape(shape)
    coordinates = {**grid.swept, **_parameters(sweep), "run": request.runs, **grid.coordinates()}
    coordinates |= {dim: np.arange(n) for o in entry.outputs for dim, n in o.own_axes.items()}
    recordings = dict(request.recorder.recordings)
    if (code := _code(entry, "policy")) or not can.proved:
        marks = [
            only_claimed(point, setting, scenario.problem)
            for setting, scenario in zip(entry.settings, request.scenarios, strict=True)
            for point in sweep.points(setting.names)
        ]
        variables["guarantee_claimed"] = dims, np.reshape(marks, shape)
    attributes = {
        "policy": sweep.policy.name,
        "parameters": json.dumps(list(sweep.values)),
        "options": json.dumps(_options(sweep.policy), default=_stable_name),
        "revision": max(abilities(policy).revision for policy in with_inner(sweep.policy)) or None,
        "engine": engine_name(entry.leaps),
        "notion": claims[0].notion,
        "protects": claims[0].protects if can.sees_context else None,
        "lower_is_better": "yes" if can.minimises else None,
        "reasons": json.dumps(can.reasons) if can.reasons else None,
        "code": code,
        "records": json.dumps(sorted(recordings)) if recordings else None,
        "recording code": _code(
            entry, "records", sorted((k, r.final, r.dims) for k, r in recordings.items())
        ),
    }
    return xr.Dataset(variables, coordinates, _given(attributes))


def _stated(*things: object) -> str:
    """A trace has jbandit's own code in it too."""
    return f"jbandit {__version__}, {Code.of(*things)}"


def _code(entry: Entry, part: str, *more: object) -> str | None:
    """A digest for each scenario, with the setting's arrays, which `prepare` may have made."""
    if part not in (entry.settings[0]._code or {}):
        return None
    settings = (setting.replace(horizon=None) for setting in entry.settings)
    found = [_stated((x._code or {})[part], jax.tree.leaves(x), *more) for x in settings]
    digests = sorted({one.rpartition(" ")[2] for one in found})
    return " ".join([found[0].rpartition(" ")[0], *digests])


def _problem_code(problem: Problem, request: Request) -> str | None:
    """What runs in NumPy is known by its answers: a model's means, and a prior's first draws."""
    place = next(n for n, one in enumerate(request.scenarios) if one.problem is problem)
    traced = (request.entries[0].settings[place]._code or {}).get("environment")
    if isinstance(prior := problem.rewards, Prior):
        draws = (jax.tree.leaves(prior.for_run(0, run)) for run in range(_DRAWS_OF_A_PRIOR))
        return _stated(traced, *map(Code.of, draws))
    return _stated(traced, request.scenarios[place].means) if traced else None


def _parameters(sweep: Sweep) -> dict[str, Any]:
    """As coordinates. A setting is labelled by its values, with the digits that tell it apart."""
    found = {k: (sweep.axis_of[k], x) if x.ndim else x for k, x in sweep.values.items()}
    rows = list(zip(*(sweep.values[name] for name in sweep.in_step), strict=True))
    for digits in (4, 8, 17) if rows else ():
        labels = [
            ", ".join(
                f"{symbol(k)} = {x:.{digits}g}" for k, x in zip(sweep.in_step, row, strict=True)
            )
            for row in rows
        ]
        if len(set(labels)) == len(labels):
            return {SETTING: labels} | found
    return found


def _static(policy: Policy) -> dict[str, Any]:
    values = ((field, vars(policy)[field.name]) for field in fields_of(policy) if is_static(field))
    return {f.name: x for f, x in values if not (f.metadata.get("quiet") and x == f.default)}


def _options(policy: Policy) -> dict[str, Any]:
    """The policy's fields that cannot be swept."""
    options, static = dict[str, Any](), _static(policy)
    for field in fields_of(policy):
        value = vars(policy)[field.name]
        if isinstance(value, Policy):
            options[field.name] = {"policy": value.name, "options": _options(value)}
        elif isinstance(value, PerArm):
            names = value.names or map(str, range(len(value.values)))
            options[field.name] = dict(zip(names, value.values.tolist(), strict=True))
        elif isinstance(value, PerLook):
            options[field.name] = value.values.tolist()
        elif field.name in static:
            options[field.name] = value
    return options


def _problem(problem: Problem, code: str | None) -> xr.Dataset:
    """All that defines a problem. For a prior, the arrays are those of one fixed draw."""
    arrays: dict[str, np.ndarray] = {}
    attributes: dict[str, Any] = {
        "rewards": type(problem.example).__name__,
        "feedback": problem.feedback,
    }
    if isinstance(problem.example, Changing | Environment):
        attributes["changing"] = "yes"
    if (has := traits(problem)).widest_gap != 1 or has.own_regret:
        attributes["widest gap"] = f"{has.widest_gap:g}"
    if problem.support is Support.UNBOUNDED:
        attributes["unbounded"] = "yes"
    if isinstance(problem.rewards, Prior):
        attributes["prior"] = _stable_name(problem.rewards.sample)
    private = _has_rows(model := problem.example)
    for name, value in (model.describe() if isinstance(model, Rewards) else _parts(model)).items():
        if isinstance(value, np.ndarray) and private and may_be_rows(name, value):
            attributes[name] = digest(value)
        elif isinstance(value, np.ndarray | np.number | float | int):
            arrays[name] = np.asarray(value)
        elif value != ():
            attributes[name] = json.dumps(value, default=_stable_name)
    if problem.sources:
        attributes["sources"] = json.dumps(list(map(dataclasses.asdict, problem.sources)))
    if problem.graph:
        first, second = problem.graph.matrix().nonzero()
        arrays["edges"] = np.stack([first, second], axis=1)[first < second].astype(np.int32)
    if problem.groups:
        arrays["group_of_arm"] = np.asarray(problem.groups.part)
    variables = {
        name: ([f"{name}_{axis}" for axis in range(array.ndim)], array)
        for name, array in arrays.items()
    }
    return xr.Dataset(variables, attrs=_given({"code": code} | attributes))


def _has_rows(model: Record) -> bool:
    """People share result files, so those never hold what may be a person's data."""
    inside = jax.tree.leaves(list(vars(model).values()), lambda x: isinstance(x, Record))
    if not declared(type(model)).built_in or isinstance(model, Table | Log | DrawsRows):
        return True
    pooled = isinstance(model, Linear) and np.ndim(model.features) == 3
    return pooled or any(_has_rows(part) for part in inside if isinstance(part, Record))


def _parts(record: Record, prefix: str = "") -> dict[str, Any]:
    """An environment's arrays and constants, named by their places in it."""
    parts: dict[str, Any] = {}
    for field in fields_of(record):
        value = vars(record)[field.name]
        leaves = (
            [value] if is_static(field) else jax.tree.leaves(value, lambda x: isinstance(x, Record))
        )
        for number, leaf in enumerate(leaves):
            name = prefix + field.name + f".{number}" * (len(leaves) > 1)
            if isinstance(leaf, Record):
                parts |= {f"{name}.kind": type(leaf)} | _parts(leaf, f"{name}.")
            else:
                parts[name] = leaf if is_static(field) else np.asarray(leaf)
    return parts


def _given(attributes: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in attributes.items() if value is not None}


def _stable_name(value: object) -> str:
    """Name a function or an object in a way that is the same in every process."""
    if name := getattr(value, "__qualname__", None):
        return without_layout(f"{value.__module__}.{name}")
    return re.sub(r" at 0x[0-9a-f]+", "", repr(value))
