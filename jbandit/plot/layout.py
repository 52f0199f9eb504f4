"""Panels, scales, headings and legends."""

import dataclasses
import math
import textwrap
from collections.abc import Iterable, Sequence
from typing import Any, Literal

import matplotlib
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from jbandit.errors import InputError
from jbandit.plot.canvas import axes, new_figure, page_width
from jbandit.plot.fonts import find_fonts, literal
from jbandit.plot.series import Series, distinct_points
from jbandit.results.titles import settings_text

_MOST_CURVES = 12  # in one panel
_MOST_PANELS = 12
_MOST_SHADES = 12  # in a legend


@dataclasses.dataclass(frozen=True)
class Panel:
    ax: Axes
    curves: list[Series]
    point: dict[str, Any]  # that all its curves share


def panels(curves: list[Series], ax: Axes | None) -> list[Panel]:
    """One, unless the figure is ours and several policies have too many curves for it."""
    swept = distinct_points(curves)
    alike = len({tuple(point) for point in swept}) == 1 and not curves[0].alone
    if (
        ax is not None
        or len(curves) <= _MOST_CURVES
        or not (alike and 1 < len(swept) <= _MOST_PANELS)
    ):
        return [Panel(axes(ax), curves, {})]
    columns = 2 if len(swept) == 4 or page_width(10) < 5 else min(len(swept), 3)
    rows = math.ceil(len(swept) / columns)
    figure = new_figure(10, 0.9 + rows * 0.8 * page_width(10) / columns)
    grid = [figure.add_subplot(rows, columns, place + 1) for place in range(len(swept))]
    plain = [
        (one.point, dataclasses.replace(one, point={}, variant=0, depth=None)) for one in curves
    ]
    return [
        Panel(axes(ax), [one for at, one in plain if at in (point, {})], point)
        for ax, point in zip(grid, swept, strict=True)
    ]


def log_axes(log: bool | str) -> str:
    """Which axes are logarithmic. True means the horizontal one."""
    if not isinstance(log, str):
        return "x" if log else ""
    if log not in ("x", "y", "xy", ""):
        raise InputError(f"log must be True, False, 'x', 'y' or 'xy', not {log!r}")
    return log


def make_logarithmic(ax: Axes, which: Literal["x", "y"], values: Iterable[float]) -> None:
    """If the axis must reach 0, it turns linear near there, and its label says so."""
    finite = np.array([value for value in values if math.isfinite(value)])
    set_scale = ax.set_xscale if which == "x" else ax.set_yscale
    if (finite > 0).all():
        set_scale("log")
        return
    sizes = np.abs(finite[finite != 0]) if finite.any() else np.ones(1)
    turn = 10.0 ** math.floor(math.log10(max(sizes.min(), sizes.max() / 1e6)))
    set_scale("symlog", linthresh=turn)
    axis = ax.xaxis if which == "x" else ax.yaxis
    axis.set_label_text(f"{axis.get_label_text()}\n(linear below {turn:,.10g})")
    ax.autoscale(axis=which)
    if finite.min() == 0:
        ax.set(**{f"{which}lim": (0, None)})


def finished(parts: Sequence[Panel], notes: Iterable[str] = ()) -> Figure:
    """Add the legend, and a heading of these notes."""
    ax, notes = parts[0].ax, list(dict.fromkeys(filter(None, notes)))
    figure = ax.figure.figure  # the whole figure, even from a subfigure
    entries = _entries(parts)
    look: dict[str, Any] = {"fontsize": "small", "frameon": False}
    letters = int(figure.get_figwidth() * 150 / matplotlib.rcParams["font.size"])  # in a line
    across = max(letters // (max(map(len, entries), default=0) + 7), 1)
    legend = list(entries.values()), list(entries)
    if len(parts) > 1:
        for part in parts:
            part.ax.set_title(literal(settings_text(part.point)), fontsize="medium")
        figure.legend(*legend, loc="outside lower center", ncols=min(across, 4), **look)
        figure.suptitle(_wrapped(notes, letters), fontsize="small", x=0.01, ha="left")
    else:
        if len(entries) > 3 and figure.get_figwidth() < 5:
            look |= {"bbox_to_anchor": (0.42, 0), "borderaxespad": 4.2}
            ax.legend(*legend, loc="upper center", ncols=across, **look)
        elif len(entries) > 3:
            look |= {"bbox_to_anchor": (1, 1), "ncols": 1 + len(entries) // 24}
            ax.legend(*legend, loc="upper left", **look)
        elif entries:
            ax.legend(*legend, fontsize="small", framealpha=0.85, edgecolor="none")
        if notes and not ax.get_title():
            room = int(letters * ax.get_position().width)
            ax.set_title(_wrapped(notes, room), fontsize="small", loc="left")
    find_fonts(figure)
    return figure


def _wrapped(notes: list[str], letters: int) -> str:
    return literal("\n".join(textwrap.fill(note, letters) for note in notes))


def _entries(parts: Sequence[Panel]) -> dict[str, Artist]:
    """One for each curve. Where there are shades, one for each policy and one for each shade."""
    drawn: dict[str, Artist] = {}
    for part in parts:
        drawn |= zip(*part.ax.get_legend_handles_labels()[::-1], strict=True)
    shaded = [one for one in parts[0].curves if one.depth is not None]
    if not shaded:
        return drawn
    keys: dict[str, Artist] = {}
    for one in shaded:
        drawn.pop(one.label, None)
        colour = "none" if one.alone else dataclasses.replace(one, depth=None).colour
        keys[literal(one.name)] = Line2D([], [], color=colour, linestyle=one.dash, linewidth=2.5)
    shades = list({settings_text(one.point): one for one in shaded}.items())
    for place in np.linspace(0, len(shades) - 1, _MOST_SHADES).round().astype(int):
        text, one = shades[place]
        drawn[literal(text)] = Line2D([], [], color=one.shaded("black"), linewidth=2.5)
    return keys | drawn
