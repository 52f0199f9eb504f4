"""A bar for each arm."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from jbandit.errors import InputError
from jbandit.plot.canvas import axes
from jbandit.plot.fonts import literal
from jbandit.plot.layout import Panel, finished, make_logarithmic
from jbandit.plot.series import Series, fixed_in_all, series
from jbandit.results.measures import Mean
from jbandit.results.result import Result
from jbandit.results.titles import settings_text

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
    """Mean pulls of each "arm" or "group", with error bars; of the twenty most pulled, if more.

    Bars start at 0. With `log`, their axis is logarithmic but for its lowest part.
    """
    variable = {"arm": "pulls", "group": "group_pulls"}.get(by)
    all_series = series(result)
    if lacking := [one.name for one in all_series if "pulls" not in one.data]:
        raise InputError(f"{lacking[0]} comes from arrays of regret, and has no pulls to draw")
    if variable is None or variable not in all_series[0].data:
        raise InputError(f"by must be 'arm', or 'group' for a problem with groups, not {by!r}")
    part = bars(all_series, variable, axes(ax), "mean pulls", log, confidence)
    return finished([part], [settings_text(fixed_in_all(result))], Mean().spread(confidence))


def bars(
    all_series: list[Series], variable: str, ax: Axes, label: str, log: bool, confidence: float
) -> Panel:
    """Bars for a variable that has one value for each arm or group."""
    bands = [Mean().estimate(one.data[variable], confidence) for one in all_series]
    (by,) = map(str, bands[0].mean.dims)
    overall = np.nansum([np.abs(band.mean.values) for band in bands], axis=0)
    shown = np.sort(np.argsort(-overall, kind="stable")[:_MOST_BARS])
    width = 0.8 / len(all_series)
    for number, (one, band) in enumerate(zip(all_series, bands, strict=True)):
        ax.bar(
            np.arange(len(shown)) - 0.4 + (number + 0.5) * width,
            band.mean[shown],
            width,
            yerr=np.nan_to_num((band.high - band.mean)[shown]),
            label=one.label,
            color=one.colour,
            hatch=_HATCHES[one.variant % len(_HATCHES)],
            edgecolor="white",
            error_kw={"linewidth": 0.8},
        )
    names = [literal(name) for name in band.mean[by][shown].values.tolist()]
    crowded = sum(map(len, names)) > 50
    ax.set_xticks(
        range(len(shown)), names, rotation=45 * crowded, ha="right" if crowded else "center"
    )
    most = f" (the {len(shown)} largest of {len(overall):,})" * (len(shown) < len(overall))
    ax.set(xlabel=by + most, ylabel=label)
    ax.grid(False, axis="x")
    if log:
        make_logarithmic(ax, "y", [0, *(x for band in bands for x in band.mean.values[shown])])
    return Panel(ax, all_series, {})
