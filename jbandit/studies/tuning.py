"""Choosing a policy's parameters on some problems, and judging the choice on others."""

import dataclasses
import math
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from jbandit.core.environment import Environment
from jbandit.core.parameters import as_numbers
from jbandit.core.policy import Policy
from jbandit.core.sweeps import SETTING, Sweep, Together
from jbandit.errors import InputError, counted, suggestion
from jbandit.pytree import fields_of, is_static
from jbandit.results.axes import at_horizon, swept
from jbandit.results.measures import Mean, Measure, measure_of
from jbandit.results.result import Result
from jbandit.results.statistics import Estimate
from jbandit.results.titles import measure_words
from jbandit.simulation.simulate import simulate
from jbandit.studies.search import search

Problems = Environment | Sequence[Environment] | Mapping[Any, Environment]


@dataclasses.dataclass(frozen=True, repr=False)
class Tuning:
    """What `tune` found.

    Attributes:
        policy: the policy with the winning values.
        parameters: those values, by name.
        ratio: its measure over that of the baseline, or else of the policy as it was given. This
            is a geometric mean over the held-out problems, on seeds that the search never saw.
        comparison: the same for each of those problems, as `Result.compare` gives it.
        result: those runs, under the labels "tuned", "given" and "baseline".
        held_out: the labels of those problems. If it is empty, only the seeds were new.
        tried: every setting of every stage, with its runs and its score. The lowest is best.
        measure: what was tuned, and which way is better.
    """

    policy: Policy
    parameters: dict[str, float]
    ratio: Estimate
    comparison: pd.DataFrame
    result: Result
    held_out: list[Any]
    tried: pd.DataFrame
    measure: Measure = dataclasses.field(default_factory=Mean)

    def __repr__(self) -> str:
        values = ", ".join(f"{name} = {value:.3g}" for name, value in self.parameters.items())
        rival = "the baseline" if "baseline" in self.result else "the policy as given"
        where = counted(len(self.held_out), "held-out problem")
        worst = self.comparison["ratio"].agg("max" if self.measure.sign > 0 else "min")
        return (
            f"{self.policy.label} with {values} has {self.ratio} of the "
            f"{measure_words(self.measure.of)} of {rival},\n"
            f"on new seeds and {where if self.held_out else 'the problems that it was tuned on'}. "
            f"Its worst ratio is {worst:.3g}."
        )


def tune(
    policy: Policy,
    ranges: Mapping[str, Any],
    problems: Problems,
    *,
    horizon: Any,
    baseline: Policy | None = None,
    held_out: Problems | None = None,
    worst: bool = False,
    settings: int = 64,
    runs: int = 2000,
    seed: int = 0,
    engine: str = "auto",
    measure: str | Mean | None = None,
    progress: bool = True,
) -> Tuning:
    """Search for the parameters with the least regret, and judge them where they were not tuned.

    A *case* is a problem at one horizon and one value of anything else that the policy sweeps,
    such as ε. A setting's score is the geometric mean, over the cases, of its regret over the
    baseline's, or else over the best setting's in that case.

    Args:
        ranges: for each parameter, a tuple (low, high), or a list of the values to choose from.
            A range of positive numbers is searched on a logarithmic scale.
        problems: one, or a list or mapping of them. Every third from the second is held out.
        held_out: the problems to judge on, in the place of those. With [], only seeds are new.
        worst: score a setting by its worst case instead.
        settings: how many the first stage tries. Each later stage has half as many.
        runs: of each case in each stage, shared among its settings; and of the winner.
        measure: by default the regret that fits the problems. "reward" is maximised, and for a
            variable of your own, `Mean(of=name, better="higher")` says which way is better.

    Examples:
        >>> import jbandit as jb
        >>> problems = [jb.Problem(jb.Bernoulli([0.5 + gap, 0.5])) for gap in (0.1, 0.2, 0.4)]
        >>> tune(jb.AdaPUCB(1), {"alpha": (0.1, 4)}, problems, horizon=1000).ratio.high < 1
        True
    """
    if not isinstance(ranges, Mapping) or not ranges:
        raise InputError("tune needs the parameters to search, as in {'width': (0.1, 4)}")
    if listed := Sweep.of(policy).axis_of.keys() & ranges.keys():
        raise InputError(f"give the policy one value of {listed.pop()}, which is to be tuned")
    if isinstance(measure, Measure) and not isinstance(measure, Mean):
        raise InputError("tune compares means, and takes no quantile or chance")
    training, judging = _split(problems, held_out)
    rivals = {} if baseline is None else {"baseline": baseline}
    request: dict[str, Any] = {"horizon": horizon, "seed": seed, "checkpoints": []}
    request |= {"engine": engine, "progress": progress}

    def values(points: np.ndarray) -> np.ndarray:
        return np.column_stack(list(map(_spread, ranges.items(), points.T)))

    def score(points: np.ndarray, fresh: range) -> np.ndarray:
        rows, places = np.unique(values(points), axis=0, return_inverse=True)
        tried = _with_values(policy, Together(**dict(zip(ranges, rows.T, strict=True))))
        result = simulate({"tried": tried} | rivals, training, runs=fresh, **request)
        variable, sign = (found := measure_of(result, measure)).of, found.sign
        ours, *theirs = (at_horizon(data, variable).mean("run") for data in result.values())
        if not all((means > 0).all() for means in (ours, *theirs)):
            raise InputError(f"tune compares ratios, and the mean {variable} is not always above 0")
        ratios = ours**sign / (theirs[0] ** sign if theirs else (ours**sign).min(SETTING))
        cases = np.log(ratios.transpose(SETTING, ...).values.reshape(len(rows), -1))
        if not cases.size:
            raise InputError("the baseline sweeps none of the values that the policy does")
        return np.exp(cases.max(axis=1) if worst else cases.mean(axis=1))[places.ravel()]

    stages = search(score, len(ranges), settings, runs, seed)
    tried = pd.concat(
        pd.DataFrame(values(stage.points), columns=list(ranges))
        .assign(stage=number, runs=len(stage.runs), score=stage.scores)
        .drop_duplicates()
        for number, stage in enumerate(stages, start=1)
    )
    best = dict(zip(ranges, values(stages[-1].points)[0].tolist(), strict=True))
    entrants = {"tuned": _with_values(policy, best), "given": policy} | rivals
    result = simulate(entrants, judging or training, runs=runs, **request)
    variable, rival = (found := measure_of(result, measure)).of, list(result)[-1]
    cases = list(dict.fromkeys(swept(result["tuned"]) + swept(result[rival])))
    each = result.compare("tuned", rival, measure=variable)
    with warnings.catch_warnings(action="ignore"):  # which it has just given
        pooled = result.compare("tuned", rival, measure=variable, pool=cases)
    ratio = Estimate(*pooled.loc[0, ["ratio", "ratio_low", "ratio_high"]].tolist())
    tried = tried.reset_index(drop=True)
    return Tuning(entrants["tuned"], best, ratio, each, result, list(judging), tried, found)


def _split(problems: Problems, held_out: Problems | None) -> tuple[dict[Any, Any], dict[Any, Any]]:
    def labelled(some: Problems) -> dict[Any, Any]:
        if isinstance(some, Mapping):
            return dict(some)
        return dict(enumerate(some if isinstance(some, list | tuple) else [some]))

    every = labelled(problems)
    if held_out is not None:
        return every, labelled(held_out)
    judging = {label: every.pop(label) for label in list(every)[1::3]}
    return every, judging


def _spread(named: tuple[str, Any], shares: np.ndarray) -> np.ndarray:
    """A parameter's values at these shares of the way through its range."""
    name, given = named
    numbers = as_numbers(f"the range of {name}", given)
    if not isinstance(given, tuple) and len(numbers):
        return np.sort(numbers)[(shares * len(numbers)).astype(int).clip(max=len(numbers) - 1)]
    if len(numbers) != 2 or not -math.inf < numbers[0] < numbers[1] < math.inf:
        raise InputError(f"the range of {name} must be a finite (low, high), or a list of values")
    low, high = numbers
    spread = low * (high / low) ** shares if low > 0 else low + (high - low) * shares
    digits = 3 + int(math.log10(max(high, -low, high - low) / (high - low)))  # few, for a paper
    return np.clip([float(f"{x:.{digits}g}") for x in spread], low, high)


def _with_values(policy: Policy, values: Mapping[str, Any]) -> Policy:
    for name, value in values.items():
        places = _places(policy)
        if name not in places:
            advice = suggestion(name, places) if places else "it has none"
            raise InputError(f"{policy.label} has no numeric parameter {name!r}; {advice}")
        policy = _replaced(policy, places[name], value)
    return policy


def _places(policy: Policy) -> dict[str, tuple[str, ...]]:
    """The path to each parameter. One of an inner policy may have that field's name in front."""
    own = {f.name: vars(policy)[f.name] for f in fields_of(policy) if not is_static(f)}
    places: dict[str, tuple[str, ...]] = {k: (k,) for k in own if not isinstance(own[k], Policy)}
    for field, inner in own.items():
        for name, path in _places(inner).items() if isinstance(inner, Policy) else ():
            places.setdefault(name, (field, *path))
            places.setdefault(f"{field}_{name}", (field, *path))
    return places


def _replaced(policy: Policy, path: tuple[str, ...], value: Any) -> Policy:
    field, rest = path[0], path[1:]
    return policy.replace(**{field: _replaced(vars(policy)[field], rest, value) if rest else value})
