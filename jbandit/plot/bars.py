"""Pulls of each arm."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from jbandit.core.errors import InputError
from jbandit.plot.style import axes, finished, literal, series
from jbandit.results.result import Result
from jbandit.results.statistics import interval

_HATCHES = ("", "///", "...", "xxx", "\\\\\\", "ooo", "+++", "---")
_MOST_BARS = 20


def pulls(
    result: Result,
    *,
    ax: Axes | None = None,
    by: str = "arm",
    log: bool = False,
    confidence: float = 0.95,
) -> Figure:
    """Mean pulls of each "arm" or "group", with intervals; of the twenty most pulled, if more."""
    variable = {"arm": "pulls", "group": "group_pulls"}.get(by)
    all_series = list(series(result))
    if variable is None or variable not in all_series[0].data:
        raise InputError(f"by must be 'arm', or 'group' for a problem with groups, not {by!r}")
    bands = [interval(one.data[variable], confidence) for one in all_series]
    overall = np.sum([band["mean"].values for band in bands], axis=0)
    shown = np.sort(np.argsort(-overall, kind="stable")[:_MOST_BARS])
    ax, width = axes(ax), 0.8 / len(all_series)
    for number, (one, band) in enumerate(zip(all_series, bands, strict=True)):
        band = band.isel({by: shown})
        ax.bar(
            np.arange(len(shown)) - 0.4 + (number + 0.5) * width,
            band["mean"],
            width,
            yerr=np.nan_to_num(band["high"] - band["mean"]),
            label=one.label,
            color=one.colour,
            hatch=_HATCHES[one.variant % len(_HATCHES)],
            edgecolor="white",
            error_kw={"linewidth": 0.8},
            log=log,
        )
    names = [literal(name) for name in band[by].values.tolist()]
    crowded = sum(map(len, names)) > 50
    ax.set_xticks(
        range(len(shown)), names, rotation=45 * crowded, ha="right" if crowded else "center"
    )
    most = f" (the {len(shown)} most pulled of {len(overall):,})" * (len(shown) < len(overall))
    ax.set(xlabel=by + most, ylabel="mean pulls")
    ax.grid(False, axis="x")
    return finished(ax)
