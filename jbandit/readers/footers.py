"""Rows that may sum up the others. Each is a question to the user, and is never dropped."""

import itertools
import math
import re
import statistics
from typing import Any

import numpy as np

from jbandit.errors import flag
from jbandit.readers.cells import Pieces, Row, key, parse
from jbandit.readers.sheet import Sheet

_SUMMARY = re.compile(
    r"(grand |sub ?|column )?(totals?|sum|average|avg|mean|median|overall|all|count)( \(.*\))?:?"
    r"|gesamt|summe|totale|totaal|summa|somme|moyenne|mittelwert|promedio|итого|合計|合计|总计"
)


def is_summary(cell: str) -> bool:
    """Whether a cell labels a row or column of totals or averages."""
    return bool(_SUMMARY.fullmatch(key(cell)))


def _sums_up(label: str, cell: str, others: list[str], last: bool, high: float) -> bool:
    """Whether a cell under such a label is what the label says of the other cells.

    After the last row of data that may be a weighted average, or anything too high for a reward.
    """
    value, values = parse(cell), [x for x in map(parse, others) if x is not None]
    if value is None or not values:
        return last and cell not in others
    if key(label).startswith("count"):
        return value == len(others) or (last and value > high)
    average = statistics.median if key(label).startswith("median") else statistics.fmean
    summaries, rounding = (math.fsum(values), average(values)), 0.005 * ("%" not in cell)
    close = len(values) > 1 and np.isclose(value, summaries, 0.005, rounding).any()
    inside = min(values) < value < max(values)
    return bool(close) or (last and value not in values and (inside or value > high))


def refuse(sheet: Sheet, row: Row, cause: str, after: int) -> None:
    """Stop at what may be a footer, `after` rows from the end, unless told there is none."""
    if (footer := sheet.layout.get("footer")) != 0:
        drop = f"skip it with {flag('footer', (footer or 0) + after + 1)}"
        ways = f"{drop if after < 9 else 'remove it'}, or keep it with {flag('footer', 0)}"
        raise sheet.error(row, f"{cause}, or is it data? Either {ways}")


def refuse_labelled(sheet: Sheet, rows: list[Row], labels: Any, column: int, high: float) -> None:
    """Stop at a row with a label such as Total, if its number bears that out."""
    marks = {n: row.get(c) for c in labels for n, row in enumerate(rows) if is_summary(row.get(c))}
    data = [row for n, row in enumerate(rows) if n not in marks]
    for before, number in itertools.pairwise([-1, *sorted(marks)]):
        row, label = rows[number], marks[number]
        last = bool(data) and row.line > data[-1].line
        for some in (data, rows[before + 1 : number] or data):
            if _sums_up(label, row.get(column), [r.get(column) for r in some], last, high):
                refuse(sheet, row, f"is {label!r} a footer", len(rows) - number - 1)


def refuse_sums(
    sheet: Sheet, rows: list[Row], values: np.ndarray, fewest: int = 2, averages: bool = False
) -> None:
    """Stop at a row, under any label, that holds the sums or the averages of so many others.

    `values` has a row for each row of the file, and ends with these. The last two are set against
    those above them, as averages may follow totals, and the largest against all the rest.
    """
    values, count = np.where(abs(values) < 1e100, values, np.nan), len(values)
    largest = count - 1 - int(np.nan_to_num(values[::-1, -1][: len(rows)]).argmax())
    cases = [(n, values[:n]) for n in (count - 2, count - 1) if n >= max(count - len(rows), 0)]
    for place, others in [*cases, (largest, np.delete(values, largest, axis=0))]:
        if len(others) < fewest or np.isnan(others).all(axis=0).any():
            continue
        whole, own = np.array_equal(others, others.round(), equal_nan=True), values[place]
        found = {"totals": np.nansum(others, axis=0), "averages": np.nanmean(others, axis=0)}
        new = {"totals": (own > np.nanmax(others, axis=0)).any()}
        new["averages"] = averages and place >= count - 2 and not (others == own).any(axis=0).all()
        for kind, summary in found.items():
            if new[kind] and np.allclose(own, summary, 1e-9, 0.005 if whole else 1e-9):
                after = count - 1 - place
                refuse(sheet, rows[-1 - after], f"does this row hold the {kind}", after)


def numbers_in(rows: list[Row], columns: list[int], above: Pieces) -> np.ndarray:
    """These columns as row × column, with NaN for words."""
    found = (np.append(np.hstack(above[c]), [parse(row.get(c)) for row in rows]) for c in columns)
    return np.column_stack([column.astype(float) for column in found])
