"""What `simulate` returns."""

import dataclasses
import itertools
import json
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import xarray as xr

from jbandit.errors import InputError, listing, suggestion
from jbandit.results import characteristics, storage, tables, typeset
from jbandit.results.arrays import contents_of
from jbandit.results.axes import at_horizon, chosen_measure, has_axis, select
from jbandit.results.cells import cells
from jbandit.results.comparison import Side, compared
from jbandit.results.decisions import decisions
from jbandit.results.files import writable, write_atomically
from jbandit.results.measures import Measure, measure_of
from jbandit.results.titles import measure_words
from jbandit.results.unseen import unseen


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Result(Mapping[str, xr.Dataset]):
    """One xarray Dataset for each policy, by label, as in `result["ucb1"].pulls`.

    Attributes:
        datasets: the same mapping, as a plain dict.
        experiment: the horizon, the seed, the versions, the seconds taken, and each policy's
            backend and times.
        problems: the arrays that define each problem.
    """

    datasets: dict[str, xr.Dataset]
    experiment: dict[str, Any]
    problems: list[xr.Dataset]

    __eq__ = object.__eq__
    __hash__ = object.__hash__

    @classmethod
    def from_arrays(
        cls, regret: Mapping[str, Any], rounds: Any = None, *, like: "Result | None" = None
    ) -> "Result":
        """Regret from your own code, for jbandit's summaries, comparisons, tables and plots.

        Args:
            regret: for each label, the regret so far, with a row for each run and a column for
                each round. A DataArray may have axes beside "run" and "round", such as "epsilon".
            rounds: the round of each column; by default 1, 2, 3 and so on.
            like: a result on the same problem. This one then takes its problem and its
                checkpoints, so that `concat` joins the two.

        Examples:
            >>> Result.from_arrays({"mine": [[1, 4], [3, 6]]}, [10, 100]).summary()["mean"].item()
            5.0
        """
        return cls(*contents_of(regret, rounds, like._contents if like else None))

    @property
    def _contents(self) -> storage.Contents:
        return self.datasets, self.experiment, self.problems

    def __getitem__(self, label: str) -> xr.Dataset:
        if label not in self.datasets:
            raise KeyError(f"no policy is labelled {label!r}; {suggestion(str(label), self)}")
        return self.datasets[label]

    def __iter__(self) -> Iterator[str]:
        return iter(self.datasets)

    def __len__(self) -> int:
        return len(self.datasets)

    def __repr__(self) -> str:
        measure = chosen_measure(self)
        what = measure_words(measure).capitalize()
        frame = self.summary(measure=measure).drop(columns="measure", errors="ignore")
        table = frame.to_string(index=False, na_rep="", float_format="{:.6g}".format)
        return f"{what} {after_rounds(self.experiment['horizon'])}\n{table}"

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

    @property
    def sources(self) -> list[dict[str, Any]]:
        """For each file that was read: what was found, the columns used and what was skipped."""
        return [s for p in self.problems for s in json.loads(p.attrs.get("sources", "[]"))]

    def sel(self, **choices: Any) -> "Result":
        """Keep some values, as in `sel(epsilon=0.5, policy=["dp-se", "ucb1"])`.

        A policy that lacks a parameter is kept whole, and so is a baseline that holds it fixed
        while others sweep it. Any other policy that never had the value is left out with a
        warning, as is one at another ε.
        """
        labels = np.atleast_1d(choices.pop("policy", list(self))).tolist()
        datasets = {label: self[label] for label in labels}
        for name, wanted in choices.items():
            datasets = select(datasets, name, wanted)
        before, after = next(iter(self.values())), next(iter(datasets.values()), None)
        experiment, problems = self.experiment, self.problems
        if after is not None and has_axis(after, "horizon"):
            experiment = experiment | {"horizon": after["horizon"].values.tolist()}
        if after is not None and "problem" in before.dims:
            kept = np.isin(before["problem"], after["problem"])
            problems = list(itertools.compress(problems, kept))
        return Result(datasets, experiment, problems)

    def summary(
        self, *, confidence: float = 0.95, measure: str | Measure | None = None
    ) -> pd.DataFrame:
        """The final regret: its mean, standard error, interval (low, high) and quantiles.

        The regret is the one that fits the problem: dynamic, external or plain. The interval is
        Student's, widened for runs too rare to have come up. `unseen` is the most that those could
        add to the mean; where that is NaN, no limit is known, and `high` does not allow for them.

        Args:
            measure: another variable, such as "stopped_at". With a `Quantile` or `Above`, the
                table has that `value` and its interval.
        """
        return tables.summary(self, self.problems, confidence, measure_of(self, measure))

    def timings(self) -> pd.DataFrame:
        """Each policy's backend, and the seconds of one core that compiling and running took.

        Policies that share a compilation leave it to the first.
        """
        times = self.experiment.get("timings", {})
        table = pd.DataFrame.from_dict(times, "index", columns=["compile", "run"]).reindex(self)
        table.insert(0, "backend", pd.Series(self.experiment.get("backends", {}), dtype=object))
        return table.rename_axis("policy").reset_index()

    def decisions(self, *, confidence: float = 0.95) -> pd.DataFrame:
        """How trials end, with a row for each `quantity` and what it is `of`, and its interval.

        The quantities are the chance of each "reason" and of each arm being "chosen", the "size"
        and its quantiles, and each arm's "patients", "successes", "bias" and "rmse". A trial adds
        the chance of each arm's fate, such as "superior", and that its "control" is "beaten".
        It also has the "effect bias" and "effect rmse" against that control, the chance that
        "no arm" is named, the share of patients on a "best arm", and that of each "last look".
        """
        return decisions(self, confidence)

    def operating_characteristics(self, *, latex: bool = False, confidence: float = 0.95) -> str:
        """The main `decisions` as one table for a protocol, in Markdown or LaTeX.

        It has a column for each design and scenario.
        """
        swept = {dim for data in self.values() for dim in data.dims}
        table = characteristics.with_case_names(self.decisions(confidence=confidence), swept)
        found = characteristics.cells(table, confidence)
        return typeset.latex(found) if latex else typeset.markdown(found)

    def compare(
        self,
        first: "Choice | Sequence[str]",
        second: "Choice",
        *,
        confidence: float = 0.95,
        measure: str | None = None,
        pool: str | Sequence[str] = (),
    ) -> pd.DataFrame:
        """The final regret of `first` against that of `second`, paired run by run.

        `mean`, `se`, `low` and `high` are those of the difference. `ratio` is that of the two
        means, with `ratio_se`, from `ratio_low` to `ratio_high`. Both intervals allow for unseen
        runs. `p` is a paired t-test's, which does not, and `p_holm` corrects it for all the rows.

        Args:
            first: a label, a list of labels, or points of a sweep, as the arguments of `sel` in a
                dict or as what it returns.
            second: the same, for one policy.
            pool: axes to pool, such as "problem". The ratio is then the geometric mean along
                them, and `p` tests that.
        """
        if isinstance(measure, Measure):
            raise InputError("compare takes means; see a quantile or a chance in summary()")
        ours, theirs = self._chosen(first), self._chosen(second)
        if len(theirs) > 1:
            raise InputError(f"compare with one policy, not {listing(theirs)}")
        (rival,) = theirs.values()
        both = dataclasses.replace(ours, datasets={**ours, "": rival})
        variable, pool = chosen_measure(both, measure), [pool] if isinstance(pool, str) else [*pool]

        def side(data: xr.Dataset, result: Result) -> Side:
            return Side(
                at_horizon(data, variable), unseen(data, result.problems, variable, confidence)
            )

        sides = {label: side(data, ours) for label, data in ours.items()}
        table = compared(sides, side(rival, theirs), confidence, pool)
        return table if len(ours) > 1 or isinstance(first, list) else table.drop(columns="policy")

    def _chosen(self, choice: "Choice | Sequence[str]") -> "Result":
        if isinstance(choice, Result):
            return choice
        return self.sel(**choice) if isinstance(choice, Mapping) else self.sel(policy=choice)

    def to_latex(
        self,
        *,
        columns: str | None = None,
        confidence: float = 0.95,
        measure: str | Measure | None = None,
        bold: str | None = None,
    ) -> str:
        """The final regret as a LaTeX `tabular` of "mean ± standard error", which needs no package.

        Both are rounded at the error's second digit. Further columns give each row's guarantee, and
        the most that unseen runs could add.

        Args:
            columns: an axis, such as "epsilon" or "arms", whose values each get a column.
            measure: as for `summary`. By default, the regret that fits the problem.
            bold: "best", "lowest" or "highest", to mark that at each problem, horizon and budget.
        """
        return typeset.latex(self._cells(columns, confidence, measure, bold))

    def to_markdown(
        self,
        *,
        columns: str | None = None,
        confidence: float = 0.95,
        measure: str | Measure | None = None,
        bold: str | None = None,
    ) -> str:
        """The table of `to_latex`, in Markdown."""
        return typeset.markdown(self._cells(columns, confidence, measure, bold))

    def _cells(
        self, columns: str | None, confidence: float, wanted: str | Measure | None, bold: str | None
    ) -> typeset.Cells:
        measure = measure_of(self, wanted)
        summary = self.summary(confidence=confidence, measure=measure)
        return cells(summary, measure, columns, bold, confidence)

    def to_pandas(self, variable: str = "regret") -> pd.DataFrame:
        """A long table of one variable, such as "regret" or "pulls", or else the "summary"."""
        if variable == "summary":
            return self.summary()
        known = list(dict.fromkeys(str(name) for data in self.values() for name in data.data_vars))
        if variable not in known:
            raise InputError(f"there is no variable {variable!r}; {suggestion(variable, known)}")
        return tables.long(self, variable)

    def to_csv(self, path: str | os.PathLike[str], variable: str = "regret") -> None:
        """Write `to_pandas(variable)` in a form that spreadsheets open safely."""
        path = writable(path)
        if path.exists() and _is_binary(path):
            raise InputError(f"{path} exists and is not text, so it is not replaced by a CSV file")
        write_atomically(path, tables.csv_text(self.to_pandas(variable)).encode("utf-8-sig"))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a netCDF file that `load` opens. It replaces no file but another result."""
        storage.write(path, self._contents)


Choice: TypeAlias = str | Mapping[str, Any] | Result


def _is_binary(path: Path) -> bool:
    with path.open("rb") as file:
        return b"\0" in file.read(4096)


def after_rounds(horizon: int | list[int]) -> str:
    return "at each horizon" if isinstance(horizon, list) else f"after {horizon:,} rounds"


def load(path: str | os.PathLike[str], *, verify: bool = True) -> Result:
    """Open a saved result. `verify=False` skips the check for damage that makes HDF5 hang."""
    return Result(*storage.read(path, verify))
