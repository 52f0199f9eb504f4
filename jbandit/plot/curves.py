"""Mean regret against the round."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from jbandit.errors import InputError
from jbandit.plot.bound_lines import BELOW_A_BOUND, BoundLine, bound_lines
from jbandit.plot.fonts import literal
from jbandit.plot.layout import Panel, finished, laid_out, log_axes, make_logarithmic
from jbandit.plot.series import Series, fixed_in_all, series
from jbandit.results.measures import Mean, Measure, measure_of
from jbandit.results.result import Result
from jbandit.results.statistics import Interval
from jbandit.results.titles import number_text, settings_text


def regret(
    result: Result,
    *,
    ax: Axes | None = None,
    log: bool | str = False,
    bounds: Iterable[str] = (),
    confidence: float = 0.95,
    measure: str | Measure | None = None,
    panels: str | None = None,
) -> Figure:
    """Mean regret against the round, with bands of as many standard errors as `confidence` asks.

    Many curves get a panel for each swept value. On your own axes they get a shade for each.

    Args:
        log: the logarithmic axes, as "x", "y" or "xy". True means "x".
        bounds: names of functions in `jbandit.bounds`, to draw as grey lines.
        measure: by default, the regret that fits the problem: dynamic, external or plain. A
            `Quantile` or `Above` is drawn in the place of the mean.
        panels: a swept axis, such as "problem", whose values each get a panel under one legend.
    """
    measure, log = plotted(result, measure, bounds), log_axes(log)
    first = next(iter(result.values()))
    if "round" not in first[measure.of].dims:
        raise InputError(f"{measure.of} has one value for each run; draw it with final_regret")
    rounds, lines = first["round"].values, bound_lines(result, bounds)
    parts, notes = (
        laid_out(series(result, None, panels), ax, panels),
        [settings_text(fixed_in_all(result))],
    )
    for part in parts:
        means = [
            draw_band(part.ax, rounds, measure.estimate(c.data[measure.of], confidence), c)
            for c in part.curves
        ]
        for line in lines:
            notes += [BELOW_A_BOUND] * _draw_by_round(part, line, rounds, means)
        part.ax.set(xlabel="round", ylabel=literal(measure.words))
        scale(part.ax, log)
    return finished(parts, notes, measure.spread(confidence))


def _draw_by_round(
    part: Panel, line: BoundLine, rounds: np.ndarray, means: list[np.ndarray]
) -> bool:
    """Return whether a policy ends below it, and that needs explaining."""
    epsilons, crossed = line.epsilons(part.point), False
    for epsilon in epsilons:
        curve = [line.at(part.point | {"horizon": t, "epsilon": epsilon}) for t in rounds]
        part.ax.plot(rounds, curve, label=line.label * (epsilon == epsilons[0]), **line.style)
        if len(epsilons) > 1:
            text, end = f"ε = {number_text(epsilon)}", (rounds[-1], curve[-1])
            part.ax.annotate(text, end, ha="right", va="bottom", fontsize="x-small")
        crossed |= any(
            mean[-1] < curve[-1]
            for one, mean in zip(part.curves, means, strict=True)
            if not line.needs_epsilon or one.point.get("epsilon", epsilon) == epsilon
        )
    return crossed and line.asymptotic


def plotted(result: Result, wanted: str | Measure | None, bounds: Iterable[str]) -> Measure:
    measure = measure_of(result, wanted)
    if bounds and not isinstance(measure, Mean):
        raise InputError(f"the bounds are on the mean regret, and not on the {measure.words}")
    return measure


def draw_band(ax: Axes, x: Any, band: Interval, one: Series, **style: Any) -> np.ndarray:
    """Draw an estimate with its interval, where that is closed, and return the estimate."""
    ax.plot(x, band.mean, label=one.label, color=one.colour, linestyle=one.dash, **style)
    ax.fill_between(x, band.low, band.high, color=one.colour, alpha=0.2, linewidth=0)
    return band.mean.values


def scale(ax: Axes, log: str) -> None:
    """Make these axes logarithmic, once the curves are drawn against the round."""
    if "x" in log:
        ax.set_xscale("log")
    if "y" in log:
        make_logarithmic(ax, "y", heights(ax))


def heights(ax: Axes) -> list[float]:
    return [y for line in ax.lines for y in np.ravel(line.get_ydata()) if np.isfinite(y)]
