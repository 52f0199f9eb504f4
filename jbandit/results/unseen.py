"""What runs that are too rare to have been seen could do to a mean."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import xarray as xr

from jbandit.results.axes import at_horizon, has_axis
from jbandit.results.outputs import BUILT_IN
from jbandit.results.statistics import Interval, interval

_REGRETS = [output.name for output in BUILT_IN if "regret" in output.name]


class Unseen(NamedTuple):
    """The most that such runs could take from the mean, and add to it. NaN if no end is known."""

    less: xr.DataArray
    more: xr.DataArray


def chance_of_unseen(runs: int, confidence: float) -> float:
    """All n runs miss an event of chance p with the chance (1 − p)ⁿ. At 95%, p is under 3/n."""
    return 1 - (1 - confidence) ** (1 / runs)


def unseen(
    data: xr.Dataset, problems: Sequence[xr.Dataset], variable: str, confidence: float
) -> Unseen:
    """No run can lie outside the range that the horizon and the widest gap allow."""
    chance = chance_of_unseen(data.sizes["run"], confidence)
    mean = at_horizon(data, variable).mean("run", skipna=False)
    horizon = data["horizon"] if has_axis(data, "horizon") else data["round"].values[-1]
    most = horizon * _most_in_a_round(data, problems, variable)
    least = {"external_regret": -most, "stopped_at": 0}.get(variable, np.nan)
    least = 0 if variable in _REGRETS and variable != "external_regret" else least
    rooms = mean - least, most - mean
    return Unseen(*((chance * room.clip(0)).transpose(*mean.dims) for room in rooms))


def covering(
    data: xr.Dataset, problems: Sequence[xr.Dataset], variable: str, confidence: float
) -> Interval:
    """Student's interval for the final mean, widened by what unseen runs could do."""
    found = interval(at_horizon(data, variable), confidence)
    less, more = (x.fillna(0) for x in unseen(data, problems, variable, confidence))
    return found._replace(low=found.low - less, high=found.high + more)


def _most_in_a_round(
    data: xr.Dataset, problems: Sequence[xr.Dataset], variable: str
) -> xr.DataArray | float:
    if variable not in _REGRETS:
        return 1.0 if variable == "stopped_at" else np.nan
    widest, means = np.max([float(x.attrs.get("widest gap", 1)) for x in problems]), data["means"]
    stated = any("widest gap" in problem.attrs for problem in problems)
    widest = np.nan if any("unbounded" in problem.attrs for problem in problems) else widest
    if stated or not variable.startswith("regret") or "run" in means.dims:
        return widest  # as a prior, too, may draw wider gaps than the means show
    return (means.fillna(-np.inf).max("arm") - means.fillna(np.inf).min("arm")).where(
        np.isfinite, widest
    )
