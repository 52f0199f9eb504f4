"""Trial designs and scenarios, side by side."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from jbandit.errors import InputError
from jbandit.plot.canvas import axes, new_figure
from jbandit.plot.fonts import find_fonts, literal
from jbandit.plot.series import COLOURS
from jbandit.results.axes import points, trimmed
from jbandit.results.characteristics import case_name, with_case_names
from jbandit.results.result import Result

_ROW_INCHES = 0.42


def decisions(result: Result, *, figure: Figure | None = None) -> Figure:
    """A row for each design and scenario: why it stops, which arm it names, and its size."""
    swept = {dim for data in result.values() for dim in data.dims}
    table = with_case_names(result.decisions(), swept)
    rows = list(table.case.unique())
    figure = figure or new_figure(12, 1.9 + _ROW_INCHES * len(rows))
    left, middle, right = map(axes, figure.subplots(1, 3, sharey=True))

    def wide(quantity: str) -> pd.DataFrame:
        some = table[table.quantity == quantity]
        return some.pivot(index="case", columns="of", values="value").reindex(rows)[
            some.of.unique()
        ]

    _stack(left, wide("reason"), "why it stops")
    _stack(middle, wide("chosen"), "the arm that it names")
    sizes, places = wide("size"), np.arange(len(rows))
    right.hlines(places, sizes.q05, sizes.q95, "#555555", linewidth=1, label="90% of trials")
    right.hlines(places, sizes.q25, sizes.q75, "#999999", linewidth=7, label="half of them")
    right.plot(sizes["mean"], places, "kD", markersize=5, label="mean")
    right.set(xlabel="patients", xlim=(0, None))
    left.set_yticks(places, map(literal, rows))
    left.set_ylim(len(rows) - 0.5, -0.5)
    for ax in (left, middle, right):
        ax.grid(False, axis="y")
        ax.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2, frameon=False, fontsize="small")
    find_fonts(figure)
    return figure


def allocation(result: Result, *, figure: Figure | None = None) -> Figure:
    """How each arm's share of new patients moves, with a panel for each design and scenario.

    A line is the mean over the trials that reach a look, and its band holds half of them.
    """
    cases = [
        (
            case_name(point | ({"policy": label} if len(result) > 1 else {})),
            trimmed(data.sel(point)),
        )
        for label, data in result.items()
        if "shares_by_look" in data
        for point in points(data)
    ]
    if not cases:
        raise InputError("this needs a BayesianTrial, with at most 2²⁵ runs × looks × arms")
    columns, rows = min(len(cases), 3), -(-len(cases) // 3)
    figure = figure or new_figure(1.5 + 3.6 * columns, 0.4 + 3 * rows)
    names, lines = list(dict.fromkeys(arm for _, data in cases for arm in data.arm.values)), {}
    for number, (title, data) in enumerate(cases, 1):
        ax = axes(figure.add_subplot(rows, columns, number))
        shares = data["shares_by_look"].dropna("look_number", how="all")
        looks = shares["look_number"].values + 1
        for arm in data.arm.values:
            own, colour = shares.sel(arm=arm), COLOURS[names.index(arm) % len(COLOURS)]
            (lines[literal(str(arm))],) = ax.plot(looks, own.mean("run"), ".-", color=colour)
            ax.fill_between(
                looks, *own.quantile([0.25, 0.75], "run"), color=colour, alpha=0.2, lw=0
            )
        ax.set(title=literal(title), xlabel="before look", ylim=(0, 1))
        ax.set_ylabel("share of new patients" * (number % 3 == 1))
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))
        ax.yaxis.set_major_formatter(PercentFormatter(1))
    figure.legend(lines.values(), lines, title="arm", loc="outside right upper", frameon=False)
    find_fonts(figure)
    return figure


def _stack(ax: Axes, shares: pd.DataFrame, label: str) -> None:
    shares, start = shares.fillna(0), np.zeros(len(shares))
    for number, (name, share) in enumerate(shares.items()):
        if share.any():
            colour = "#CCCCCC" if name == "horizon" else COLOURS[number % len(COLOURS)]
            ax.barh(range(len(share)), share, 0.7, start, color=colour, label=literal(str(name)))
            start = start + share.to_numpy()
    ax.set(xlabel=label, xlim=(0, 1))
    ax.xaxis.set_major_formatter(PercentFormatter(1))
