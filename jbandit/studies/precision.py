"""Adding runs until every mean is known well enough."""

from typing import Any

import numpy as np

from jbandit.errors import InputError, warn
from jbandit.limits import MAX_NUMBERS, MAX_RUNS, whole_number
from jbandit.results.axes import chosen_measure
from jbandit.results.join import concat
from jbandit.results.result import Result
from jbandit.results.storage import writable_result
from jbandit.results.unseen import covering
from jbandit.simulation.simulate import simulate


def simulate_until(
    policies: Any,
    problem: Any,
    *,
    precision: float,
    runs: int = 100,
    max_runs: int = 100_000,
    confidence: float = 0.95,
    measure: str | None = None,
    **request: Any,
) -> Result:
    """As `simulate`, but add runs until every final mean is known to this share of itself.

    What counts is the upper end of the interval, which allows for rare bad runs that the sample
    may have missed. It warns if it ends at the limit.

    Args:
        precision: such as 0.05, for 5%.
        runs: how many to start with.
        max_runs: the limit.
        request: the other arguments of `simulate`, but for `resume`.

    Examples:
        >>> import jbandit as jb
        >>> problem = jb.Problem(jb.Bernoulli([0.75, 0.5]))
        >>> row = simulate_until(jb.UCB1(), problem, horizon=1000, precision=0.02).summary().iloc[0]
        >>> bool(row.runs > 100 and row.high <= 1.02 * row["mean"])
        True
    """
    if not 0 < precision < 1:
        raise InputError(f"precision is a share of the mean, such as 0.05, not {precision:g}")
    if request.pop("resume", False):
        raise InputError("a precision cannot be resumed; ask for a number of runs")
    most = whole_number("max_runs", max_runs, 2, MAX_RUNS)
    runs = whole_number("the number of runs", runs, 2, most, "; raise max_runs")
    path = None if (out := request.pop("out", None)) is None else writable_result(out)
    result = simulate(policies, problem, runs=runs, **request)
    numbers = sum(x.size for data in result.values() for x in data.values() if "run" in x.dims)
    most = min(most, MAX_NUMBERS * runs // numbers)
    while (reached := _reached(result, measure, confidence)) > precision and runs < most:
        more = range(runs, runs := min(int(runs * np.clip(reached / precision, 1.5, 10)), most))
        result = concat([result, simulate(policies, problem, runs=more, **request)])
    if reached > precision:
        warn(
            f"after {runs:,} runs, the limit, a mean is known only to {reached:.1%}, counting what "
            "unseen runs could add; raise max_runs, or ask for fewer checkpoints or less precision"
        )
    if path:
        result.save(path)
    return result


def _reached(result: Result, measure: str | None, confidence: float) -> float:
    variable, shares = chosen_measure(result, measure), []
    for data in result.values():
        found = covering(data, result.problems, variable, confidence)
        shares.append(((found.high - found.mean) / abs(found.mean)).fillna(0).max().item())
    return max(shares)
