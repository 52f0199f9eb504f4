"""What the plots share: colours, labels, and the split of a result into series."""

import dataclasses
from collections.abc import Iterator
from typing import Any

import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from jbandit.results.axes import points, symbol
from jbandit.results.result import Result

# Okabe and Ito's palette, which people with any common colour blindness can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999")
DASHES: tuple[Any, ...] = (
    *("-", "--", ":", "-."),
    *((0, (8, 2)), (0, (3, 1, 1, 1, 1, 1)), (0, (1, 3)), (0, (8, 2, 1, 2))),
)
MARKERS = "osD^vP*X"


@dataclasses.dataclass(frozen=True)
class Series:
    """One policy at one point of its sweep."""

    label: str
    data: xr.Dataset
    hue: int
    variant: int

    @property
    def colour(self) -> str:
        return COLOURS[self.hue % len(COLOURS)]

    @property
    def dash(self) -> Any:
        return DASHES[(self.variant + self.hue // len(COLOURS)) % len(DASHES)]

    @property
    def marker(self) -> str:
        return MARKERS[(self.hue + self.hue // len(COLOURS)) % len(MARKERS)]


def series(result: Result, keep: str | None = None) -> Iterator[Series]:
    """Split along every swept dimension but `keep`. Of several policies, each has a colour."""
    variants: dict[str, int] = {}
    for number, (label, data) in enumerate(result.items()):
        for where in points(data, keep):
            values = ", ".join(f"{symbol(dim)} = {number_text(x)}" for dim, x in where.items())
            variant = variants.setdefault(values, len(variants)) if values else 0
            hue, variant = (number, variant) if len(result) > 1 else (variant, 0)
            yield Series(
                literal(f"{label}, {values}" if values else label), data.sel(where), hue, variant
            )


def number_text(value: object) -> str:
    return (
        f"{value:g}".replace("inf", "∞")
        if isinstance(value, float)
        else f"{value:,}"
        if isinstance(value, int)
        else str(value)
    )


def literal(text: str) -> str:
    """Keep matplotlib from reading a name as mathematics, or hiding it from the legend."""
    return ("\u200b" if text.startswith("_") else "") + text.replace("$", r"\$")


def axes(ax: Axes | None) -> Axes:
    if ax is None:
        import matplotlib.pyplot as plt  # choosing a backend is slow, and only this case needs it

        ax = plt.subplots(figsize=(7.5, 4.6), layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(alpha=0.25, linewidth=0.6)
    ax.set_axisbelow(True)
    return ax


def finished(ax: Axes) -> Figure:
    """Add the legend: inside if it is short, else beside the axes."""
    entries = len(ax.get_legend_handles_labels()[1])
    if entries > 3:
        columns = 1 + entries // 24
        ax.legend(
            fontsize="small", frameon=False, loc="upper left", bbox_to_anchor=(1, 1), ncols=columns
        )
    elif entries:
        ax.legend(fontsize="small", framealpha=0.85, edgecolor="none")
    return ax.figure.figure  # the whole figure, even from a subfigure
