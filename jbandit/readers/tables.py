"""Files with a column for each arm and a row for each round."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Unpack

import numpy as np

from jbandit.environments.data import Table
from jbandit.errors import counted, flag
from jbandit.readers.body import read_body
from jbandit.readers.cells import Pieces, Row, is_value, key, parse
from jbandit.readers.files import opened
from jbandit.readers.footers import is_summary, numbers_in, refuse_labelled, refuse_sums
from jbandit.readers.numbers import NumberReader, Scale
from jbandit.readers.options import Layout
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

    `columns` picks the arms, by heading or by number from 1. The manual has every option.
    """
    sheet = Sheet(opened(path, layout), layout, whole=False)
    scale = Scale(reward_range, success, lower_is_better)
    hint = f"; if it is no arm, list those with {flag('columns')}"
    numbers = NumberReader(sheet, "reward", scale, skip_missing, hint)
    _find_header(sheet, numbers.high, coded=success is not None)
    found, chosen = sheet.columns(), [columns] if isinstance(columns, str) else columns
    arms = list(map(sheet.column, chosen or ()))
    if not (arms := arms or [column for column in found if _is_an_arm(sheet, column, found)]):
        raise sheet.error(None, "no column looks like an arm; list them", columns=None)
    names = arm_headings(sheet, arms)

    def check_end(rows: list[Row], above: Pieces) -> None:
        refuse_labelled(sheet, rows, range(len(rows[-1].cells)), arms[-1], numbers.high)
        refuse_sums(sheet, rows[-2:], numbers_in(rows, arms, above), fewest=3, averages=True)

    read = read_body(sheet, dict.fromkeys(arms, numbers), MAX_TABLE_CELLS // len(arms), check_end)
    rows = np.column_stack([read[column] for column in arms])
    if len(arms) == 1 and EMPTY_ROWS in sheet.skipped.kinds and not skip_missing:
        raise sheet.error(None, "an empty row may be a missing reward; skip it", skip_missing=None)
    table = Table(scale.oriented(rows, sheet.notes), names=names, reward_range=reward_range)
    sheet.note_unused(arms)
    text = f"{counted(len(arms), 'arm')} in {counted(len(rows), 'row')}"
    return sheet.finished(table, text, {"arms": len(arms), "rows": len(rows)}, arms=arms)


def _find_header(sheet: Sheet, high: float, *, coded: bool) -> None:
    seen, width = Counter(cell for row in sheet.rows for cell in row.cells), sheet.width

    def is_data(row: Row) -> bool:
        """Rewards that are words repeat."""
        return 2 * sum(seen[cell] > 1 if coded else is_value(cell) for cell in row.cells) >= width

    if not sheet.take_numbered_header(high):
        sheet.find_header(lambda row: is_data(row) and len(row.cells) > width / 2)


def _is_an_arm(sheet: Sheet, column: int, columns: list[int]) -> bool:
    """Not if it only tells the rows apart. A column that merely looks so is a question."""
    cells, heading = sheet.cells(column), sheet.header.get(column)
    values = np.clip(np.array(list(map(parse, cells)), float), -1e100, 1e100)
    steps, clock = np.diff(values), _CLOCK.fullmatch(key(heading))
    rising = (steps > 0).all() and values.max() > 1
    if clock and len(columns) > 1 and (rising or not any(map(is_value, cells))):
        return False
    even = len(steps) > 3 and steps[0] >= 1 and (steps == steps[0]).all()
    numbers = (clock and (values > 1).any()) or (column == columns[0] and counts_up(sheet, column))
    if numbers or even or (is_summary(heading) and len(columns) > 2):
        cause = f"is column {sheet.label(column)!r} an arm, or an index or a sum? List the arms"
        raise sheet.error(sheet.header.line or sheet.rows[0], cause, columns=None)
    return True
