"""Text, JSON and pictures."""

import json
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def print_json(value: Any) -> None:
    """Strict JSON: ∞ is the string "inf", and an undefined number is null."""

    def strict(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: strict(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [strict(item) for item in value]
        if isinstance(value, float) and not math.isfinite(value):
            return None if math.isnan(value) else str(value)
        return value

    print(json.dumps(strict(value), allow_nan=False))


def print_table(rows: Sequence[Sequence[str]], numeric: range = range(0)) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = (
            cell.rjust(width) if column in numeric else cell.ljust(width)
            for column, (cell, width) in enumerate(zip(row, widths, strict=True))
        )
        print("  ".join(cells).rstrip())


def figure_text(value: float) -> str:
    if math.isnan(value):
        return "-"
    return f"{value:,.1f}" if 10 <= abs(value) < 1e15 else f"{value:.3g}"


def new_figure(width: float) -> "Figure":
    from jbandit.plot.canvas import TrueTypeFigure  # not through pyplot, so no screen is needed

    return TrueTypeFigure(figsize=(width, 4.6), dpi=150, layout="constrained")
