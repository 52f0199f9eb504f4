"""New figures and axes, and the settings that suit a paper."""

import contextlib
import contextvars
from collections.abc import Iterator
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure

from jbandit.errors import InputError

_TRUETYPE: dict[Any, Any] = {"pdf.fonttype": 42, "ps.fonttype": 42}
_INCHES = {"column": 3.25, "page": 6.75}
_paper_width: contextvars.ContextVar[float | None] = contextvars.ContextVar("width", default=None)


@contextlib.contextmanager
def paper(width: str | float | None = "column") -> Iterator[None]:
    """Draw and save figures for a paper. Your matplotlib settings come back after the block.

    A PDF that is saved in the block embeds no Type 3 font, which many venues reject.

    Args:
        width: "column" (3.25 inches), "page" (6.75) or a number of inches, all with 8-point text.
            None changes the kind of font alone.
    """
    inches = _INCHES.get(width, width) if isinstance(width, str) else width
    if isinstance(inches, str) or not (inches is None or 1 <= inches <= 50):
        raise InputError(f"width must be 'column', 'page' or from 1 to 50 inches, not {width!r}")
    settings = dict(_TRUETYPE)
    if inches:
        settings |= {"font.size": 8, "lines.linewidth": 1.2, "lines.markersize": 4}
        settings |= {"figure.figsize": (inches, min(0.85 * inches, 3.4)), "savefig.dpi": 300}
        settings |= {"figure.constrained_layout.use": True}
    token = _paper_width.set(inches)
    try:
        with matplotlib.rc_context(settings):
            yield
    finally:
        _paper_width.reset(token)


class TrueTypeFigure(Figure):
    """A figure that embeds no Type 3 font, wherever it is saved."""

    def savefig(self, fname: Any, **options: Any) -> None:
        # PdfPages embeds its fonts when it closes, under the settings of that moment.
        with matplotlib.rc_context(None if isinstance(fname, PdfPages) else _TRUETYPE):
            super().savefig(fname, **options)


def page_width(usual: float) -> float:
    return _paper_width.get() or usual


def new_figure(width: float = 7.5, height: float | None = None) -> Figure:
    import matplotlib.pyplot as plt  # choosing a backend is slow, and only this case needs it

    usual = matplotlib.rcParams["figure.figsize"][1] if _paper_width.get() else 4.6
    size = page_width(width), height or usual
    return plt.figure(figsize=size, layout="constrained", FigureClass=TrueTypeFigure)


def axes(ax: Axes | None) -> Axes:
    ax = new_figure().subplots() if ax is None else ax
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(alpha=0.25, linewidth=0.6)
    ax.set_axisbelow(True)
    return ax
