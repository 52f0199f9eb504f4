"""Bounds as lines on a regret plot."""

import inspect
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import scipy.sparse
import xarray as xr

from jbandit.bounds import BOUNDS, FACTS
from jbandit.environments.gaussian import Gaussian
from jbandit.errors import InputError, suggestion
from jbandit.plot.series import DASHES
from jbandit.results.result import Result

BELOW_A_BOUND = "An asymptotic bound is a limit for long horizons, so a policy may lie below it."


class BoundLine:
    """One named bound, on a result's problems."""

    def __init__(self, result: Result, name: str, number: int) -> None:
        if name not in BOUNDS:
            raise InputError(f"there is no bound {name!r}; {suggestion(name, BOUNDS)}")
        self._result, self._name, self._problems = result, name, dict[object, dict[str, Any]]()
        self._needs = inspect.signature(BOUNDS[name]).parameters
        self.needs_epsilon, self.asymptotic = "epsilon" in self._needs, FACTS[name].asymptotic
        self.label = FACTS[name].title + " (asymptotic)" * self.asymptotic
        self.style: dict[str, Any] = {
            "color": "#555555",
            "linewidth": 1.1,
            "linestyle": DASHES[(number + 1) % len(DASHES)],
        }

    def at(self, point: Mapping[str, Any]) -> float:
        """`point` has the horizon, and the problem and ε wherever the result has several."""
        if isinstance(point["horizon"], list):
            raise InputError("a bound needs one horizon: choose it with sel(horizon=...)")
        if (problem := point.get("problem")) not in self._problems:
            self._problems[problem] = self._arguments(problem)
        more = {}
        if self.needs_epsilon:
            more["epsilon"], *others = self.epsilons(point)
            if others:
                raise InputError(f"the {self.label} needs one ε: choose it with sel(epsilon=...)")
        return BOUNDS[self._name](horizon=point["horizon"], **self._problems[problem], **more)

    def epsilons(self, point: Mapping[str, Any]) -> list[Any]:
        """Those at which the bound has a line."""
        if "epsilon" in point or not self.needs_epsilon:
            return [point.get("epsilon")]
        private = [data for data in self._result.values() if "epsilon" in data.coords]
        if not private:
            raise InputError("this bound depends on ε, and no policy in the result has one")
        return sorted({e for data in private for e in np.ravel(data.epsilon).tolist()})

    def _arguments(self, label: object) -> dict[str, Any]:
        result = self._result if label is None else self._result.sel(problem=label)
        means, problem = next(iter(result.values())).means, result.problems[0]
        if any("lower_is_better" in data.attrs for data in result.values()):
            raise InputError("the bounds are for rewards of which higher is better")
        if means.ndim > 1:
            raise InputError("a bound needs fixed means: choose one problem with sel(problem=...)")
        if FACTS[self._name].for_sets:
            return {"means": means.values, "choose": _size_of_sets(self._name, problem)}
        graph = {"graph": _adjacency(problem, means.size)} if "graph" in self._needs else {}
        return {"means": _rewards_for(self._name, problem, means.values)} | graph


def bound_lines(result: Result, names: Iterable[str]) -> list[BoundLine]:
    names = [names] if isinstance(names, str) else names
    return [BoundLine(result, name, number) for number, name in enumerate(names)]


def _rewards_for(name: str, problem: xr.Dataset, means: np.ndarray) -> Any:
    """What a bound takes for these rewards, if it holds for them."""
    kind, also = problem.attrs["rewards"], FACTS[name].also_for
    values = problem.get({"Table": "rows", "Log": "values"}.get(kind, ""))
    if kind == also == "Gaussian":
        return Gaussian(means, problem["sd"].values)
    if kind == "Bernoulli" or (values is not None and not (values % 1).any()):
        return means
    if also == "bounded" and not {"changing", "unbounded"} & problem.attrs.keys():
        return means
    raise InputError(f"the {name} bound does not hold for these {kind} rewards, so it is not drawn")


def _size_of_sets(name: str, problem: xr.Dataset) -> int:
    kinds = [problem.attrs.get(f"{part}.kind", "") for part in ("space", "environment.rewards")]
    if [kind.strip('"').rpartition(".")[2] for kind in kinds] != ["ArmSet", "Bernoulli"]:
        raise InputError(f"the {name} bound holds only for Sets(Bernoulli(means), choose=m)")
    return int(problem["space.size"])


def _adjacency(problem: xr.Dataset, arms: int) -> Any:
    first, second = problem.edges.values.T if "edges" in problem else np.zeros((2, 0), int)
    matrix = scipy.sparse.csr_array((np.ones(len(first)), (first, second)), shape=(arms, arms))
    return matrix + matrix.T
