"""What `simulate` returns."""

import dataclasses
import os
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from jbandit.core.errors import InputError, listing, suggestion, writable
from jbandit.results import storage, tables
from jbandit.results.statistics import interval


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Result(Mapping[str, xr.Dataset]):
    """One xarray Dataset for each policy, by label. docs/results.md lists its variables.

    `experiment` holds the horizon, the seed, the versions and the seconds taken, and `problems`
    the arrays that define each problem.
    """

    datasets: dict[str, xr.Dataset]
    experiment: dict[str, Any]
    problems: list[xr.Dataset]

    __eq__ = object.__eq__
    __hash__ = object.__hash__

    def __getitem__(self, label: str) -> xr.Dataset:
        if label not in self.datasets:
            raise KeyError(f"no policy is labelled {label!r}; {suggestion(str(label), self)}")
        return self.datasets[label]

    def __iter__(self) -> Iterator[str]:
        return iter(self.datasets)

    def __len__(self) -> int:
        return len(self.datasets)

    def __repr__(self) -> str:
        table = self.summary().to_string(index=False, na_rep="", float_format="{:.6g}".format)
        return f"Regret after {self.experiment['horizon']:,} rounds\n{table}"

    @property
    def regret(self) -> xr.DataArray:
        """Every policy's regret in one array: policy × swept parameters × run × round.

        A policy is repeated along a parameter that it lacks, and is NaN at values it did not try.
        """
        curves = [data.regret for data in self.values()]
        swept = list(dict.fromkeys(dim for curve in curves for dim in curve.dims[:-2]))
        curves = [
            curve.expand_dims([d for d in swept if d in curve.coords and d not in curve.dims])
            for curve in curves
        ]
        aligned = xr.align(*(curve.reset_coords(drop=True) for curve in curves), join="outer")
        joined = xr.concat(xr.broadcast(*aligned), pd.Index(list(self), name="policy"))
        return joined.transpose("policy", *swept, "run", "round")

    def sel(self, **choices: Any) -> "Result":
        """Keep some values, as in `sel(epsilon=0.5, policy=["dp-se", "ucb1"])`.

        A policy that lacks a parameter is kept whole. One that never had a value is left out.
        """
        labels = np.atleast_1d(choices.pop("policy", list(self))).tolist()
        datasets, problems = {label: self[label] for label in labels}, self.problems
        for name, wanted in choices.items():
            have = {label: d for label, d in datasets.items() if name in d.coords}
            if not have or name in ("round", "arm", "group"):
                raise InputError(f"sel takes policy, run, problem or a parameter, not {name!r}")
            tried = {x for data in have.values() for x in np.atleast_1d(data[name]).tolist()}
            if missing := [x for x in np.atleast_1d(wanted).tolist() if x not in tried]:
                raise InputError(f"no {name} is {listing(missing)}; it is {listing(sorted(tried))}")
            for label, data in have.items():
                kept = np.flatnonzero(np.isin(np.atleast_1d(data[name]), wanted))
                if not kept.size:
                    del datasets[label]
                elif name in data.dims:
                    single = np.ndim(wanted) == 0 and name != "run"
                    datasets[label] = data.isel({name: kept[0] if single else kept})
            if name == "problem":
                problems = [problems[number] for number in kept]
        return Result(datasets, self.experiment, problems)

    def summary(self, *, confidence: float = 0.95) -> pd.DataFrame:
        """The final regret: its mean, standard error, interval (low, high) and quantiles."""
        return tables.summary(self, confidence)

    def compare(self, first: str, second: str, *, confidence: float = 0.95) -> pd.DataFrame:
        """The final regret of `first` less that of `second`, paired run by run."""
        a, b = (self[label].regret.isel(round=-1, drop=True) for label in (first, second))
        difference = a - b
        if not difference.size:
            raise InputError(f"{first} and {second} share no runs or no parameter values")
        return tables.flat(interval(difference, confidence))

    def to_pandas(self, variable: str = "regret") -> pd.DataFrame:
        """A long table of one variable, such as "regret" or "pulls", or else the "summary"."""
        if variable == "summary":
            return self.summary()
        known = [str(name) for name in next(iter(self.values())).data_vars]
        if variable not in known:
            raise InputError(f"there is no variable {variable!r}; {suggestion(variable, known)}")
        frames = {label: tables.flat(data[[variable]]) for label, data in self.items()}
        return tables.stacked(frames, [variable])

    def to_csv(self, path: str | os.PathLike[str], variable: str = "regret") -> None:
        """Write `to_pandas(variable)` in a form that spreadsheets open safely."""
        path = writable(path)
        storage.write_atomically(
            path, tables.csv_text(self.to_pandas(variable)).encode("utf-8-sig")
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a netCDF file that `load` opens. An existing file is replaced atomically."""
        storage.write(path, (self.datasets, self.experiment, self.problems))


def load(path: str | os.PathLike[str]) -> Result:
    """Open a saved result."""
    return Result(*storage.read(path))
