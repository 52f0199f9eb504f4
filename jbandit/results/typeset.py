"""A summary as a table for a paper, in LaTeX or Markdown."""

import math
import re
from typing import NamedTuple

import pandas as pd

from jbandit.errors import InputError, suggestion
from jbandit.results.statistics import decimals_for
from jbandit.results.tables import CLAIMED
from jbandit.results.titles import number_text, symbol, title_of

_LATEX = {
    **{mark: "\\" + mark for mark in "&%$#_{}"},
    **{mark: f"${mark}$" for mark in "<>|"},
    **{mark: "{" + mark + "}" for mark in "[*"},  # which a line break before them would take
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
    **{"ε": r"$\varepsilon$", "ρ": r"$\rho$", "α": r"$\alpha$", "δ": r"$\delta$"},
    **{"∞": r"$\infty$", "±": r"$\pm$", "−": "$-$"},
}


class Cells(NamedTuple):
    rows: list[list[str]]  # the first holds the headings
    labels: int  # how many columns come before the numbers


def cells(summary: pd.DataFrame, heading: str, columns: str | None) -> Cells:
    """A row for each point, or with `columns`, a column for each value of that axis."""
    axes = list(summary.columns[: summary.columns.get_loc("mean")])
    if columns is not None and columns not in axes:
        raise InputError(f"the table has no axis {columns!r}; {suggestion(columns, axes)}")
    claiming = set(summary.policy[summary.guarantee.str.endswith(CLAIMED)])
    titles = {p: title_of(p) + " (privacy claimed)" * (p in claiming) for p in summary.policy}
    shown = [name for name in axes if name != columns and _tells_apart(summary, name)]
    headings = {
        value: f"{symbol(str(columns))} = {_text(value)}" if columns != "policy" else titles[value]
        for value in (summary[columns].dropna() if columns else [])
    } or {None: heading}
    table: dict[tuple[str, ...], dict[object, str]] = {}
    for point in summary.to_dict("records"):
        labels = (titles[point[k]] if k == "policy" else _text(point[k]) for k in shown)
        # A policy that lacks the parameter has the same value under all of its columns.
        places = [point[columns]] if point.get(columns) in headings and columns else headings
        text = _with_margin(point["mean"], point["high"] - point["mean"])
        table.setdefault(tuple(labels), {}).update(dict.fromkeys(places, text))
    rows = [[*labels, *(row.get(key, "") for key in headings)] for labels, row in table.items()]
    return Cells([[*map(symbol, shown), *headings.values()], *rows], len(shown))


def _tells_apart(summary: pd.DataFrame, name: str) -> bool:
    return name in ("policy", "epsilon", "rho") or summary[name].nunique() > 1


def _text(value: object) -> str:
    return "" if pd.isna(value) else number_text(value)


def _with_margin(mean: float, margin: float) -> str:
    """Both are rounded at the margin's second digit, and a single run has no margin."""
    decimals = decimals_for(margin, mean)
    numbers = [mean] if math.isnan(margin) else [mean, margin]
    texts = (f"{round(x, decimals) + 0.0:,.{max(decimals, 0)}f}" for x in numbers)
    return " ± ".join(texts).replace("-", "−")


def latex(table: Cells) -> str:
    def line(row: list[str]) -> str:
        escaped = ("".join(_LATEX.get(c, c) for c in " ".join(cell.split())) for cell in row)
        return " & ".join(escaped) + r" \\"

    head, *body = map(line, table.rows)
    alignment = "l" * table.labels + "r" * (len(table.rows[0]) - table.labels)
    lines = [r"\hline", head, r"\hline", *body, r"\hline"]
    return "\n".join([rf"\begin{{tabular}}{{{alignment}}}", *lines, r"\end{tabular}", ""])


def markdown(table: Cells) -> str:
    def line(row: list[str]) -> str:
        escaped = (re.sub(r"([\\`*_\[\]<>|$~&])", r"\\\1", " ".join(cell.split())) for cell in row)
        return f"| {' | '.join(escaped)} |"

    head, *body = map(line, table.rows)
    rule = "|" + "---|" * table.labels + "--:|" * (len(table.rows[0]) - table.labels)
    return "\n".join([head, rule, *body, ""])
