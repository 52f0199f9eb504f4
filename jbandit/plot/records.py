"""What a user recorded."""

import dataclasses

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from jbandit.core.errors import InputError, suggestion
from jbandit.plot.bars import bars
from jbandit.plot.curves import draw_band
from jbandit.plot.style import COLOURS, axes, finished, literal, series
from jbandit.results.result import Result


def record(
    result: Result,
    name: str,
    *,
    ax: Axes | None = None,
    log: bool = False,
    confidence: float = 0.95,
) -> Figure:
    """The mean of a recorded variable against the round, with confidence bands.

    A value for each arm gives a colour to each of the eight most pulled arms, and a dash to each
    policy. A final one gives bars. `log` makes the rounds' axis logarithmic, or the bars'.
    """
    all_series = [one for one in series(result) if name in one.data.data_vars]
    if not all_series:
        known = {str(variable) for data in result.values() for variable in data.data_vars}
        raise InputError(f"there is no variable {name!r}; {suggestion(name, sorted(known))}")
    dims = [str(dim) for dim in all_series[0].data[name].dims]
    if dims in (["run", "arm"], ["run", "group"]):
        return bars(all_series, name, axes(ax), literal(f"mean {name}"), log, confidence)
    if dims[:2] != ["run", "round"] or len(dims) > 3:
        raise InputError(f"{name!r} has the axes {dims}; a plot takes round and at most one more")
    ax = axes(ax)
    rounds = all_series[0].data["round"].values
    if len(dims) == 2:
        for one in all_series:
            draw_band(ax, rounds, one.data[name], one, confidence)
    else:
        by = dims[2]
        shown = np.arange(all_series[0].data.sizes[by])
        if by == "arm":
            pulls = sum(one.data["pulls"].values.sum(axis=0) for one in all_series)
            shown = np.argsort(-pulls, kind="stable")
        for variant, one in enumerate(all_series):
            for hue, place in enumerate(np.sort(shown[: len(COLOURS)])):
                values = one.data[name].isel({by: place})
                label = literal(f"{by} {values[by].item()}")
                label = f"{one.label}, {label}" if len(all_series) > 1 else label
                curve = dataclasses.replace(one, label=label, hue=hue, variant=variant)
                draw_band(ax, rounds, values, curve, confidence)
        if len(shown) > len(COLOURS):
            ax.set_title(f"{len(COLOURS)} of {len(shown):,} {by}s", size="small", loc="left")
    ax.set(xlabel="round", ylabel=literal(f"mean {name}"), xscale="log" if log else "linear")
    return finished(ax)
