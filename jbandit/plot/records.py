"""What a user recorded."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from jbandit.errors import InputError, suggestion
from jbandit.plot.bars import bars
from jbandit.plot.canvas import axes
from jbandit.plot.curves import draw_band, scale
from jbandit.plot.fonts import literal
from jbandit.plot.layout import Panel, finished, log_axes
from jbandit.plot.series import COLOURS, Series, fixed_in_all, series
from jbandit.results.measures import Mean
from jbandit.results.result import Result
from jbandit.results.titles import settings_text


def record(
    result: Result,
    name: str,
    *,
    ax: Axes | None = None,
    log: bool | str = False,
    confidence: float = 0.95,
) -> Figure:
    """The mean of a recorded variable against the round, with bands of standard errors.

    A value for each arm gives a colour to each of the eight most pulled arms, and a dash to each
    policy. A final one gives bars. `log` is as for `regret`, or else for the bars.
    """
    all_series = [one for one in series(result) if name in one.data.data_vars]
    if not all_series:
        known = {str(variable) for data in result.values() for variable in data.data_vars}
        raise InputError(f"there is no variable {name!r}; {suggestion(name, sorted(known))}")
    dims = [str(dim) for dim in all_series[0].data[name].dims]
    notes = [settings_text(fixed_in_all(result))]
    if dims in (["run", "arm"], ["run", "group"]):
        part = bars(all_series, name, axes(ax), literal(f"mean {name}"), bool(log), confidence)
        return finished([part], notes, Mean().spread(confidence))
    if dims[:2] != ["run", "round"] or len(dims) > 3:
        raise InputError(f"{name!r} has the axes {dims}; a plot takes round and at most one more")
    ax = axes(ax)
    rounds = all_series[0].data["round"].values
    if len(dims) == 2:
        for one in all_series:
            draw_band(ax, rounds, Mean().estimate(one.data[name], confidence), one)
    else:
        by = dims[2]
        shown = np.arange(all_series[0].data.sizes[by])
        if by == "arm":
            pulls = sum(one.data["pulls"].values.sum(axis=0) for one in all_series)
            shown = np.argsort(-pulls, kind="stable")
        for variant, one in enumerate(all_series):
            for hue, place in enumerate(np.sort(shown[: len(COLOURS)])):
                values = one.data[name].isel({by: place})
                who = f"{one.text}, " * (len(all_series) > 1) + f"{by} {values[by].item()}"
                curve = Series(who, {}, one.data, hue, variant)
                draw_band(ax, rounds, Mean().estimate(values, confidence), curve)
        notes += [f"{len(COLOURS)} of {len(shown):,} {by}s"] * (len(shown) > len(COLOURS))
    ax.set(xlabel="round", ylabel=literal(f"mean {name}"))
    scale(ax, log_axes(log))
    return finished(
        [Panel(ax, all_series * (len(dims) == 2), {})], notes, Mean().spread(confidence)
    )
