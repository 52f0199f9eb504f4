"""A summary as a table for a paper, in LaTeX or Markdown."""

import math
import re
from collections.abc import Callable
from typing import Any, NamedTuple

import pandas as pd

from jbandit.core.sweeps import SETTING
from jbandit.errors import InputError, suggestion
from jbandit.results.measures import Mean, Measure
from jbandit.results.statistics import Estimate, decimals_for
from jbandit.results.tables import CLAIMED
from jbandit.results.titles import number_text, settings_text, symbol, title_of, with_formulas

_LATEX = {
    **{mark: "\\" + mark for mark in "&%$#_{}"},
    **{mark: f"${mark}$" for mark in "<>|"},
    **{mark: "{" + mark + "}" for mark in "[*"},  # which a line break before them would take
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
    **{"ε": r"$\varepsilon$", "ρ": r"$\rho$", "α": r"$\alpha$", "δ": r"$\delta$"},
    **{"∞": r"$\infty$", "±": r"$\pm$", "−": "$-$"},
}
_BUDGETS = ("epsilon", "rho")
_TASK = ("problem", "horizon", *_BUDGETS)  # rows that differ in one of these are no rivals

Place = tuple[tuple[str, ...], int]  # a row's labels, and a column
Score = tuple[dict[str, Any], float]  # a cell's task, and a number that is lower where it is better


class Cells(NamedTuple):
    rows: list[list[str]]  # the first holds the headings
    labels: int  # how many columns come before the numbers
    bold: frozenset[tuple[int, int]] = frozenset()  # by row and column


def cells(summary: pd.DataFrame, measure: Measure, columns: str | None, bold: str | None) -> Cells:
    """A row for each point, or with `columns`, a column for each value of that axis."""
    if bold not in (None, "lowest", "highest"):
        raise InputError(f"bold must be 'lowest' or 'highest', not {bold!r}")
    value, written = ("mean", _with_margin) if isinstance(measure, Mean) else ("value", str)
    axes = list(summary.columns[: summary.columns.get_loc(value)])
    if columns is not None and columns not in axes:
        raise InputError(f"the table has no axis {columns!r}; {suggestion(columns, axes)}")
    shown, titles = _label_columns(summary, axes, columns), _titles(summary)
    headings = {
        x: titles[x] if columns == "policy" else settings_text({str(columns): x})
        for x in (summary[columns].dropna() if columns else [])
    } or {None: measure.words.removeprefix("mean ")}
    head = [*map(symbol, shown), *headings.values()]
    head[0] += _shared_budget(summary, [k for k in axes if k != columns and k not in shown])

    rows, scores = dict[tuple[str, ...], list[str]](), dict[Place, Score]()
    for point in summary.to_dict("records"):
        labels = tuple(titles[point[k]] if k == "policy" else _text(point[k]) for k in shown)
        row = rows.setdefault(labels, [*labels, *[""] * len(headings)])
        found = Estimate(point[value], point["low"], point["high"])
        for place, key in enumerate(headings, len(shown)):
            # A policy that lacks the parameter has the same value under all of its columns.
            if point.get(columns) == key or point.get(columns) not in headings:
                row[place] = written(found).replace("-", "−")
                task = {k: x for k, x in (point | {columns: key}).items() if k in _TASK and x == x}
                scores[labels, place] = task, -found.value if bold == "highest" else found.value
    numbers = {labels: number for number, labels in enumerate(rows, start=1)}
    best = frozenset((numbers[labels], place) for labels, place in _best(scores) if bold)
    return Cells([head, *rows.values()], len(shown), best)


def _titles(summary: pd.DataFrame) -> dict[str, str]:
    claiming = set(summary.policy[summary.guarantee.str.endswith(CLAIMED)])
    return {p: title_of(p) + " (privacy claimed)" * (p in claiming) for p in summary.policy}


def _shared_budget(summary: pd.DataFrame, hidden: list[str]) -> str:
    """A remark for the corner, if every row has one budget and no column shows it."""
    shared = {k: summary[k][0] for k in _BUDGETS if k in hidden and summary[k].nunique(False) == 1}
    return f" ({text})" if (text := settings_text(shared)) else ""


def _label_columns(summary: pd.DataFrame, axes: list[str], columns: str | None) -> list[str]:
    """Those that vary within a policy, or set another task, and say what no other column does."""
    shown: list[str] = []
    for name in (name for name in axes if name != columns):
        varies = summary.groupby("policy")[name].nunique().max() > 1
        varies |= name in _BUDGETS and summary[name].nunique(False) > 1
        others = [*filter(None, [columns]), *shown]
        said = any(_decides(summary, other, name) for other in others if other != "policy")
        # A Together's label repeats its parameters. A user's own `setting` holds numbers.
        said |= name == SETTING and not pd.api.types.is_numeric_dtype(summary[name])
        if name == "policy" or (varies and not said):
            shown.append(name)
    return shown


def _decides(summary: pd.DataFrame, one: str, other: str) -> bool:
    """Whether they are two names of one axis, as a problem's label and its arms may be."""
    pair = {one, other} == {"problem", "arms"} or (one == SETTING and other not in _TASK)
    return pair and summary.groupby(one, dropna=False)[other].nunique().max() == 1


def _best(scores: dict[Place, Score]) -> set[Place]:
    """The lowest cells of each task. A policy that lacks a budget takes part at every budget."""
    best = set[Place]()
    tasks = {tuple(task.items()): task.items() for task, _ in scores.values()}.values()
    for task in (task for task in tasks if not any(task < other for other in tasks)):
        rivals = {place: score for place, (own, score) in scores.items() if own.items() <= task}
        least = min((score for score in rivals.values() if score == score), default=None)
        best |= {place for place, score in rivals.items() if score == least}
    return best


def _text(value: object) -> str:
    return "" if pd.isna(value) else number_text(value)


def _with_margin(found: Estimate) -> str:
    """Both are rounded at the margin's second digit, and a single run has no margin."""
    mean, margin = found.value, found.high - found.value
    decimals = decimals_for(margin, mean)
    numbers = [mean] if math.isnan(margin) else [mean, margin]
    return " ± ".join(f"{round(x, decimals) + 0.0:,.{max(decimals, 0)}f}" for x in numbers)


def _written(table: Cells, escaped: Callable[[str], str], bold: str) -> list[list[str]]:
    return [
        [
            (bold if (number, place) in table.bold else "%s")
            % with_formulas(" ".join(cell.split()), escaped)
            for place, cell in enumerate(row)
        ]
        for number, row in enumerate(table.rows)
    ]


def latex(table: Cells) -> str:
    rows = _written(table, lambda text: "".join(_LATEX.get(c, c) for c in text), r"\textbf{%s}")
    head, *body = (" & ".join(row) + r" \\" for row in rows)
    alignment = "l" * table.labels + "r" * (len(table.rows[0]) - table.labels)
    lines = [r"\hline", head, r"\hline", *body, r"\hline"]
    return "\n".join([rf"\begin{{tabular}}{{{alignment}}}", *lines, r"\end{tabular}", ""])


def markdown(table: Cells) -> str:
    rows = _written(table, lambda text: re.sub(r"([\\`*_\[\]<>|$~&])", r"\\\1", text), "**%s**")
    head, *body = (f"| {' | '.join(row)} |" for row in rows)
    rule = "|" + "---|" * table.labels + "--:|" * (len(table.rows[0]) - table.labels)
    return "\n".join([head, rule, *body, ""])
