"""What a summary, a table or a plot says about the runs: a mean, a quantile or a chance."""

import abc
import dataclasses
import math
from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
import xarray as xr

from jbandit.errors import InputError
from jbandit.results.axes import chosen_measure
from jbandit.results.outputs import BUILT_IN
from jbandit.results.statistics import (
    Interval,
    band,
    clopper_pearson,
    errors_in,
    quantiles_of,
)
from jbandit.results.titles import measure_words

_BETTER: dict[str, Any] = {output.name: "lower" for output in BUILT_IN if "regret" in output.name}
_BETTER |= {"stopped_at": "lower", "reward": "higher", "cost": "lower", "loss": "lower"}


@dataclasses.dataclass(frozen=True)
class Measure(abc.ABC):
    of: str = dataclasses.field(default="", kw_only=True)
    better: Literal["lower", "higher", None] = dataclasses.field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        if self.better not in ("lower", "higher", None):
            raise InputError(f"better must be 'lower' or 'higher', not {self.better!r}")

    @property
    def sign(self) -> int:
        """1 if lower is better, and −1 if higher is."""
        if self.better is None:
            raise InputError(
                f"is a lower or a higher {self.of!r} better? Say so, as in "
                f"measure=jbandit.Mean(of={self.of!r}, better='higher')"
            )
        return 1 if self.better == "lower" else -1

    @abc.abstractmethod
    def estimate(self, values: xr.DataArray, confidence: float) -> Interval: ...

    def spread(self, confidence: float) -> str:
        """What lies between the ends of an estimate."""
        return f"with {100 * confidence:g}% intervals"

    @property
    @abc.abstractmethod
    def words(self) -> str: ...


class Mean(Measure):
    """A `measure=`: a variable's mean. Its name alone means the same.

    Attributes:
        of: the variable; by default the regret that fits the problem.
        better: "lower" or "higher", for `tune` and for `bold="best"`. It is known for regrets,
            "stopped_at", "reward", "cost" and "loss". `Quantile` and `Above` take it too.
    """

    def estimate(self, values: xr.DataArray, confidence: float) -> Interval:
        return band(values, confidence)

    def spread(self, confidence: float) -> str:
        return f"± {errors_in(confidence):.3g} standard errors"

    @property
    def words(self) -> str:
        return f"mean {measure_words(self.of)}"


@dataclasses.dataclass(frozen=True)
class Quantile(Measure):
    """A `measure=`: the regret that this share of the runs stays within.

    Its interval lies between two of the runs, and is open where there are too few for that.

    Attributes:
        share: such as 0.5 for the median, or 0.99.
        of: another variable than the regret, such as "stopped_at".
    """

    share: float

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 0 < self.share < 1:
            raise InputError(f"a quantile's share lies between 0 and 1, as 0.95, not {self.share}")

    def estimate(self, values: xr.DataArray, confidence: float) -> Interval:
        found = quantiles_of(values.transpose(..., "run").values, self.share, confidence)
        value, low, high = (values.isel(run=0, drop=True).copy(data=x) for x in found)
        return Interval(value, value * np.nan, low, high)

    @property
    def words(self) -> str:
        return f"{100 * self.share:.10g}% quantile of {measure_words(self.of)}"


@dataclasses.dataclass(frozen=True)
class Above(Measure):
    """A `measure=`: the chance that a run's regret is above a level, with an exact interval.

    Attributes:
        level: the regret that counts as a bad run.
        of: another variable than the regret, such as "stopped_at".
    """

    level: float

    def __post_init__(self) -> None:
        super().__post_init__()
        if math.isnan(self.level):
            raise InputError("the level is NaN")

    def estimate(self, values: xr.DataArray, confidence: float) -> Interval:
        hits, runs = (values > self.level).sum("run"), values.sizes["run"]
        ends = np.vectorize(clopper_pearson, excluded={1, 2})(hits.values, runs, confidence)
        found = hits / runs, hits * np.nan, *(hits.copy(data=end) for end in ends)
        return Interval(*(x.where(values.notnull().all("run")) for x in found))

    @property
    def words(self) -> str:
        return f"chance of {measure_words(self.of)} above {self.level:,.10g}"


def measure_of(datasets: Mapping[str, xr.Dataset], wanted: str | Measure | None) -> Measure:
    """A variable's name stands for its mean, and the default variable is the regret that fits."""
    measure = wanted if isinstance(wanted, Measure) else Mean(of=wanted or "")
    variable = chosen_measure(datasets, measure.of or None)
    return dataclasses.replace(measure, of=variable, better=measure.better or _BETTER.get(variable))
