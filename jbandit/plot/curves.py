"""Mean regret, against the round or a swept parameter."""

import dataclasses
from collections.abc import Iterable
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from jbandit.core.errors import InputError
from jbandit.plot.limits import epsilons, limits
from jbandit.plot.style import Series, axes, finished, literal, number_text, series
from jbandit.results.axes import at_horizon, chosen_measure, has_axis, in_words, symbol
from jbandit.results.result import Result, after_rounds
from jbandit.results.statistics import interval


def regret(
    result: Result,
    *,
    ax: Axes | None = None,
    log: bool = False,
    bounds: Iterable[str] = (),
    confidence: float = 0.95,
    measure: str | None = None,
) -> Figure:
    """Mean regret against the round, with confidence bands.

    `log` makes the rounds' axis logarithmic. `bounds` names functions of `jbandit.bounds`.
    `measure` is by default the regret that fits the problem: dynamic, external or plain.
    """
    measure = chosen_measure(result, measure)
    lines, ax = limits(result, bounds), axes(ax)
    for one in series(result):
        if "round" not in one.data[measure].dims:
            raise InputError(f"{measure} has one value for each run; draw it with final_regret")
        draw_band(ax, one.data["round"].values, one.data[measure], one, confidence)
    rounds = one.data["round"].values
    for limit in lines:
        values: list[Any] = epsilons(result) if limit.needs_epsilon else [None]
        for epsilon in values:
            label = limit.label if epsilon == values[0] else None
            curve = [limit(t, epsilon) for t in rounds]
            ax.plot(rounds, curve, label=label, **limit.style)
            if len(values) > 1:
                text = f"ε = {number_text(epsilon)}"
                ax.annotate(
                    text, (rounds[-1], curve[-1]), ha="right", va="bottom", fontsize="x-small"
                )
    ax.set(
        xlabel="round",
        ylabel=literal(f"mean {in_words(measure)}"),
        xscale="log" if log else "linear",
    )
    return finished(ax)


def final_regret(
    result: Result,
    over: str = "epsilon",
    *,
    ax: Axes | None = None,
    bounds: Iterable[str] = (),
    confidence: float = 0.95,
    measure: str | None = None,
) -> Figure:
    """Mean regret at the horizon against a swept parameter, "problem", "arms" or "horizon".

    Where no policy has an ε, ρ takes its place. A policy that lacks the parameter is a level line.
    An axis that spans a factor of twenty is logarithmic, and ∞ stands one step past the rest.
    `measure` is as for `regret`, and may also be a number for each run, such as "stopped_at".
    """
    if over == "epsilon" and not any(over in data.coords for data in result.values()):
        over = "rho" if any("guarantee_rho" in data for data in result.values()) else over
    if over == "arms":
        result = _by_arms(result)
    tried = [
        x for data in result.values() if over in data.coords for x in np.ravel(data[over]).tolist()
    ]
    if not tried:
        raise InputError(f"no policy in this result has a parameter {over!r}")
    values = sorted(set(tried), key=tried.index if isinstance(tried[0], str) else None)
    measure = chosen_measure(result, measure)
    lines, ax = limits(result, bounds), axes(ax)
    place = _lay_out_axis(ax, values)
    means = []
    for one in series(result, keep=over):
        final = at_horizon(one.data, measure)
        marker = one.marker if over in final.coords else ""
        if over not in final.dims:
            final = final.expand_dims(over if marker else {over: values})
        final = final.sel({over: [x for x in values if x in final[over].values]})
        x = [place[value] for value in final[over].values.tolist()]
        means += draw_band(ax, x, final, one, confidence, marker=marker, markersize=4.5)
    horizon = result.experiment["horizon"]
    by_horizon = over == "horizon" and isinstance(horizon, list)
    for limit in lines:
        if isinstance(horizon, list) and not by_horizon:
            raise InputError("a bound needs one horizon: choose it with sel(horizon=...)")
        if limit.needs_epsilon and over != "epsilon" and len(epsilons(result)) > 1:
            raise InputError(f"the {limit.label} needs one ε: choose it with sel(epsilon=...)")
        fixed = epsilons(result)[0] if limit.needs_epsilon else None
        curve = [
            limit(x if by_horizon else horizon, x if over == "epsilon" else fixed) for x in values
        ]
        ax.plot(list(place.values()), curve, label=limit.label, **limit.style)
        means += curve
    when = f" {after_rounds(horizon)}" * ("round" in one.data[measure].dims)
    ax.set(xlabel=symbol(over), ylabel=literal(f"mean {in_words(measure)}{when}"))
    if _spans_decades(means):
        ax.set_yscale("log")
    return finished(ax)


def _by_arms(result: Result) -> Result:
    """Label swept problems by their number of arms."""
    first = next(iter(result.values()))
    if not has_axis(first, "arms") or not first["arms"].ndim:
        return result
    if len(np.unique(first["arms"])) < first["arms"].size:
        raise InputError("two problems have the same number of arms; plot over 'problem'")
    datasets = {label: data.swap_dims(problem="arms") for label, data in result.items()}
    return dataclasses.replace(result, datasets=datasets)


def draw_band(
    ax: Axes, x: Any, values: xr.DataArray, one: Series, confidence: float, **style: Any
) -> list[float]:
    band = interval(values, confidence)
    ax.plot(x, band.mean, label=one.label, color=one.colour, linestyle=one.dash, **style)
    ax.fill_between(x, band.low, band.high, color=one.colour, alpha=0.2, linewidth=0)
    return band.mean.values.tolist()


def _spans_decades(values: list[float]) -> bool:
    return min(values) > 0 and max(values) >= 20 * min(values)


def _lay_out_axis(ax: Axes, values: list[Any]) -> dict[Any, float]:
    """Choose the horizontal scale and ticks, and return where each value stands."""
    finite = [x for x in values if not isinstance(x, str) and np.isfinite(x)]
    if not finite:
        places = list(range(len(values)))
    elif _spans_decades(finite):
        ax.set_xscale("log")
        places = [x if x in finite else 4 * max(finite) for x in values]
    else:
        places = [x if x in finite else max(finite) + (np.ptp(finite) / 4 or 1) for x in values]
    if len(values) <= 12:
        ax.set_xticks(places, [literal(number_text(x)) for x in values])
        ax.set_xticks([], minor=True)
    return dict(zip(values, places, strict=True))
