"""Files of means, reward tables and logs."""

import dataclasses
import os
import re
import unicodedata

import numpy as np

from jbandit.core.errors import listing, suggestion
from jbandit.problems.arms import checked_range
from jbandit.problems.recorded import Log, Table
from jbandit.problems.rewards import Bernoulli
from jbandit.readers.numbers import is_value, parse, read_column
from jbandit.readers.sheet import NO_NAME, Row, Sheet, key, read_sheet

_MEAN_HEADING = re.compile(r"\b(means?|mu|p|prob|probability|rate)\b")
_NAME_HEADING = re.compile(r"\b(names?|arms?|nodes?|id)\b")


def read_means(path: str | os.PathLike[str]) -> Bernoulli:
    """Read rows of name and mean, or one column of means, as Bernoulli arms."""
    sheet = _rejoin_decimal_commas(read_sheet(path))
    width = sheet.width
    if sheet.rows[0].cells == ["", "0"]:  # as pandas heads a Series
        sheet = sheet.with_header(0)
    else:
        sheet = sheet.find_header(
            lambda row: len(row.cells) >= width and any(map(_is_reward, row.cells))
        )
    columns = sheet.columns()
    if len(columns) == 1 and columns[0] > 0 and sheet.rows[0].get(columns[0] - 1):
        columns.insert(0, columns[0] - 1)  # the index holds the names
    means = _headed(sheet, columns, _MEAN_HEADING)
    if len(columns) <= 2:
        mean = means[0] if len(means) == 1 else columns[-1]
        names = [column for column in columns if column != mean]
    else:
        names = _headed(sheet, [c for c in columns if c not in means], _NAME_HEADING)
        if len(means) != 1 or len(names) != 1:
            raise sheet.error(
                sheet.header or sheet.rows[0],
                "expected rows of name and mean; with more columns, head those 'name' and 'mean'",
            )
        mean = means[0]
    if sheet.header and not means and re.search(r"\d.", sheet.name(mean)[:3]):
        raise sheet.error(sheet.header, f"{sheet.name(mean)!r} is neither a mean nor a heading")
    values = read_column(sheet, mean, "mean")
    return Bernoulli(values, names=_distinct_names(sheet, names[0]) if names else None)


def read_table(
    path: str | os.PathLike[str], *, reward_range: tuple[float, float] | None = None
) -> Table:
    """Read one column for each arm and one row for each round, to be replayed in order."""
    sheet = read_sheet(path)
    width, first = sheet.width, sheet.rows[0]
    numbered = [cell for cell in first.cells if cell]
    if len(numbered) > 1 and any(
        numbered == [str(n + start) for n in range(len(numbered))] for start in (0, 1)
    ):
        if first.cells[0] and int(numbered[-1]) <= checked_range(reward_range)[1]:
            raise sheet.error(
                first, "this could be a header or rewards; head the columns with names"
            )
        sheet = sheet.with_header(0)
    else:
        sheet = sheet.find_header(
            lambda row: 2 * sum(map(_is_reward, row.cells)) >= width and len(row.cells) > width / 2
        )
    columns = sheet.columns()
    names = [sheet.name(column) for column in columns] if sheet.header else None
    if names and ("" in names or len(set(names)) < len(names)):
        raise sheet.error(sheet.header, "every column needs a name of its own")
    rows = np.transpose([read_column(sheet, c, "reward", reward_range) for c in columns])
    return Table(rows, names=names, reward_range=reward_range)


def read_log(
    path: str | os.PathLike[str],
    *,
    arm_column: str,
    reward_column: str,
    reward_range: tuple[float, float] | None = None,
) -> Log:
    """Read one row for each past pull. Each arm's rewards are resampled from its rows."""
    sheet, wanted = read_sheet(path), {key(arm_column), key(reward_column)}
    if len(wanted) == 1:
        raise sheet.error(None, "the arm column and the reward column must differ")
    top, width = sheet.rows[:100], sheet.width

    def likeness(number: int) -> tuple[int, bool]:
        return len(wanted & set(map(key, top[number].cells))), len(top[number].cells) >= width - 1

    sheet = sheet.with_header(max(range(len(top)), key=likeness))
    arm, reward = _named(sheet, arm_column), _named(sheet, reward_column)
    sheet.columns()  # which refuses rows that are too long
    spelling: dict[str, str] = {}
    for row in sheet.rows:
        name = _arm_name(sheet, row, arm)
        gist = " ".join(unicodedata.normalize("NFKC", name).casefold().rstrip(".").split())
        if (first := spelling.setdefault(gist, name)) != name:
            raise sheet.error(row, f"are {first!r} and {name!r} one arm? Spell each arm one way")
    rewards = read_column(sheet, reward, "reward", reward_range)
    return Log([row.get(arm) for row in sheet.rows], rewards, reward_range=reward_range)


def _rejoin_decimal_commas(sheet: Sheet) -> Sheet:
    """One column of 0,5 and 0,25 was split at its commas: no two arms can both be named 0."""
    split = [row for row in sheet.rows if len(row.cells) > 1]
    fractions = all(re.fullmatch(r"[01],\d+", ",".join(row.cells)) for row in split)
    if sheet.delimiter != "," or not fractions or sum(row.cells[0] == "0" for row in split) < 2:
        return sheet
    return dataclasses.replace(sheet, rows=[Row(r.line, [",".join(r.cells)]) for r in sheet.rows])


def _is_reward(cell: str) -> bool:
    """Like `is_value`, but a single letter such as T or Y may well be an arm's name."""
    return is_value(cell) and not (len(cell) == 1 and cell.isalpha() and parse(cell) is not None)


def _headed(sheet: Sheet, columns: list[int], pattern: re.Pattern[str]) -> list[int]:
    return [column for column in columns if pattern.search(key(sheet.name(column)))]


def _named(sheet: Sheet, name: str) -> int:
    headings = sheet.header.cells if sheet.header else []
    found = [c for c, heading in enumerate(headings) if heading == name]
    found = found or [c for c, heading in enumerate(headings) if key(heading) == key(name)]
    if len(found) > 1:
        raise sheet.error(sheet.header, f"{len(found)} columns are called {name!r}")
    if not found:
        known = [heading for heading in headings if heading]
        raise sheet.error(sheet.header, f"there is no column {name!r}; {suggestion(name, known)}")
    return found[0]


def _arm_name(sheet: Sheet, row: Row, column: int) -> str:
    if row.get(column) in NO_NAME:
        raise sheet.error(row, f"the arm's name is missing ({listing([row.get(column)])})")
    return row.get(column)


def _distinct_names(sheet: Sheet, column: int) -> list[str]:
    lines: dict[str, int] = {}
    for row in sheet.rows:
        name = _arm_name(sheet, row, column)
        if lines.setdefault(name, row.line) != row.line:
            raise sheet.error(row, f"arm {name!r} is on line {lines[name]} too")
    return list(lines)
