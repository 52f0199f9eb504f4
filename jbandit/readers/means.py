"""Files of means, or of successes and trials."""

import os
from typing import Any, Literal, Unpack

import numpy as np
import pandas as pd

from jbandit.environments.arms import is_no_name, rescaled
from jbandit.environments.gaussian import Gaussian
from jbandit.environments.rewards import Bernoulli, Rewards
from jbandit.errors import InputError, counted, flag
from jbandit.readers import footers, means_layout
from jbandit.readers.cells import column_of, parse
from jbandit.readers.files import opened
from jbandit.readers.names import Arms
from jbandit.readers.numbers import ANY_SIZE, NumberReader, Scale
from jbandit.readers.options import Layout
from jbandit.readers.sheet import EMPTY_ROWS, Sheet, arm_headings


def read_means(
    path: str | os.PathLike[str],
    *,
    mean_column: str | int | None = None,
    successes_column: str | int | None = None,
    trials_column: str | int | None = None,
    failures_column: str | int | None = None,
    arm_column: str | int | None = None,
    reward_range: tuple[float, float] | None = None,
    lower_is_better: bool = False,
    skip_missing: bool = False,
    spellings: Literal["merge", "keep"] | None = None,
    sd: Any = None,
    **layout: Unpack[Layout],
) -> Rewards:
    """Read rows of name and mean, or one row or column of means, as Bernoulli arms.

    Counts that stand in several rows for one arm are added up. With `sd`, the arms are Gaussian,
    and the means may be any numbers. A column is given by its heading, or by its number from 1.
    The manual has every option.
    """
    ratio = [c for c in (successes_column, trials_column, failures_column) if c is not None]
    if ratio and (len(ratio) != 2 or successes_column is None or mean_column or reward_range):
        beside = f"{flag('trials_column')} or {flag('failures_column')}"
        raise InputError(f"{flag('successes_column')} and {beside} go together, and alone")
    if sd is not None and (ratio or reward_range is not None or lower_is_better):
        raise InputError("Gaussian means are read as they stand, with no counts, range or turning")
    scale = Scale(reward_range if sd is None else ANY_SIZE, None, lower_is_better)

    def as_arms(means: np.ndarray, names: list[str] | None) -> Rewards:
        means = scale.oriented(means, sheet.notes)
        if sd is not None:
            return Gaussian(means, sd, names=names)
        return Bernoulli(rescaled(means, reward_range), names=names)

    sheet = Sheet(opened(path, layout), layout, whole=True)
    means_layout.find_header(sheet)
    numbers = NumberReader(sheet, "mean", scale, skip_missing)
    columns, given = sheet.columns(), ratio or ([] if mean_column is None else [mean_column])
    if not given and arm_column is None and means_layout.is_one_row(sheet, columns, numbers):
        return _read_row(sheet, columns, numbers, as_arms)

    if len(columns) == 1 and columns[0] > 0 and sheet.rows[0].get(columns[0] - 1):
        columns.insert(0, columns[0] - 1)  # the index holds the names
    names = [] if arm_column is None else [sheet.column(arm_column)]
    rest = [column for column in columns if column not in names] or columns
    used = list(map(sheet.column, given)) or [means_layout.mean_column(sheet, rest, numbers)]
    names = names or means_layout.name_column(sheet, columns, used)
    if len({*names, *used}) < len(names + used):
        raise sheet.error(None, "one column cannot serve for two things")
    if not given:
        means_layout.refuse_a_lost_first_row(sheet, used[0])
    footers.refuse_labelled(sheet, sheet.rows, names or range(min(used)), used[-1], numbers.high)
    _count_gaps(sheet, alone=len(columns) == 1 and not skip_missing)

    reader = NumberReader.of_counts(sheet, skip_missing) if ratio else numbers
    values = np.column_stack([reader.read(column_of(sheet.rows, c), c) for c in used])
    reader.finish()
    if ratio:
        values[:, 1] += values[:, 0] * (failures_column is not None)
        footers.refuse_sums(sheet, sheet.rows, values)
    elif names:
        _refuse_a_summary(sheet, values[:, 0], [c for c in columns if c not in names + used])
    table = pd.DataFrame(values, [row.line for row in sheet.rows])
    for line in table.index[table.isna().any(axis=1)]:
        sheet.skipped.add("row{s} with no mean", line)
    table, labels = table.dropna(), column_of(sheet.rows, names[0]) if names else None
    if labels is not None:
        labels = _checked_names(sheet, labels[table.index], may_repeat=bool(ratio))
        if ratio:  # whose rows are added up by name
            spelt = Arms(sheet, names[0], skip_missing, spellings)
            places = spelt.read(labels, names[0]).astype(int)
            labels = pd.Series(np.array(list(spelt.places), object)[places], labels.index)
            spelt.finish()
    means = _ratios(sheet, table, labels, skip_missing) if ratio else table[0]
    if means.empty:
        raise sheet.error(None, "no row has a mean")
    arms = as_arms(means.to_numpy(), None if labels is None else labels[means.index].tolist())
    sheet.note_unused(names + used)
    beside = "trials" if failures_column is None else "failures"
    uses = {"successes": used[:1], beside: used[1:]} if ratio else {"means": used}
    count = len(means)
    return sheet.finished(arms, counted(count, "arm"), {"arms": count}, names=names, **uses)


def _read_row(sheet: Sheet, columns: list[int], numbers: NumberReader, as_arms: Any) -> Rewards:
    means = {c: numbers.read(column_of(sheet.rows, c), c)[0] for c in columns}
    numbers.finish()
    columns = [column for column, mean in means.items() if not np.isnan(mean)]
    arms = as_arms(np.array([means[column] for column in columns]), arm_headings(sheet, columns))
    sheet.note_unused(columns)
    found = f"{counted(len(columns), 'arm')} in one row"
    return sheet.finished(arms, found, {"arms": len(columns)}, means=columns)


def _count_gaps(sheet: Sheet, *, alone: bool) -> None:
    """In a single column, an empty row is how a missing mean is saved."""
    first, last = sheet.header.line or sheet.rows[0].line, sheet.rows[-1].line
    inside = [row for row in sheet.gaps if first < row.line < last]
    spaced = len(inside) >= len(sheet.rows) - 1 > 1 and not any(row.span for row in inside)
    marked = [row for row in sheet.gaps if row.line > first and row.span == 1 and sheet.delimiter]
    if alone and (lost := marked or inside * (not spaced)):
        raise sheet.error(lost[0], "the mean is missing; fill it in, or skip it", skip_missing=None)
    for row in inside:
        sheet.skipped.add(EMPTY_ROWS, row.line)


def _refuse_a_summary(sheet: Sheet, means: np.ndarray, others: list[int]) -> None:
    """With no label, it stands apart, or averages the rest by a column whose total it holds."""
    rows = sheet.rows
    if len(rows) > 2 and rows[-1].line > rows[-2].line + 1 and rows[1].line == rows[0].line + 1:
        footers.refuse_sums(sheet, rows[-1:], means[:, None], averages=True)
    for column in others if np.ptp(means) else ():
        sizes = np.array([parse(row.get(column).replace(",", "")) for row in rows], float)
        average = means @ sizes / sizes.sum() if 0 < sizes.sum() < np.inf else np.nan
        if np.isclose(means[sizes.argmax()], average, 0.02):
            footers.refuse_sums(sheet, rows, sizes[:, None])


def _ratios(sheet: Sheet, counts: pd.DataFrame, names: pd.Series | None, skip: bool) -> pd.Series:
    """Each arm's successes over its trials, under the line on which it first stands."""
    totals = counts
    if names is not None and names.duplicated().any():
        totals = counts.groupby(names).transform("sum")[~names.duplicated()]
        sheet.notes.append(f"added up the counts of each arm, from {len(counts):,} rows")
    untried = totals[totals[1] == 0]
    for line, won, tried in pd.concat([counts[counts[0] > counts[1]], untried]).itertuples():
        if won or not skip:
            raise sheet.error(line, f"{won:g} successes in {tried:g} trials give no mean")
        sheet.skipped.add("row{s} with no mean", line)
    return (totals[0] / totals[1]).dropna()


def _checked_names(sheet: Sheet, names: pd.Series, *, may_repeat: bool) -> pd.Series:
    lines: dict[str, int] = {}
    for line, name in names.items():
        if is_no_name(name, names.values):
            raise sheet.error(line, f"the arm's name is missing ({name!r})")
        if lines.setdefault(name, line) != line and not may_repeat:
            raise sheet.error(line, f"arm {name!r} is on line {lines[name]} too")
    return names
