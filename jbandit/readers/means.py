"""Files of means, or of successes and trials."""

import itertools
import os
from collections.abc import Callable
from typing import Any, Unpack

import numpy as np

from jbandit.environments.arms import rescaled
from jbandit.environments.gaussian import Gaussian
from jbandit.environments.rewards import Bernoulli, Rewards
from jbandit.errors import InputError, counted
from jbandit.readers.cells import NO_NAME, Row
from jbandit.readers.files import opened
from jbandit.readers.means_layout import (
    find_mean_column,
    find_means_header,
    find_name_column,
    is_one_row,
    refuse_a_lost_first_row,
)
from jbandit.readers.numbers import ANY_SIZE, NumberReader
from jbandit.readers.options import Layout, flag
from jbandit.readers.sheet import EMPTY_ROWS, Sheet, arm_headings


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
    sd: Any = None,
    **layout: Unpack[Layout],
) -> Rewards:
    """Read rows of name and mean, or one row or column of means, as Bernoulli arms.

    With `sd`, the arms are Gaussian, and the means may be any numbers.
    A column is given by its heading, or by its number from 1. docs/files.md has every option.
    """
    ratio = [column for column in (successes_column, trials_column) if column is not None]
    if len(ratio) == 1 or (ratio and (mean_column is not None or reward_range is not None)):
        raise InputError(
            f"{flag('successes_column')} and {flag('trials_column')} go together, "
            "and take the place of a mean column and a range"
        )
    if sd is not None and (ratio or reward_range is not None or lower_is_better):
        raise InputError("Gaussian means are read as they stand, with no counts, range or turning")
    reward_range = reward_range if sd is None else ANY_SIZE

    def as_arms(means: np.ndarray, names: list[str] | None) -> Rewards:
        means = numbers.oriented(means, lower_is_better)
        if sd is not None:
            return Gaussian(means, sd, names=names)
        return Bernoulli(rescaled(means, reward_range), names=names)

    with opened(path) as file:
        sheet = Sheet(file, layout, whole=True)
    find_means_header(sheet)
    numbers = NumberReader(sheet, "mean", reward_range, skip_missing=skip_missing)
    columns, given = sheet.columns(), ratio or ([] if mean_column is None else [mean_column])
    if not given and arm_column is None and is_one_row(sheet, columns, numbers):
        return _read_row(sheet, columns, numbers, as_arms)

    if len(columns) == 1 and columns[0] > 0 and sheet.rows[0].get(columns[0] - 1):
        columns.insert(0, columns[0] - 1)  # the index holds the names
    names = [] if arm_column is None else [sheet.column(arm_column)]
    used = [sheet.column(column) for column in given]
    used = used or [
        find_mean_column(sheet, [c for c in columns if c not in names] or columns, numbers)
    ]
    names = names or find_name_column(sheet, columns, used)
    if len({*names, *used}) < len(names + used):
        raise sheet.error(None, "one column cannot serve for two things")
    if not given:
        refuse_a_lost_first_row(sheet, used[0])
    sheet.refuse_labelled_summary(sheet.rows, names or range(min(used)), used[-1:], numbers.high)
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
    arms = as_arms(
        means[~np.isnan(means)], _distinct_names(sheet, rows, names[0]) if names else None
    )
    sheet.note_unused(names + used)
    uses = {"successes": used[:1], "trials": used[1:]} if ratio else {"means": used}
    return sheet.finished(arms, counted(len(rows), "arm"), {"arms": len(rows)}, names=names, **uses)


def _read_row(
    sheet: Sheet, columns: list[int], numbers: NumberReader, as_arms: Callable[..., Rewards]
) -> Rewards:
    (row,) = sheet.rows
    means = {c: numbers.read([row.get(c)], [row.line], c)[0] for c in columns}
    numbers.finish()
    columns = [column for column, mean in means.items() if not np.isnan(mean)]
    arms = as_arms(np.array([means[column] for column in columns]), arm_headings(sheet, columns))
    sheet.note_unused(columns)
    return sheet.finished(
        arms, f"{counted(len(columns), 'arm')} in one row", {"arms": len(columns)}, means=columns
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


def _read(sheet: Sheet, numbers: NumberReader, column: int) -> np.ndarray:
    cells, lines = [row.get(column) for row in sheet.rows], [row.line for row in sheet.rows]
    values = numbers.read(cells, lines, column)
    numbers.finish()
    return values


def _ratios(
    sheet: Sheet, successes_column: int, trials_column: int, skip_missing: bool
) -> np.ndarray:
    successes, trials = (
        _read(sheet, NumberReader(sheet, "count", (0, 2**53), skip_missing=skip_missing), column)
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
