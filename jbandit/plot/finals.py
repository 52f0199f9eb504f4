"""Mean regret at the horizon, against something that was swept."""

import dataclasses
from collections.abc import Iterable, Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from jbandit.core.sweeps import SETTING
from jbandit.errors import InputError
from jbandit.plot.bound_lines import BELOW_A_BOUND, bound_lines
from jbandit.plot.curves import draw_band, heights, plotted, scale
from jbandit.plot.fonts import literal, typeset
from jbandit.plot.layout import finished, laid_out, log_axes, make_logarithmic
from jbandit.plot.series import Series, fixed_in_all, series
from jbandit.results.axes import at_horizon, axis_of, has_axis
from jbandit.results.measures import Measure
from jbandit.results.result import Result, after_rounds
from jbandit.results.titles import number_text, settings_text, symbol


def final_regret(
    result: Result,
    over: str = "epsilon",
    *,
    ax: Axes | None = None,
    log: bool | str | None = None,
    bounds: Iterable[str] = (),
    confidence: float = 0.95,
    measure: str | Measure | None = None,
    panels: str | None = None,
) -> Figure:
    """Mean regret at the horizon, against something that was swept.

    A policy that lacks the parameter is a level line, and ∞ stands one step past the rest.

    Args:
        over: a parameter, "horizon" or "problem". Swept problems can also stand at their number
            of "arms", or at their smallest "gap". Where no policy has an ε, ρ takes its place.
        log: as for `regret`. By default, an axis that spans a factor of twenty is logarithmic.
        bounds: as for `regret`.
        measure: as for `regret`, or a number for each run, such as "stopped_at".
        panels: as for `regret`.
    """
    if over == "epsilon" and not any(over in data.coords for data in result.values()):
        over = "rho" if any("guarantee_rho" in data for data in result.values()) else over
    measure, lines = plotted(result, measure, bounds), bound_lines(result, bounds)
    horizon, log = result.experiment["horizon"], None if log is None else log_axes(log)
    result = _settings_by(_problems_by(result, over), over)
    points = _points_along(result, over)
    parts, fixed = (
        laid_out(series(result, over, panels), ax, panels),
        settings_text(fixed_in_all(result, over)),
    )
    timed = "round" in parts[0].curves[0].data[measure.of].dims
    notes = [", ".join(filter(None, (after_rounds(horizon).capitalize() * timed, fixed)))]
    for part in parts:
        part.ax.set(xlabel=symbol(over), ylabel=literal(measure.words))
        place, means = _lay_out_axis(part.ax, list(points), log), []
        for one in part.curves:
            means += _draw_final(part.ax, one, over, place, measure, confidence)
        for line in lines:
            curve = {
                place[x]: line.at({"horizon": horizon} | part.point | points[x]) for x in place
            }
            part.ax.plot(list(curve), list(curve.values()), label=line.label, **line.style)
            notes += [BELOW_A_BOUND] * (line.asymptotic and any(y < curve[x] for x, y in means))
        if "y" in log if log is not None else _spans_decades(heights(part.ax)):
            scale(part.ax, "y")
    return finished(parts, notes, measure.spread(confidence))


def _draw_final(
    ax: Axes, one: Series, over: str, place: dict[Any, float], measure: Measure, confidence: float
) -> list[tuple[float, float]]:
    """Return the points that are drawn."""
    final = at_horizon(one.data, measure.of)
    marker = one.marker if over in final.coords else ""
    if over not in final.dims:
        final = final.expand_dims(over if marker else {over: list(place)})
    final = final.sel({over: [x for x in place if x in final[over].values]})
    x = [place[value] for value in final[over].values.tolist()]
    means = draw_band(ax, x, measure.estimate(final, confidence), one, marker=marker, markersize=4)
    return list(zip(x, means.tolist(), strict=True))


def _problems_by(result: Result, over: str) -> Result:
    """Label swept problems by their number of arms or their smallest gap, if that is asked."""
    first = next(iter(result.values()))
    if "problem" not in first.dims or any(over in data.dims for data in result.values()):
        return result
    if over == "gap" and first["means"].dims == ("problem", "arm"):
        gaps = (first["means"].max("arm") - first["means"]).round(12)
        values = gaps.where(gaps > 0).min("arm").fillna(0).values
    elif over == "arms" and has_axis(first, "arms"):
        values = first["arms"].values
    else:
        return result
    if len(np.unique(values)) < len(values):
        raise InputError(f"two problems are alike in their {over}; plot over 'problem'")
    datasets = {
        label: data.assign_coords({over: ("problem", values)}).swap_dims(problem=over)
        for label, data in result.items()
    }
    return dataclasses.replace(result, datasets=datasets)


def _settings_by(result: Result, over: str) -> Result:
    """Label the settings of a `Together` by one of its parameters."""
    datasets = dict(result)
    for label, data in result.items():
        if axis_of(data, over) == SETTING != over:
            if len(np.unique(data[over])) < data[over].size:
                raise InputError(f"two settings are alike in their {over}; plot over 'setting'")
            datasets[label] = data.swap_dims({SETTING: over})
    return dataclasses.replace(result, datasets=datasets)


def _points_along(result: Result, over: str) -> dict[Any, dict[str, Any]]:
    """The values of the horizontal axis in order, each with what a bound needs to know there."""
    points = {}
    for data in (data for data in result.values() if over in data.coords):
        values = np.ravel(data[over]).tolist()
        by_problem = "problem" in data.coords and data["problem"].dims == (over,)
        for place, x in enumerate(values):
            points[x] = {"problem": data["problem"][place].item()} if by_problem else {over: x}
    if not points:
        raise InputError(f"no policy in this result has a parameter {over!r}")
    return points if isinstance(next(iter(points)), str) else dict(sorted(points.items()))


def _spans_decades(values: Sequence[float]) -> bool:
    return bool(values) and min(values) > 0 and max(values) >= 20 * min(values)


def _lay_out_axis(ax: Axes, values: list[Any], log: str | None) -> dict[Any, float]:
    """Choose the horizontal scale and ticks, and return where each value stands."""
    finite = [x for x in values if not isinstance(x, str) and np.isfinite(x)]
    if not finite:
        places = list(range(len(values)))
    elif "x" in log if log is not None else _spans_decades(finite):
        places = [x if x in finite else 4 * max(finite) for x in values]
        ax.update_datalim([(x, 1) for x in places], updatey=False)
        make_logarithmic(ax, "x", finite)
    else:
        places = [x if x in finite else max(finite) + (np.ptp(finite) / 4 or 1) for x in values]
    inches = ax.get_position().width * ax.figure.figure.get_figwidth()
    letters = sum(len(number_text(x)) + 1 for x in values)
    fits = letters * matplotlib.rcParams["font.size"] < 130 * inches
    if len(values) <= 12 and (fits or len(finite) < len(values)):
        ax.set_xticks(places, [typeset(number_text(x)) for x in values])
        ax.set_xticks([], minor=True)
    return dict(zip(values, places, strict=True))
