"""Results as pandas tables."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
import xarray as xr

from jbandit.privacy.guarantee import Guarantee
from jbandit.results.axes import at_horizon, engines, exists
from jbandit.results.measures import Mean, Measure
from jbandit.results.unseen import covering, unseen

CLAIMED = " (claimed)"


def flat(columns: Mapping[str, xr.DataArray]) -> pd.DataFrame:
    """One row for each entry of the first array, with its coordinates before the columns.

    A coordinate that shares its name with a column is headed "name (parameter)".
    """
    first = next(iter(columns.values()))
    table = {
        f"{name} (parameter)" if name in columns else str(name): values
        for name, values in first.coords.items()
    }
    return pd.DataFrame(
        {
            name: values.variable.set_dims(first.sizes).values.ravel()
            for name, values in {**table, **columns}.items()
        }
    )


def stacked(frames: Mapping[str, pd.DataFrame], last: list[str]) -> pd.DataFrame:
    """Each policy's rows under its label. A parameter that a policy lacks is NaN."""
    frame = pd.concat(frames, names=["policy"]).reset_index("policy").reset_index(drop=True)
    return frame[[*(name for name in frame if name not in last), *last]]


def long(datasets: Mapping[str, xr.Dataset], variable: str) -> pd.DataFrame:
    """One row for each number of a variable, without the padding of uneven sweeps."""
    frames = {}
    for label, data in datasets.items():
        if variable in data.data_vars:
            frame = flat({variable: data[variable]}).drop(columns="arm_position", errors="ignore")
            frames[label] = frame[exists(data[variable], data).values.ravel()]
    return stacked(frames, [variable])


def guarantees(data: xr.Dataset) -> xr.DataArray:
    """What the policy reports at each point, in words."""

    def text(epsilon: float, delta: float, rho: float, claimed: bool) -> str:
        notion, protects = data.attrs["notion"], data.attrs.get("protects", "rewards")
        words = str(Guarantee(notion, epsilon, delta, stated_rho=rho, protects=protects))
        return words + CLAIMED * bool(claimed and words != "none")

    # A result of an older release has no mark, but does say whether a user's code played.
    marks = data.get("guarantee_claimed", "code" in data.attrs)
    claims = data["guarantee_epsilon"], data["guarantee_delta"], data.get("guarantee_rho", np.inf)
    return claims[0].copy(data=np.vectorize(text, otypes=[object])(*claims, marks))


def summary(
    datasets: Mapping[str, xr.Dataset],
    problems: Sequence[xr.Dataset],
    confidence: float,
    measure: Measure,
) -> pd.DataFrame:
    frames, variable = {}, measure.of
    for label, data in datasets.items():
        final = at_horizon(data, variable)
        about = {"runs": xr.DataArray(data.sizes["run"]), "engine": engines(data)}
        about["guarantee"] = guarantees(data)
        if not isinstance(measure, Mean):
            found = measure.estimate(final, confidence)
            columns = {"value": found.mean, "low": found.low, "high": found.high} | about
            columns["measure"] = xr.DataArray(measure.words)
            frames[label] = flat(columns)
            continue
        columns = covering(data, problems, variable, confidence)._asdict()
        quantiles = np.quantile(final.values, [0.05, 0.5, 0.95], axis=final.get_axis_num("run"))
        for name, values in zip(("q05", "median", "q95"), quantiles, strict=True):
            columns[name] = columns["mean"].copy(data=values)
        columns |= about
        if variable != "regret":
            columns["measure"] = xr.DataArray(variable)
        columns["unseen"] = unseen(data, problems, variable, confidence).more
        frames[label] = flat(columns)
    return stacked(frames, list(columns))


def csv_text(frame: pd.DataFrame) -> str:
    """CSV in which no name can be taken for a formula: an apostrophe marks those as text."""

    def as_text(cell: object) -> object:
        risky = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
        return f"'{cell}" if risky else cell

    words = frame.select_dtypes(exclude="number")
    frame = frame.assign(**{name: words[name].map(as_text) for name in words})
    # The writer quotes only the line breaks that it uses itself.
    return frame.rename(columns=as_text).to_csv(index=False, lineterminator="\r\n")
