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
from jbandit.limits import whole_number
from jbandit.plot.canvas import axes, new_figure, page_width
from jbandit.plot.fonts import find_fonts, literal, typeset
from jbandit.plot.series import Series, distinct_points
from jbandit.results.titles import settings_text

_MOST_CURVES = 12  # in one panel
_MOST_PANELS = 12
_MOST_SHADES = 12  # in a legend
_OURS = "jbandit legend"


@dataclasses.dataclass(frozen=True)
class Panel:
    ax: Axes
    curves: list[Series]
    point: dict[str, Any]  # that all its curves share


def laid_out(curves: list[Series], ax: Axes | None, by: str | None = None) -> list[Panel]:
    """A panel for each value of `by`. Without that one, unless it would be too crowded."""
    if by and ax is not None:
        raise InputError("panels make a figure of their own, so they take no ax")
    swept = distinct_points(curves)
    alike = len({tuple(point) for point in swept}) == 1 and not curves[0].alone
    crowded = len(curves) > _MOST_CURVES and alike and 1 < len(swept) <= _MOST_PANELS
    if crowded and not by and ax is None:
        plain: dict[str, Any] = {"point": {}, "variant": 0, "depth": None}
        curves = [dataclasses.replace(one, panel=one.point, **plain) for one in curves]
    shown = {settings_text(one.panel): one for one in curves if one.panel}
    if not shown:
        return [Panel(axes(ax), curves, {})]
    count, width = whole_number("the number of panels", len(shown), 1, 24), page_width(10)
    rows = math.ceil(count / (2 if width < 5 else 4))
    columns = math.ceil(count / rows)
    figure = new_figure(10, 0.9 + rows * min(0.85 * width / columns, 3))
    parts = []
    for place, (title, first) in enumerate(shown.items(), start=1):
        ax = axes(figure.add_subplot(rows, columns, place))
        title = settings_text({by: first.data[by].item()}) if by else title
        ax.set_title(typeset(title), fontsize="medium")
        parts.append(Panel(ax, [c for c in curves if c.panel in (first.panel, {})], first.panel))
    return parts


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


def finished(
    parts: Sequence[Panel], notes: Iterable[str] = (), spread: str = "", *, inside: int = 3
) -> Figure:
    """Add a heading of these notes, and the legend, which stands `inside` up to so many entries.

    `spread` says what the bands or the bars show, and is the legend's title.
    """
    ax, notes = parts[0].ax, list(dict.fromkeys(filter(None, notes)))
    figure = ax.figure.figure  # the whole figure, even from a subfigure
    entries = _entries(parts)
    look: dict[str, Any] = {
        "fontsize": "small",
        "title": spread,
        "title_fontsize": "x-small",
        "frameon": False,
    }
    letters = int(figure.get_figwidth() * 150 / matplotlib.rcParams["font.size"])  # in a line
    across = max(letters // (max(map(len, entries), default=0) + 7), 1)
    legend = list(entries.values()), list(entries)
    if len(parts) > 1:
        _label_once([part.ax for part in parts])
        figure.legend(*legend, loc="outside lower center", ncols=min(across, 4), **look)
        figure.suptitle(_wrapped(notes, letters), fontsize="small", x=0.01, ha="left")
    elif len(figure.axes) > 1 and ax.get_position().width * figure.get_figwidth() < 4:
        _beside_others(ax, entries, notes, letters, ncols=min(across, 4), **look)
    else:
        if len(entries) > inside and figure.get_figwidth() < 5:
            look |= {"bbox_to_anchor": (0.42, 0), "borderaxespad": 4.2}
            ax.legend(*legend, loc="upper center", ncols=across, **look)
        elif len(entries) > inside:
            look |= {"bbox_to_anchor": (1, 1), "ncols": 1 + len(entries) // 24}
            ax.legend(*legend, loc="upper left", **look)
        elif entries:
            look |= {"frameon": True, "framealpha": 0.85, "edgecolor": "none"}
            ax.legend(*legend, **look)
        if notes and not ax.get_title():
            room = int(letters * ax.get_position().width)
            ax.set_title(_wrapped(notes, room), fontsize="small", loc="left")
    find_fonts(figure)
    return figure


def _label_once(grid: list[Axes]) -> None:
    """Drop an axis's label where the panel below, or to the left, has the same."""
    first = grid[0].get_subplotspec()
    columns = first.get_gridspec().ncols if first else 1
    for ax, below in zip(grid, grid[columns:], strict=False):
        ax.set_xlabel(ax.get_xlabel() * (ax.get_xlabel() != below.get_xlabel()))
    for place, ax in enumerate(grid):
        if place % columns and ax.get_ylabel() == grid[place - place % columns].get_ylabel():
            ax.set_ylabel("")


def _beside_others(
    ax: Axes, entries: dict[str, Artist], notes: list[str], letters: int, **look: Any
) -> None:
    """A user's own narrow panels share a legend. A heading has the room of its panel."""
    figure = ax.figure.figure
    shared = {(label, _colour(handle)): handle for label, handle in entries.items()}
    for old in [legend for legend in figure.legends if legend.get_gid() == _OURS]:
        drawn = zip(old.texts, filter(None, old.legend_handles), strict=True)
        shared = {(text.get_text(), _colour(handle)): handle for text, handle in drawn} | shared
        old.remove()
    if not figure.get_layout_engine():
        figure.set_layout_engine("constrained")  # which alone makes room for it
    labels = [label for label, _ in shared]
    figure.legend(shared.values(), labels, loc="outside lower center", **look).set_gid(_OURS)
    heading = _wrapped(notes, int(letters * ax.get_position().width))
    said = (other.get_title("left").split() for other in figure.axes)
    if not ax.get_title() and heading.split() not in said:
        ax.set_title(heading, fontsize="small", loc="left")


def _colour(handle: Artist) -> str:
    return str(handle.get_color()) if isinstance(handle, Line2D) else ""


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
        keys[typeset(one.name)] = Line2D([], [], color=colour, linestyle=one.dash, linewidth=2.5)
    shades = list({settings_text(one.point): one for one in shaded}.items())
    for place in np.linspace(0, len(shades) - 1, _MOST_SHADES).round().astype(int):
        text, one = shades[place]
        drawn[literal(text)] = Line2D([], [], color=one.shaded("black"), linewidth=2.5)
    return keys | drawn
