"""Files of means, or of successes and trials."""

import itertools
import os
import re
from typing import Unpack

import numpy as np

from jbandit.core.errors import InputError, listing
from jbandit.problems.arms import rescaled
from jbandit.problems.rewards import Bernoulli
from jbandit.readers.cells import NO_NAME, Row, is_missing, is_value, key, parse
from jbandit.readers.files import opened
from jbandit.readers.numbers import Numbers
from jbandit.readers.options import Layout, flag
from jbandit.readers.sheet import EMPTY_ROWS, Sheet, arm_headings, counted

# Whole headings, never parts of one. The first kind can be nothing but the means, and the second
# is taken only where no other column could hold them.
_MEAN = re.compile(r"((true|arm) )?(means?|mu|μ)( reward)?")
_CHANCE = re.compile(r"(success )?(rate|prob|probability)")
_NAME = re.compile(r"names?|arms?|nodes?|id|(arm|node) (name|id)|label")
_NO_HEADING = re.compile(
    r"\W*\d.*|.?[.,]\d+|#\w.*|tb[acd]|pending|unknown|error|missing|none|[+-]?inf"
)


def read_means(
    path: str | os.PathLike[str],
    *,
    mean_column: str | int | None = None,
    successes_column: str | int | None = None,
    trials_column: str | int | None = None,
    arm_column: str | int | None = None,
    reward_range: tuple[float, float] | None = None,
    lower_is_better: bool = False,
    skip_missing: bool = False,
    **layout: Unpack[Layout],
) -> Bernoulli:
    """Read rows of name and mean, or one row or column of means, as Bernoulli arms.

    A column is given by its heading, or by its number from 1. docs/files.md has every option.
    """
    ratio = [column for column in (successes_column, trials_column) if column is not None]
    if len(ratio) == 1 or (ratio and (mean_column is not None or reward_range is not None)):
        raise InputError(
            f"{flag('successes_column')} and {flag('trials_column')} go together, "
            "and take the place of a mean column and a range"
        )
    with opened(path) as file:
        sheet = Sheet(file, layout, whole=True)
    _find_header(sheet)
    numbers = Numbers(sheet, "mean", reward_range, skip_missing=skip_missing)
    columns, given = sheet.columns(), ratio or ([] if mean_column is None else [mean_column])
    if not given and arm_column is None and _is_one_row(sheet, columns, numbers):
        return _read_row(sheet, columns, numbers, lower_is_better, reward_range)

    if len(columns) == 1 and columns[0] > 0 and sheet.rows[0].get(columns[0] - 1):
        columns.insert(0, columns[0] - 1)  # the index holds the names
    names = [] if arm_column is None else [sheet.column(arm_column)]
    used = [sheet.column(column) for column in given]
    used = used or [_mean_column(sheet, [c for c in columns if c not in names] or columns, numbers)]
    names = names or _name_column(sheet, columns, used)
    if len({*names, *used}) < len(names + used):
        raise sheet.error(None, "one column cannot serve for two things")
    if not given:
        _refuse_a_lost_first_row(sheet, used[0])
    sheet.refuse_labelled_summary(sheet.rows, names or range(min(used)))
    _count_gaps(sheet, alone=len(columns) == 1 and not skip_missing)

    means = (
        _ratios(sheet, used[0], used[1], skip_missing) if ratio else _read(sheet, numbers, used[0])
    )
    if names:
        _refuse_an_unlabelled_summary(sheet, means)
    rows = [row for row, mean in zip(sheet.rows, means, strict=True) if not np.isnan(mean)]
    for row in itertools.compress(sheet.rows, np.isnan(means)):
        sheet.skipped.add("row{s} with no mean", row.line)
    if not rows:
        raise sheet.error(None, "no row has a mean")
    means = rescaled(numbers.oriented(means[~np.isnan(means)], lower_is_better), reward_range)
    arms = Bernoulli(means, names=_distinct_names(sheet, rows, names[0]) if names else None)
    sheet.note_unused(names + used)
    uses = {"successes": used[:1], "trials": used[1:]} if ratio else {"means": used}
    return sheet.finished(arms, counted(len(rows), "arm"), {"arms": len(rows)}, names=names, **uses)


def _find_header(sheet: Sheet) -> None:
    _rejoin_decimal_commas(sheet)
    width = sheet.width
    if sheet.rows[0].cells == ["", "0"]:  # as pandas heads a Series
        sheet.take_header(0)
    else:
        sheet.find_header(lambda row: len(row.cells) >= width and any(map(is_value, row.cells)))


def _rejoin_decimal_commas(sheet: Sheet) -> None:
    """One column of 0,5 and 0,25 was split at its commas: no two arms can both be named 0."""
    split = [row for row in sheet.rows if len(row.cells) > 1]
    fractions = all(re.fullmatch(r"[01],\d+%?", ",".join(row.cells)) for row in split)
    firsts = [row.cells[0] for row in split]
    repeats = len(set(firsts)) < len(firsts) or (split and sheet.layout.get("decimal") == ",")
    if sheet.delimiter == "," and fractions and repeats and not sheet.layout.get("delimiter"):
        sheet.rows = [Row(row.line, [",".join(row.cells)], 1) for row in sheet.rows]
        sheet.delimiter = ";"


def _heading(sheet: Sheet, column: int) -> str:
    return key(re.sub(r"[(\[]?%[)\]]?", "", sheet.header.get(column)))


def _headed(sheet: Sheet, columns: list[int], *kinds: re.Pattern[str]) -> list[int]:
    return [c for c in columns if any(kind.fullmatch(_heading(sheet, c)) for kind in kinds)]


def _values(sheet: Sheet, column: int) -> list[float | None]:
    """What a column holds where it is not missing; None for words."""
    cells = (row.get(column) for row in sheet.rows)
    return [parse(cell) if is_value(cell) else None for cell in cells if not is_missing(cell)]


def _could_be_means(sheet: Sheet, column: int, numbers: Numbers) -> bool:
    values, high = _values(sheet, column), numbers.high
    high = max(high, 100) if "%" in sheet.header.get(column) else high
    return bool(values) and all(x is not None and numbers.low <= x <= high for x in values)


def _is_text(sheet: Sheet, column: int) -> bool:
    values = _values(sheet, column)
    return 2 * values.count(None) > len(values)


def _is_one_row(sheet: Sheet, columns: list[int], numbers: Numbers) -> bool:
    """Whether the arms run across the sheet."""
    if len(sheet.rows) > 1 or len(columns) < 2 or _headed(sheet, columns, _MEAN, _CHANCE, _NAME):
        return False
    return all(_could_be_means(sheet, c, numbers) or not _values(sheet, c) for c in columns)


def _read_row(
    sheet: Sheet,
    columns: list[int],
    numbers: Numbers,
    lower_is_better: bool,
    reward_range: tuple[float, float] | None,
) -> Bernoulli:
    (row,) = sheet.rows
    means = {c: numbers.read([row.get(c)], [row.line], c)[0] for c in columns}
    numbers.finish()
    columns = [column for column, mean in means.items() if not np.isnan(mean)]
    values = numbers.oriented(np.array([means[column] for column in columns]), lower_is_better)
    arms = Bernoulli(rescaled(values, reward_range), names=arm_headings(sheet, columns))
    sheet.note_unused(columns)
    return sheet.finished(
        arms, f"{counted(len(columns), 'arm')} in one row", {"arms": len(columns)}, means=columns
    )


def _mean_column(sheet: Sheet, columns: list[int], numbers: Numbers) -> int:
    if len(sure := _headed(sheet, columns, _MEAN) if len(columns) > 1 else columns) == 1:
        return sure[0]
    named = _headed(sheet, columns, _NAME)
    numeric = [c for c in columns if c not in named and not _is_text(sheet, c)]
    possible = [c for c in numeric if _could_be_means(sheet, c, numbers)]
    if len(columns) == 2 and len(numeric) < 2:
        return (numeric or [c for c in columns if c not in named] or columns)[-1]
    if len(columns) == 2 and possible != columns[:1] and _numbers_the_arms(sheet, columns[0]):
        return columns[1]
    if len(possible) == 1 and (
        len(columns) == 2 or len(numeric) == 1 or _headed(sheet, possible, _CHANCE)
    ):
        return possible[0]
    raise sheet.error(
        sheet.header.line or sheet.rows[0],
        f"which column holds the means: {listing(map(sheet.label, numeric or columns), 8)}? "
        f"Name it with {flag('mean_column')}, or name two with {flag('successes_column')} and "
        f"{flag('trials_column')}",
    )


def _numbers_the_arms(sheet: Sheet, column: int) -> bool:
    ids = _values(sheet, column)
    return len(set(ids)) == len(ids) and all(x is None or x % 1 == 0 for x in ids)


def _name_column(sheet: Sheet, columns: list[int], used: list[int]) -> list[int]:
    others = [column for column in columns if column not in used]
    found = _headed(sheet, others, _NAME) or [c for c in others if _is_text(sheet, c)]
    found = found if len(found) < 2 else [c for c in found if _is_text(sheet, c)] or found
    if len(found) > 1:
        raise sheet.error(
            sheet.header.line or sheet.rows[0],
            f"which column names the arms: {listing(map(sheet.label, found), 8)}? "
            f"Give it with {flag('arm_column')}",
        )
    if not found and len(others) == 1 and others[0] < min(used):
        cells = [row.get(others[0]) for row in sheet.rows]
        return others if len(columns) == 2 or len(set(cells)) == len(cells) else []
    if not found and columns[0] > 0 and _is_text(sheet, columns[0] - 1):
        return [columns[0] - 1]  # the index holds the names
    return found


def _refuse_a_lost_first_row(sheet: Sheet, mean: int) -> None:
    heading = sheet.header.get(mean)
    if sheet.layout.get("header") or not sheet.headed or sheet.header.cells == ["", "0"]:
        return
    if _NO_HEADING.fullmatch(heading.lower()) and not _headed(sheet, sheet.columns(), _NAME):
        raise sheet.error(
            sheet.header,
            f"{heading!r} is neither a mean nor a likely heading; "
            f"mend it, or give {flag('header', True)}",
        )


def _count_gaps(sheet: Sheet, *, alone: bool) -> None:
    """In a single column, an empty row is how a missing mean is saved."""
    first, last = sheet.header.line or sheet.rows[0].line, sheet.rows[-1].line
    inside = [row for row in sheet.gaps if first < row.line < last]
    spaced = len(inside) >= len(sheet.rows) - 1 > 1 and not any(row.span for row in inside)
    marked = [row for row in sheet.gaps if row.line > first and row.span == 1 and sheet.delimiter]
    if alone and (lost := marked or inside * (not spaced)):
        raise sheet.error(
            lost[0],
            f"the mean is missing; fill it in, or skip such rows with {flag('skip_missing')}",
        )
    for row in inside:
        sheet.skipped.add(EMPTY_ROWS, row.line)


def _refuse_an_unlabelled_summary(sheet: Sheet, means: np.ndarray) -> None:
    rows = sheet.rows
    apart = len(rows) > 2 and rows[-1].line > rows[-2].line + 1 and rows[1].line == rows[0].line + 1
    if apart and np.isclose(means[-1], [means[:-1].sum(), means[:-1].mean()], rtol=0.005).any():
        sheet.refuse_summary(rows[-1], "does this row sum up the others", 0)


def _read(sheet: Sheet, numbers: Numbers, column: int) -> np.ndarray:
    cells, lines = [row.get(column) for row in sheet.rows], [row.line for row in sheet.rows]
    values = numbers.read(cells, lines, column)
    numbers.finish()
    return values


def _ratios(
    sheet: Sheet, successes_column: int, trials_column: int, skip_missing: bool
) -> np.ndarray:
    successes, trials = (
        _read(sheet, Numbers(sheet, "count", (0, 2**53), skip_missing=skip_missing), column)
        for column in (successes_column, trials_column)
    )
    for row, won, tried in zip(sheet.rows, successes, trials, strict=True):
        if won > tried or (tried == 0 and not skip_missing) or won % 1 > 0 or tried % 1 > 0:
            raise sheet.error(row, f"{won:g} successes in {tried:g} trials give no mean")
    return successes / np.where(trials > 0, trials, np.nan)


def _distinct_names(sheet: Sheet, rows: list[Row], column: int) -> list[str]:
    lines: dict[str, int] = {}
    for row in rows:
        if (name := row.get(column)) in NO_NAME:
            raise sheet.error(row, f"the arm's name is missing ({name!r})")
        if lines.setdefault(name, row.line) != row.line:
            raise sheet.error(row, f"arm {name!r} is on line {lines[name]} too")
    return list(lines)
