"""Trial designs and scenarios, side by side."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from jbandit.plot.canvas import axes, new_figure
from jbandit.plot.fonts import find_fonts, literal
from jbandit.plot.series import COLOURS
from jbandit.results.decisions import COLUMNS
from jbandit.results.result import Result
from jbandit.results.titles import number_text, symbol, title_of

_ROW_INCHES = 0.42


def decisions(result: Result, *, figure: Figure | None = None) -> Figure:
    """A row for each design and scenario: why it stops, which arm it names, and its size."""
    table = result.decisions()
    keys = [name for name in table if name not in COLUMNS and table[name].nunique(False) > 1]
    if "policy" in keys:  # whose label is left to say what sets a design apart
        keys = [k for k in keys if k == "policy" or any(k in data.dims for data in result.values())]
    keys = sorted(keys or ["policy"], key=lambda name: name != "problem")
    table["row"] = [_row_name(row) for row in table[keys].to_dict("records")]
    order = table.groupby(keys[0], sort=False, dropna=False).ngroup()
    rows = list(table.row[order.sort_values(kind="stable").index].unique())
    figure = figure or new_figure(12, 1.9 + _ROW_INCHES * len(rows))
    left, middle, right = map(axes, figure.subplots(1, 3, sharey=True))

    def wide(quantity: str) -> pd.DataFrame:
        some = table[table.quantity == quantity]
        return some.pivot(index="row", columns="of", values="value").reindex(rows)[some.of.unique()]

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


def _row_name(values: dict[object, object]) -> str:
    return ", ".join(
        title_of(x) if isinstance(x, str) else f"{symbol(str(name))} = {number_text(x)}"
        for name, x in values.items()
        if x == x  # a design that lacks the parameter has NaN
    )


def _stack(ax: Axes, shares: pd.DataFrame, label: str) -> None:
    shares, start = shares.fillna(0), np.zeros(len(shares))
    for number, (name, share) in enumerate(shares.items()):
        if share.any():
            colour = "#CCCCCC" if name == "horizon" else COLOURS[number % len(COLOURS)]
            ax.barh(range(len(share)), share, 0.7, start, color=colour, label=literal(str(name)))
            start = start + share.to_numpy()
    ax.set(xlabel=label, xlim=(0, 1))
    ax.xaxis.set_major_formatter(PercentFormatter(1))
