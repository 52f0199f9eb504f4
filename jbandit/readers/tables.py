"""Files with a column for each arm and a row for each round."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Unpack

import numpy as np

from jbandit.environments.data import Table
from jbandit.errors import counted
from jbandit.readers.body import read_body
from jbandit.readers.cells import Row, is_value, key, parse
from jbandit.readers.files import opened
from jbandit.readers.footers import is_summary, refuse_labelled, refuse_totals, sums_up
from jbandit.readers.numbers import NumberReader
from jbandit.readers.options import Layout, flag
from jbandit.readers.sheet import EMPTY_ROWS, Sheet, arm_headings, counts_up

MAX_TABLE_CELLS = 30_000_000

_CLOCK = re.compile(
    r"(day|date|week|month|year|hour|minute|time|timestamp|period|round|step|trial|episode|"
    r"iteration|epoch|index|row|id|no\.?|patient|subject|user|visit|session)( (id|no\.?|number))?"
)


def read_table(
    path: str | os.PathLike[str],
    *,
    reward_range: tuple[float, float] | None = None,
    columns: Sequence[str | int] | None = None,
    success: str | Iterable[str] | None = None,
    lower_is_better: bool = False,
    skip_missing: bool = False,
    **layout: Unpack[Layout],
) -> Table:
    """Read one column for each arm and one row for each round, to be replayed in order.

    `columns` picks the arms, by heading or by number from 1. docs/files.md has every option.
    """
    with opened(path, layout) as file:
        sheet = Sheet(file, layout, whole=False)
        hint = f"; if it is no arm, list those with {flag('columns')}"
        numbers = NumberReader(
            sheet, "reward", reward_range, success=success, skip_missing=skip_missing, hint=hint
        )
        _find_header(sheet, numbers.high, coded=success is not None)
        found = sheet.columns()
        chosen = [columns] if isinstance(columns, str) else columns
        arms = [sheet.column(name) for name in chosen] if chosen else _arm_columns(sheet, found)
        names = arm_headings(sheet, arms)

        def check_end(rows: list[Row], before: list[np.ndarray]) -> None:
            refuse_labelled(sheet, rows, range(len(rows[-1].cells)), arms[-1], numbers.high)
            refuse_totals(sheet, rows, arms, before)

        readers, most = [(column, numbers) for column in arms], MAX_TABLE_CELLS // len(arms)
        _, rows = read_body(sheet, None, readers, most, check_end)
    if len(arms) == 1 and sheet.skipped.count(EMPTY_ROWS) and not skip_missing:
        raise sheet.error(
            None, f"an empty row may be a missing reward; skip it with {flag('skip_missing')}"
        )
    table = Table(numbers.oriented(rows, lower_is_better), names=names, reward_range=reward_range)
    sheet.note_unused(arms)
    text = f"{counted(len(arms), 'arm')} in {counted(len(rows), 'row')}"
    return sheet.finished(table, text, {"arms": len(arms), "rows": len(rows)}, arms=arms)


def _find_header(sheet: Sheet, high: float, *, coded: bool) -> None:
    width, first, given = sheet.width, sheet.rows[0], sheet.layout.get("header")
    numbered = [cell for cell in first.cells if cell]
    counting = any(numbered == [str(n + start) for n in range(len(numbered))] for start in (0, 1))
    if given is None and counting and len(numbered) > 1:
        if first.cells[0] and int(numbered[-1]) <= high:
            raise sheet.error(
                first,
                f"this could be a header or rewards; say which with {flag('header', True)} or "
                f"{flag('header', False)}",
            )
        sheet.take_header(0)
    elif coded:  # the rewards are words too, but they repeat
        seen = Counter(cell for row in sheet.rows for cell in row.cells)
        sheet.find_header(lambda row: 2 * sum(seen[cell] > 1 for cell in row.cells) >= width)
    else:
        sheet.find_header(
            lambda row: 2 * sum(map(is_value, row.cells)) >= width and len(row.cells) > width / 2
        )


def _arm_columns(sheet: Sheet, columns: list[int]) -> list[int]:
    """All but those that only tell the rows apart. One that merely looks so is a question."""
    arms = []
    for column in columns:
        cells = [row.get(column) for row in sheet.rows]
        values = np.array([parse(cell) for cell in cells], float)
        values[np.isinf(values)] = np.nan
        steps, clock = np.diff(values), _CLOCK.fullmatch(key(sheet.header.get(column)))
        words = not any(map(is_value, cells))
        if clock and len(columns) > 1 and (words or ((steps > 0).all() and values.max() > 1)):
            continue
        if is_summary(sheet.header.get(column)) and _sums_up_the_rows(sheet, column, columns):
            doubt = "sums up the others"
        elif (
            (clock and (values > 1).any())
            or (column == columns[0] and counts_up(sheet, column))
            or (len(steps) > 3 and steps[0] >= 1 and (steps == steps[0]).all())
        ):
            doubt = "numbers the rows"
        else:
            arms.append(column)
            continue
        raise sheet.error(
            sheet.header.line or sheet.rows[0],
            f"column {sheet.label(column)!r} is an arm, or it {doubt}; "
            f"list the arms with {flag('columns')}",
        )
    if not arms:
        raise sheet.error(
            sheet.header, f"no column looks like an arm; list them with {flag('columns')}"
        )
    return arms


def _sums_up_the_rows(sheet: Sheet, column: int, columns: list[int]) -> bool:
    """Whether it holds the sums or averages of the other columns, where those are numbers."""
    label = sheet.header.get(column)
    others = [c for c in columns if not is_summary(sheet.header.get(c))]
    others = [c for c in others if not _CLOCK.fullmatch(key(sheet.header.get(c)))]
    return len(others) > 1 and all(
        sums_up(label, row.get(column), list(map(row.get, others)), last=False, high=np.inf)
        or any(parse(row.get(c)) is None for c in (column, *others))
        for row in sheet.rows[:100]
    )
