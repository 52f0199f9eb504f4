"""A summary as the cells of a table for a paper."""

import math
import re
from collections import defaultdict
from typing import Any

import numpy as np
import pandas as pd

from jbandit.core.sweeps import SETTING
from jbandit.errors import InputError, suggestion
from jbandit.results.measures import Mean, Measure
from jbandit.results.statistics import Estimate, decimals_for
from jbandit.results.tables import CLAIMED
from jbandit.results.titles import number_text, settings_text, symbol, title_of
from jbandit.results.typeset import Cells

_BUDGETS = ("epsilon", "rho")
_TASK = ("problem", "horizon", *_BUDGETS)  # rows that differ in one of these are no rivals

Point = dict[Any, Any]  # a row of a summary
Place = tuple[tuple[str, ...], int]  # a row's labels, and a column
Score = tuple[dict[str, Any], float]  # a cell's task, and a number that is lower where it is better


def cells(
    summary: pd.DataFrame,
    measure: Measure,
    columns: str | None,
    bold: str | None,
    confidence: float,
) -> Cells:
    """A row for each point, or with `columns`, a column for each value of that axis."""
    if bold not in (None, "best", "lowest", "highest"):
        raise InputError(f"bold must be 'best', 'lowest' or 'highest', not {bold!r}")
    sign = measure.sign if bold == "best" else -1 if bold == "highest" else 1
    value = "mean" if isinstance(measure, Mean) else "value"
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
    points = defaultdict[tuple[str, ...], list[Point]](list)
    for point in summary.to_dict("records"):
        labels = tuple(titles[point[k]] if k == "policy" else _text(point[k]) for k in shown)
        row = rows.setdefault(labels, [*labels, *[""] * len(headings)])
        points[labels].append(point)
        for place, key in enumerate(headings, len(shown)):
            # A policy that lacks the parameter has the same value under all of its columns.
            if point.get(columns) == key or point.get(columns) not in headings:
                row[place] = _figure(point).replace("-", "−")
                if point.get(columns) == key or columns not in _BUDGETS:
                    scores[labels, place] = _task(point | {columns: key}), sign * point[value]
    for heading, remark in (("unseen", _most_unseen), ("guarantee", _guarantee)):
        if set(texts := list(map(remark, points.values()))) - {"", "none"}:
            head.append(heading)
            for row, text in zip(rows.values(), texts, strict=True):
                row.append(text)
    numbers = {labels: number for number, labels in enumerate(rows, start=1)}
    best = frozenset((numbers[labels], place) for labels, place in _best(scores) if bold)
    return Cells([head, *rows.values()], len(shown), best, _note(value, head, confidence))


def _note(value: str, head: list[str], confidence: float) -> str:
    level = f"{100 * confidence:g}%"
    if value != "mean":
        return f"In brackets is the {level} interval."
    unseen = f" Runs too rare to be seen could add up to unseen, with {level} confidence."
    return "± gives the standard error." + unseen * ("unseen" in head)


def _task(point: Point) -> dict[str, Any]:
    """A policy with no privacy is no rival of a private one."""
    task = {k: x for k, x in point.items() if k in _TASK and x == x and x != math.inf}
    return task | {"private": point["guarantee"] != "none"}


def _most_unseen(points: list[Point]) -> str:
    most = np.max([point.get("unseen", math.nan) for point in points])
    return "" if math.isnan(most) else _rounded(most, decimals_for(most, 0))


def _guarantee(points: list[Point]) -> str:
    """That of a row. A budget that is just the one in its label or heading needs no value."""

    def short(point: Point) -> str:
        text = point["guarantee"].removesuffix(CLAIMED)
        for name in (name for name in _BUDGETS if name in point):
            stated = re.escape(f"{symbol(name)} = {point[name]:g}")
            text = re.sub(stated + r"( \(.*\))?(?=,|$)", symbol(name), text)
        return text

    return "; ".join(dict.fromkeys(x for x in map(short, points) if x != "none")) or "none"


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
    """The lowest cells of each task. A lone baseline beside private policies wins nothing."""
    best = set[Place]()
    tasks = {tuple(task.items()): task.items() for task, _ in scores.values()}.values()
    for task in (task for task in tasks if not any(task < other for other in tasks)):
        rivals = {place: score for place, (own, score) in scores.items() if own.items() <= task}
        if (
            len(rivals) == 1
            and not dict(task)["private"]
            and any(dict(t)["private"] for t in tasks)
        ):
            continue
        least = min((score for score in rivals.values() if score == score), default=None)
        best |= {place for place, score in rivals.items() if score == least}
    return best


def _text(value: object) -> str:
    return "" if pd.isna(value) else number_text(value)


def _figure(point: Point) -> str:
    """A mean and its error are rounded at the error's second digit. A single run has no error."""
    if "se" not in point or "mean" not in point:
        return str(Estimate(point["value"], point["low"], point["high"]))
    numbers = [point["mean"], *[point["se"]] * (not math.isnan(point["se"]))]
    return " ± ".join(_rounded(x, decimals_for(point["se"], point["mean"])) for x in numbers)


def _rounded(x: float, decimals: int) -> str:
    return f"{round(x, decimals) + 0.0:,.{max(decimals, 0)}f}"
