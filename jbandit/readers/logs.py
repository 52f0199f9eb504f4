"""Files with a row for each past pull."""

import functools
import os
import re
from collections import Counter
from collections.abc import Iterable
from typing import Any, Literal, Unpack

import numpy as np

from jbandit.environments.data import Log, range_of
from jbandit.errors import InputError, counted, listing
from jbandit.readers.body import read_body
from jbandit.readers.cells import is_value, key, parse
from jbandit.readers.files import MAX_LOG_BYTES, opened
from jbandit.readers.names import Arms
from jbandit.readers.numbers import ANY_SIZE, NumberReader, Scale
from jbandit.readers.options import Layout
from jbandit.readers.sheet import Sheet, counts_up

MAX_LOG_ROWS = 20_000_000

_COUNT = re.compile(r"n|(.* )?(counts?|freq|frequency|cases|tally)|(number|no\.?) of .*")


def read_log(
    path: str | os.PathLike[str],
    *,
    arm_column: str | int,
    reward_column: str | int,
    count_column: str | int | None = None,
    reward_range: tuple[float, float] | None = None,
    success: str | Iterable[str] | None = None,
    lower_is_better: bool = False,
    skip_missing: bool = False,
    spellings: Literal["merge", "keep"] | None = None,
    unbounded: bool = False,
    **layout: Unpack[Layout],
) -> Log:
    """Read one row for each past pull. Each arm's rewards are resampled from its rows.

    With `count_column`, a row stands for that many pulls, and 0 says that no column counts them.
    A column is given by its heading, or by its number from 1. The manual has every option.
    """
    reward_range = range_of(reward_range, unbounded)
    if unbounded and (lower_is_better or success is not None):
        raise InputError("unbounded rewards stay as they are; a trial has its own lower_is_better")
    scale = Scale(ANY_SIZE if unbounded else reward_range, success, lower_is_better)
    sheet = Sheet(opened(path, layout, MAX_LOG_BYTES), layout, whole=False)
    if not sheet.find_headings(arm_column, reward_column):
        place = int(reward_column) - 1 if str(reward_column).isdecimal() else 0
        seen = Counter(row.get(place) for row in sheet.rows[:100])  # words of data repeat
        sheet.find_header(lambda row: is_value(row.get(place)) or seen[row.get(place)] > 1)
    arm, reward = sheet.column(arm_column), sheet.column(reward_column)
    uncounted = str(count_column) == "0" and "0" not in sheet.header.cells
    counts = [] if count_column is None or uncounted else [sheet.column(count_column)]
    if len({arm, reward, *counts}) < 2 + len(counts):
        raise sheet.error(None, "the columns of arms, rewards and counts must differ")
    arms = Arms(sheet, arm, skip_missing, spellings)
    numbers = NumberReader(sheet, "reward", scale, skip_missing)
    readers: dict[int, Any] = {arm: arms, reward: numbers}
    readers |= {column: NumberReader.of_counts(sheet, skip_missing) for column in counts}
    check_end = functools.partial(arms.refuse_footer, numbers=counts or [reward], high=numbers.high)
    found, times = read_body(sheet, readers, MAX_LOG_ROWS, check_end), None
    if counts:
        found = {column: values[found[counts[0]] > 0] for column, values in found.items()}
        times = found[counts[0]].astype(np.int64)
    elif not uncounted:
        _ask_about_counts(sheet, arm, reward)
    positions, names = arms.in_use(found.pop(arm))
    rewards = scale.oriented(found.pop(reward), sheet.notes)
    log = Log.from_positions(positions, names, rewards, reward_range=reward_range, counts=times)
    rows = int(log.rows_before[-1])
    text = f"{counted(len(names), 'arm')} ({listing(names)}) in {counted(rows, 'row')}"
    used = {"arms": [arm], "rewards": [reward]} | ({"tallies": counts} if counts else {})
    return sheet.finished(log, text, {"arms": len(names), "rows": rows}, **used)


def _ask_about_counts(sheet: Sheet, arm: int, reward: int) -> None:
    """A column may count the rows if its heading says so, or if no arm has an outcome twice."""
    pairs = list(zip(sheet.cells(arm), sheet.cells(reward), strict=True))
    tallied = len(set(pairs)) == len(pairs) > len(set(sheet.cells(reward)))
    for column in set(sheet.columns()) - {arm, reward}:
        values = np.array([parse(cell.replace(",", "")) for cell in sheet.cells(column)], float)
        whole = (values == values.round()).all() and values.max() > 1
        named = _COUNT.fullmatch(key(sheet.header.get(column)))
        if whole and (tallied or named) and not counts_up(sheet, column):
            cause = f"does {sheet.label(column)!r} count the pulls of each row? Say so, or not,"
            raise sheet.error(None, cause, count_column=[column + 1, 0])
