"""Bounds as lines on a regret plot."""

import inspect
from collections.abc import Iterable
from typing import Any

import numpy as np
import scipy.sparse
import xarray as xr

from jbandit.bounds import BOUNDS, FOR_ANY_BOUNDED, FOR_GAUSSIAN
from jbandit.core.errors import InputError, suggestion
from jbandit.plot.style import DASHES
from jbandit.problems.gaussian import Gaussian
from jbandit.results.result import Result


class Limit:
    """One named bound, on a result's problem."""

    def __init__(self, result: Result, name: str, number: int) -> None:
        if name not in BOUNDS:
            raise InputError(f"there is no bound {name!r}; {suggestion(name, BOUNDS)}")
        means = next(iter(result.values())).means
        if means.ndim > 1:
            raise InputError("a bound needs fixed means: choose one problem with sel(problem=...)")
        self._bound = BOUNDS[name]
        needs = inspect.signature(self._bound).parameters
        self._fixed = {"means": _rewards_for(name, result.problems[0], means.values)}
        if "graph" in needs:
            self._fixed["graph"] = _adjacency(result, means.size)
        self.needs_epsilon = "epsilon" in needs
        asymptotic = str(self._bound.__doc__).startswith("Asymptotic")
        self.label = f"{name} bound" + " (asymptotic)" * asymptotic
        self.style: dict[str, Any] = {
            "color": "#555555",
            "linewidth": 1.1,
            "linestyle": DASHES[(number + 1) % len(DASHES)],
        }

    def __call__(self, horizon: int, epsilon: float | None) -> float:
        more = {"epsilon": epsilon} if self.needs_epsilon else {}
        return self._bound(horizon=horizon, **self._fixed, **more)


def _rewards_for(name: str, problem: xr.Dataset, means: np.ndarray) -> Any:
    """What a bound takes for these rewards, if it holds for them."""
    kind = problem.attrs["rewards"]
    values = problem.get({"Table": "rows", "Log": "values"}.get(kind, ""))
    if kind == "Gaussian" and name in FOR_GAUSSIAN:
        return Gaussian(means, problem["sd"].values)
    if kind == "Bernoulli" or (values is not None and not (values % 1).any()):
        return means
    if name in FOR_ANY_BOUNDED and not {"changing", "unbounded"} & problem.attrs.keys():
        return means
    raise InputError(f"the {name} bound does not hold for these {kind} rewards, so it is not drawn")


def limits(result: Result, names: Iterable[str]) -> list[Limit]:
    names = [names] if isinstance(names, str) else names
    return [Limit(result, name, number) for number, name in enumerate(names)]


def epsilons(result: Result) -> list[float]:
    """Every ε in a result, for the bounds that depend on it."""
    found = {
        e for d in result.values() if "epsilon" in d.coords for e in np.ravel(d.epsilon).tolist()
    }
    if not found:
        raise InputError("this bound depends on ε, and no policy in the result has one")
    return sorted(found)


def _adjacency(result: Result, arms: int) -> Any:
    problem = result.problems[0]
    first, second = problem.edges.values.T if "edges" in problem else np.zeros((2, 0), int)
    matrix = scipy.sparse.csr_array((np.ones(len(first)), (first, second)), shape=(arms, arms))
    return matrix + matrix.T
