"""Results as pandas tables."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from jbandit.core.guarantee import Guarantee
from jbandit.results.statistics import interval


def flat(data: xr.Dataset) -> pd.DataFrame:
    """One row for each combination of coordinates, which come first."""
    frame = data.expand_dims("_").to_dataframe().reset_index().drop(columns="_")
    return frame[[*data.coords, *data.data_vars]]


def stacked(frames: Mapping[str, pd.DataFrame], last: list[Any]) -> pd.DataFrame:
    """Each policy's rows under its label. A parameter that a policy lacks is NaN."""
    frame = pd.concat(frames, names=["policy"]).reset_index("policy").reset_index(drop=True)
    return frame[[*(name for name in frame if name not in last), *last]]


def summary(datasets: Mapping[str, xr.Dataset], confidence: float) -> pd.DataFrame:
    frames = {}
    for label, data in datasets.items():
        final = data.regret.isel(round=-1, drop=True)
        columns = interval(final, confidence)
        quantiles = np.quantile(final.values, [0.05, 0.5, 0.95], axis=final.get_axis_num("run"))
        for name, values in zip(("q05", "median", "q95"), quantiles, strict=True):
            columns[name] = columns["mean"].dims, values
        frame = flat(columns.assign(e=data.guarantee_epsilon, d=data.guarantee_delta))
        claims = zip(frame.pop("e"), frame.pop("d"), strict=True)
        frames[label] = frame.assign(
            runs=data.sizes["run"],
            engine=data.attrs["engine"],
            guarantee=[str(Guarantee(data.attrs["notion"], *claim)) for claim in claims],
        )
    return stacked(frames, [*columns.data_vars, "runs", "engine", "guarantee"])


def csv_text(frame: pd.DataFrame) -> str:
    """CSV in which no name can be taken for a formula: an apostrophe marks those as text."""

    def as_text(cell: object) -> object:
        risky = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
        return f"'{cell}" if risky else cell

    words = frame.select_dtypes(exclude="number")
    return frame.assign(**{name: words[name].map(as_text) for name in words}).to_csv(index=False)
